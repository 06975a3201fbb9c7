"""Cross-stage partial blocks. All take `(in_channels, out_channels, depth, shortcut=...)`, so any fits any slot."""

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.conv import Conv, GroupedConv, Layer, batch_norm
from insulator.models.layers.ghost import GhostBottleneck


class Bottleneck(nn.Sequential):
    def __init__(self, channels: int, *, shortcut: bool, hidden: int | None = None, first_kernel: int = 1) -> None:
        hidden = hidden or channels
        super().__init__(Conv(channels, hidden, first_kernel), Conv(hidden, channels, 3))
        self.shortcut = shortcut

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x) if self.shortcut else super().forward(x)


@MODELS.register_module()
class C3(nn.Module):
    """YOLOv5's: half of the width goes through the bottlenecks, and half around them."""

    ghost = False

    def __init__(self, in_channels: int, out_channels: int, depth: int, *, shortcut: bool) -> None:
        super().__init__()
        half = out_channels // 2
        self.main = Conv(in_channels, half)
        self.short = Conv(in_channels, half)
        self.join = Conv(2 * half, out_channels)
        self.blocks = nn.Sequential(
            *(GhostBottleneck(half) if self.ghost else Bottleneck(half, shortcut=shortcut) for _ in range(depth))
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.blocks(self.main(x)), self.short(x)], 1))


@MODELS.register_module()
class C3Ghost(C3):
    ghost = True


@MODELS.register_module()
class BottleneckCSP(nn.Module):
    """C3's forerunner: both halves end in a bare 1×1 convolution, and are normalised together."""

    def __init__(self, in_channels: int, out_channels: int, depth: int, *, shortcut: bool) -> None:
        super().__init__()
        half = out_channels // 2
        blocks = (Bottleneck(half, shortcut=shortcut) for _ in range(depth))
        self.main = nn.Sequential(Conv(in_channels, half), *blocks, nn.Conv2d(half, half, 1, bias=False))
        self.short = nn.Conv2d(in_channels, half, 1, bias=False)
        self.join = nn.Sequential(batch_norm(2 * half), nn.SiLU(inplace=True), Conv(2 * half, out_channels))

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([self.main(x), self.short(x)], 1))


@MODELS.register_module()
class C2f(nn.Module):
    """YOLOv8's: the output joins both halves and the result of every bottleneck."""

    conv: Layer = Conv
    ghost = False

    def __init__(self, in_channels: int, out_channels: int, depth: int, *, shortcut: bool) -> None:
        super().__init__()
        half = out_channels // 2
        self.split = self.conv(in_channels, 2 * half)
        self.join = self.conv((2 + depth) * half, out_channels)
        self.blocks = nn.ModuleList(
            GhostBottleneck(half) if self.ghost else Bottleneck(half, shortcut=shortcut, first_kernel=3)
            for _ in range(depth)
        )

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.split(x)]
        x = maps[0][:, maps[0].shape[1] // 2 :]
        for block in self.blocks:
            x = block(x)
            maps.append(x)
        return self.join(torch.cat(maps, 1))


@MODELS.register_module("C2f_D")
class C2fD(C2f):
    """ML-YOLOv5's C2f with grouped 1×1 convolutions."""

    conv = GroupedConv


@MODELS.register_module("C2f_G")
class C2fG(C2f):
    """ML-YOLOv5's C2f with Ghost bottlenecks."""

    ghost = True


@MODELS.register_module("C2f_DG")
class C2fDG(C2fD):
    """ML-YOLOv5's C2f with both."""

    ghost = True
