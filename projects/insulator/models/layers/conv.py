"""Convolutions with batch norm and SiLU, as YOLOv5 has them, and how a config names a layer."""

from collections import OrderedDict
from collections.abc import Callable
from math import gcd
from typing import Any

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from insulator.core.errors import InsulatorError

type Layer = Callable[..., nn.Module]


def layer_named(name: str) -> Layer:
    layer = MODELS.get(name)
    if layer is None:
        raise InsulatorError(f"there is no layer {name!r}")
    return layer


def batch_norm(channels: int) -> nn.BatchNorm2d:
    return nn.BatchNorm2d(channels, eps=1e-3, momentum=0.03)


class BlockDiagonalConv2d(nn.Conv2d):
    """A grouped convolution that runs as a dense one, with zeros between the groups, on a GPU or in bf16.

    The result is the same. There the kernels are fast for dense and for depthwise convolutions, but not for the
    hundreds of groups of two or three channels that `GroupedConv` makes.
    """

    def dense_weight(self) -> Tensor:
        diagonal = torch.eye(self.groups, device=self.weight.device, dtype=self.weight.dtype)
        blocks = self.weight.unflatten(0, (self.groups, -1))  # (G, out / G, in / G, k, k)
        return (blocks[:, :, None] * diagonal[:, None, :, None, None, None]).flatten(2, 3).flatten(0, 1)

    def forward(self, x: Tensor) -> Tensor:
        if (x.is_cuda or torch.is_autocast_enabled("cpu")) and not torch.onnx.is_in_onnx_export():
            return F.conv2d(x, self.dense_weight(), self.bias, self.stride, self.padding, self.dilation)
        return super().forward(x)


@MODELS.register_module("CBS")
class Conv(nn.Sequential):
    """Convolution, batch norm and activation: CBS in both papers. At stride 1 the map keeps its size."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int | tuple[int, int] = 1,
        stride: int = 1,
        *,
        groups: int = 1,
        dilation: int = 1,
        act: Layer | None = nn.SiLU,
    ) -> None:
        height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
        padding = (dilation * (height - 1) // 2, dilation * (width - 1) // 2)
        conv = nn.Conv2d if groups == 1 or groups == in_channels == out_channels else BlockDiagonalConv2d
        layers = OrderedDict[str, nn.Module](
            conv=conv(in_channels, out_channels, kernel, stride, padding, dilation, groups, bias=False),
            bn=batch_norm(out_channels),
        )
        if act is not None:
            layers["activate"] = act(inplace=True)
        super().__init__(layers)


@MODELS.register_module()
class GroupedConv(Conv):
    """ML-YOLOv5's DSC and DWBS: as many groups as both widths allow, and no pointwise step, as its sizes require."""

    def __init__(self, in_channels: int, out_channels: int, kernel: int = 1, stride: int = 1) -> None:
        super().__init__(in_channels, out_channels, kernel, stride, groups=gcd(in_channels, out_channels))


@MODELS.register_module()
class SkipDownsample(nn.Module):
    """Our reading of MI-YOLO's skip connection with down-sampling: a pooled copy of the input joins the result."""

    def __init__(self, in_channels: int, out_channels: int, kernel: int, stride: int) -> None:
        super().__init__()
        self.conv = Conv(in_channels, out_channels, kernel, stride)
        self.skip = nn.Sequential(nn.MaxPool2d(stride), Conv(in_channels, out_channels))

    def forward(self, x: Tensor) -> Tensor:
        return self.conv(x) + self.skip(x)


@MODELS.register_module()
class SeparableConv2d(nn.Conv2d):
    """Depthwise, then pointwise, with nothing between. It fits mmcv's `conv_cfg`."""

    def __init__(
        self, in_channels: int, out_channels: int, kernel_size: int, bias: bool = True, **spatial: Any
    ) -> None:
        super().__init__(in_channels, out_channels, 1, bias=bias)
        spatial["groups"] = in_channels
        self.depthwise = nn.Conv2d(in_channels, in_channels, kernel_size, bias=False, **spatial)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(self.depthwise(x))


def resize_like(x: Tensor, other: Tensor) -> Tensor:
    """Nearest-neighbour upsampling to the height and width of `other`, in the precision of `x`."""
    if torch.is_autocast_enabled(x.device.type):  # CUDA's autocast would widen the result to 32 bits
        with torch.autocast(x.device.type, enabled=False):
            return resize_like(x, other)
    return F.interpolate(x, size=other.shape[-2:])
