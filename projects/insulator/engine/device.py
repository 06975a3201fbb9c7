"""The device that models run on, and the precision that suits it."""

import mmengine.device.utils
import torch


def choose_device() -> str:
    """MMEngine's choice, which this also sets, but the CPU in place of Apple's MPS: nothing here was tested on that."""
    if mmengine.device.utils.DEVICE == "mps":
        mmengine.device.utils.DEVICE = "cpu"
    return mmengine.device.utils.DEVICE


def has_fast_bf16() -> bool:
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()
