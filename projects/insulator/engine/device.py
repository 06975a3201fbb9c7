"""The device that models run on: its name, and the precision that suits it."""

import platform
import re
from pathlib import Path

import mmengine.device.utils
import torch

from insulator.inference.runtimes import cores


def choose_device() -> str:
    """MMEngine's choice, which this also sets, but the CPU in place of Apple's MPS: nothing here was tested on that."""
    if mmengine.device.utils.DEVICE == "mps":
        mmengine.device.utils.DEVICE = "cpu"
    return mmengine.device.utils.DEVICE


def has_fast_bf16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def hardware(device: str) -> str:
    """`device` is a type of torch device."""
    if device == "cuda" and torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = named[1].strip() if named else platform.processor() or platform.machine()
    return f"{processor}, {cores()} cores" if device == "cpu" else f"{device} of {processor}"
