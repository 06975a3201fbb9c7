"""Blocks that gather context at several scales from one map."""

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from insulator.models.layers.conv import Conv


class SPPF(nn.Module):
    """Max pooling over 5, 9 and 13 cells, as three poolings over 5."""

    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.reduce = Conv(in_channels, in_channels // 2)
        self.join = Conv(in_channels // 2 * 4, out_channels)

    def forward(self, x: Tensor) -> Tensor:
        maps = [self.reduce(x)]
        for _ in range(3):
            maps.append(F.max_pool2d(maps[-1], 5, stride=1, padding=2))
        return self.join(torch.cat(maps, 1))


@MODELS.register_module()
class DilatedPyramid(nn.Module):
    """Our reading of MI-YOLO's spatial pyramid of dilated convolutions: three 3×3 branches beside the input."""

    def __init__(self, in_channels: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(Conv(in_channels, in_channels, 3, dilation=rate) for rate in (1, 3, 5))
        self.join = Conv(4 * in_channels, in_channels)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([x, *(branch(x) for branch in self.branches)], 1))
