"""The name of the hardware that a figure was measured on."""

import platform
import re
from pathlib import Path

import torch

from insulator.core.runtimes import cores


def hardware(device: str) -> str:
    """`device` is a type of torch device."""
    if device == "cuda" and torch.cuda.is_available():
        return torch.cuda.get_device_name()
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = named[1].strip() if named else platform.processor() or platform.machine()
    return f"{processor}, {cores()} cores" if device == "cpu" else f"{device} of {processor}"
