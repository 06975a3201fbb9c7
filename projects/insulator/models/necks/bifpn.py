"""BiFPN: Insulator-YOLO's (section 2.3.3), and EfficientDet's (Tan et al., arXiv 1911.09070), which mmdet lacks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from mmyolo.models.utils import make_round
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from insulator.models.layers.conv import Conv, SeparableConv2d, batch_norm, layer_named, resize_like
from insulator.models.necks.base import Neck


class WeightedSum(nn.Module):
    """A learned mix of maps. The weights are a softmax, so they stay positive and sum to 1. They start equal."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(count))

    def forward(self, *maps: Tensor) -> Tensor:
        weights = self.logits.softmax(0)
        total = maps[0] * weights[0]
        for index in range(1, len(maps)):
            total = total + maps[index] * weights[index]
        return total


@MODELS.register_module()
class WeightedBiFPN(Neck):
    """Eq. 22-24, on any number of levels. Each keeps its width unless `out_channels` says otherwise.

    As in YOLOv5's neck, a block follows each top-down fusion and each output fusion, and a path carries its fused map
    on to the next level. The coarsest level's top-down map and the finest level's bottom-up map are those that enter
    the path, so the finest output is its top-down map.

    `block` names the blocks' type, and `num_csp_blocks` times `deepen_factor` is their depth. `Neck` explains the rest.
    """

    def __init__(
        self,
        *,
        in_channels: Sequence[int],
        out_channels: Sequence[int] | None = None,
        deepen_factor: float = 1.0,
        num_csp_blocks: int = 3,
        block: str = "C3",
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        widths = out_channels or in_channels
        steps = list(pairwise(widths))  # (finer, coarser)
        depth, make_block = make_round(num_csp_blocks, deepen_factor), layer_named(block)
        self.laterals = nn.ModuleList(Conv(*pair) for pair in zip(in_channels, widths, strict=True))
        self.up = nn.ModuleList(Conv(coarse, fine) for fine, coarse in steps)
        self.down = nn.ModuleList(Conv(fine, coarse, 3, 2) for fine, coarse in steps)
        self.alpha, self.beta, self.gamma = (nn.ModuleList(WeightedSum(2) for _ in steps) for _ in range(3))
        self.top_down_blocks = nn.ModuleList(make_block(fine, fine, depth, shortcut=False) for fine, _ in steps)
        self.out_blocks = nn.ModuleList(make_block(coarse, coarse, depth, shortcut=False) for _, coarse in steps)
        self.finish(widths)

    def fuse(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        maps = [lateral(x) for lateral, x in zip(self.laterals, inputs, strict=True)]
        top_down = [maps[-1]]
        for i in reversed(range(len(self.up))):
            fused = self.alpha[i](maps[i], resize_like(self.up[i](top_down[0]), maps[i]))  # eq. 22
            top_down.insert(0, self.top_down_blocks[i](fused))
        outputs = [top_down[0]]
        for i, down in enumerate(self.down):
            bottom_up = self.beta[i](maps[i + 1], down(outputs[-1]))  # eq. 23
            outputs.append(self.out_blocks[i](self.gamma[i](top_down[i + 1], bottom_up)))  # eq. 24
        return tuple(outputs)


def _halve(x: Tensor) -> Tensor:
    return F.max_pool2d(x, 3, stride=2, padding=1)


class _Node(nn.Module):
    def __init__(self, channels: int, inputs: int) -> None:
        super().__init__()
        self.fuse = WeightedSum(inputs)
        self.conv = SeparableConv2d(channels, channels, 3, padding=1, bias=False)
        self.bn = batch_norm(channels)

    def forward(self, *maps: Tensor) -> Tensor:
        return self.bn(self.conv(F.silu(self.fuse(*maps))))


class _Layer(nn.Module):
    def __init__(self, channels: int, levels: int) -> None:
        super().__init__()
        self.top_down = nn.ModuleList(_Node(channels, 2) for _ in range(levels - 1))
        self.bottom_up = nn.ModuleList(_Node(channels, 3 if level < levels - 1 else 2) for level in range(1, levels))

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        top_down: list[Tensor] = []  # the coarsest level has none
        x = maps[-1]
        for i in reversed(range(len(self.top_down))):
            x = self.top_down[i](maps[i], resize_like(x, maps[i]))
            top_down.insert(0, x)
        outputs = [x]
        for i, node in enumerate(self.bottom_up, start=1):
            outputs.append(node(maps[i], *top_down[i : i + 1], _halve(outputs[-1])))
        return outputs


@MODELS.register_module()
class EfficientDetBiFPN(Neck):
    """Adds two coarser levels by pooling, then fuses both ways `repeats` times, at a width of `out_channels`.

    `Neck` explains the other settings.
    """

    def __init__(self, *, in_channels: Sequence[int], out_channels: int, repeats: int, **settings: Any) -> None:
        super().__init__(**settings)
        self.laterals = nn.ModuleList(Conv(width, out_channels, act=None) for width in in_channels)
        self.extra = Conv(in_channels[-1], out_channels, act=None)
        self.layers = nn.Sequential(*(_Layer(out_channels, len(in_channels) + 2) for _ in range(repeats)))
        self.finish([out_channels] * (len(in_channels) + 2))

    def fuse(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        maps = [lateral(x) for lateral, x in zip(self.laterals, inputs, strict=True)]
        extra = _halve(self.extra(inputs[-1]))
        return tuple(self.layers([*maps, extra, _halve(extra)]))
