"""EfficientDet's neck (Tan et al., arXiv 1911.09070), which the mmdet wheel lacks."""

from collections.abc import Sequence
from typing import Any

from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn import functional as F

from insulator.models.layers.conv import Conv, SeparableConv2d, batch_norm, resize_like
from insulator.models.layers.fusion import WeightedSum
from insulator.models.necks.base import Neck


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
