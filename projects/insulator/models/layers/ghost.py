"""Ghost modules: half of the maps from a convolution, the other half from those by a depthwise one.

GhostNet: Han et al., arXiv 1911.11907. GhostNetV2: Tang et al., arXiv 2211.12905.
"""

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.attention import SqueezeExcitation
from insulator.models.layers.conv import Conv, Layer, resize_like


@MODELS.register_module()
class GhostConv(nn.Module):
    """Insulator-YOLO's eq. 10-12. The defaults are YOLOv5's; GhostNet itself has a 3×3 cheap step and ReLU."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: int = 1,
        stride: int = 1,
        *,
        cheap_kernel: int = 5,
        act: Layer | None = nn.SiLU,
    ) -> None:
        super().__init__()
        half = out_channels // 2
        self.primary = Conv(in_channels, half, kernel, stride, act=act)
        self.cheap = Conv(half, half, cheap_kernel, groups=half, act=act)

    def forward(self, x: Tensor) -> Tensor:
        x = self.primary(x)
        return torch.cat([x, self.cheap(x)], 1)


class GhostBottleneck(nn.Sequential):
    """YOLOv5's: two Ghost modules, the second without activation, around a map of half the width, plus the input."""

    def __init__(self, channels: int) -> None:
        super().__init__(GhostConv(channels, channels // 2), GhostConv(channels // 2, channels, act=None))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class DFCAttention(nn.Sequential):
    """GhostNetV2's gate: at half resolution, it gathers along rows and then along columns."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__(
            # Rounding up keeps the last row and column of a map with odd sides, and every gate above its own pixels.
            nn.AvgPool2d(2, ceil_mode=True, count_include_pad=False),
            Conv(in_channels, out_channels, act=None),
            Conv(out_channels, out_channels, (1, 5), groups=out_channels, act=None),
            Conv(out_channels, out_channels, (5, 1), groups=out_channels, act=None),
            nn.Sigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return resize_like(super().forward(x), x)


class GhostBottleneckV2(nn.Module):
    """Expand under DFC attention, weigh the channels by SE, project, and add the input."""

    def __init__(self, channels: int, expanded: int, *, se: bool) -> None:
        super().__init__()
        self.expand = GhostConv(channels, expanded, cheap_kernel=3, act=nn.ReLU)
        self.dfc = DFCAttention(channels, expanded)
        self.se = SqueezeExcitation(expanded) if se else nn.Identity()
        self.project = GhostConv(expanded, channels, cheap_kernel=3, act=None)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(self.se(self.expand(x) * self.dfc(x)))
