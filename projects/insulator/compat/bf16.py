"""Repairs for training OpenMMLab's detectors in bf16."""

from types import MethodType
from typing import Any

import insulator.compat.libraries  # noqa: F401

# isort: split
from mmdet.models.dense_heads.base_dense_head import BaseDenseHead
from mmdet.models.roi_heads import BaseRoIExtractor
from mmengine.utils import apply_to
from torch import Tensor, autocast, is_tensor, nn
from torch.nn import functional as F


def prepare_for_bf16(model: nn.Module) -> None:
    """Call once the model is on its device. Its results in fp32 stay as they are."""
    for module in model.modules():
        if isinstance(module, BaseDenseHead):
            module.register_forward_hook(_widen_outputs)
        elif isinstance(module, BaseRoIExtractor):
            module.register_forward_pre_hook(_widen_inputs)
        elif isinstance(module, nn.Conv2d) and module.weight.is_cpu:
            if _halves_width(module):
                module.register_forward_pre_hook(_avoid_one_column)
            if _is_narrow_strided_point(module):
                module.forward = MethodType(_forward_subsampled, module)  # type: ignore[method-assign]
            elif _is_slow_depthwise(module):
                module.forward = MethodType(_forward_in_fp32, module)  # type: ignore[method-assign]


def _widen_outputs(head: nn.Module, inputs: Any, outputs: Any) -> Any:
    """The heads decode boxes in the precision of their outputs, and bf16 rounds a position to 2 or 4 pixels."""
    return apply_to(outputs, is_tensor, Tensor.float)


def _widen_inputs(extractor: nn.Module, inputs: Any) -> Any:
    """Regions are rounded to the precision of the maps."""
    return apply_to(inputs, is_tensor, Tensor.float)


def _is_slow_depthwise(conv: nn.Conv2d) -> bool:
    """The CPU has a fast bf16 gradient only for 3×3 at stride 1. The others take up to ten times as long as in fp32."""
    return 1 < conv.groups == conv.in_channels and (conv.kernel_size, conv.stride) != ((3, 3), (1, 1))


def _forward_in_fp32(conv: nn.Conv2d, x: Tensor) -> Tensor:
    with autocast("cpu", enabled=False):
        return type(conv).forward(conv, x.float()).to(x.dtype)


def _is_narrow_strided_point(conv: nn.Conv2d) -> bool:
    """With the channels last, the CPU's gradient of such a one, as in YOLOv6's stem, crashes in fp32 too."""
    return conv.in_channels < 8 and (conv.kernel_size, conv.padding) == ((1, 1), (0, 0)) and conv.stride != (1, 1)


def _forward_subsampled(conv: nn.Conv2d, x: Tensor) -> Tensor:
    return F.conv2d(x[..., :: conv.stride[0], :: conv.stride[1]], conv.weight, conv.bias, groups=conv.groups)


def _halves_width(conv: nn.Conv2d) -> bool:
    return conv.stride[1] > 1 and conv.padding[1] == (conv.kernel_size[1] - 1) / 2


def _avoid_one_column(conv: nn.Module, inputs: tuple[Tensor]) -> tuple[Tensor] | None:
    """On the CPU, torch's bf16 gradient over such a map is garbage. A column of zeros leaves the result the same."""
    return (F.pad(inputs[0], (0, 1)),) if inputs[0].shape[-1] == 1 else None
