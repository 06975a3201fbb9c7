"""Insulator-RT's neck. It adds where others concatenate and uses only ReLU, so INT8 costs it little."""

from collections.abc import Sequence
from typing import Any

from mmcv.cnn import ConvModule
from mmyolo.models import SPPFBottleneck
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.conv import resize_like
from insulator.models.necks.base import Neck

_NORM, _RELU = dict(type="BN"), dict(type="ReLU")


def _conv(inputs: int, outputs: int, kernel: int, stride: int = 1) -> ConvModule:
    return ConvModule(inputs, outputs, kernel, stride, kernel // 2, norm_cfg=_NORM, act_cfg=_RELU)


class _Residual(nn.Module):
    """It starts as the identity."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv = ConvModule(channels, channels, 3, padding=1, norm_cfg=_NORM, act_cfg=None)
        nn.init.zeros_(self.conv.bn.weight)

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.conv(x)).relu()


@MODELS.register_module()
class LightNeck(Neck):
    """From P2-P5 to P3-P5. P2 is folded into P3, which gives small defects its detail at a quarter of the cost.

    Every level is `channels` wide, and `depth` residual layers follow each top-down step. `Neck` explains the rest.
    """

    def __init__(self, *, in_channels: Sequence[int], channels: int = 48, depth: int = 0, **settings: Any) -> None:
        super().__init__(**settings)
        finest, *middle, coarsest = in_channels
        self.fold = _conv(finest, channels, 3, 2)
        self.lateral = nn.ModuleList(_conv(width, channels, 1) for width in middle)
        self.context = SPPFBottleneck(coarsest, channels, norm_cfg=_NORM, act_cfg=_RELU)
        self.top_down = nn.ModuleList(_conv(channels, channels, 3) for _ in middle)
        self.refine = nn.ModuleList(nn.Sequential(*(_Residual(channels) for _ in range(depth))) for _ in middle)
        self.shrink = nn.ModuleList(_conv(channels, channels, 3, 2) for _ in middle)
        self.bottom_up = nn.ModuleList(_conv(channels, channels, 3) for _ in middle)
        self.finish([channels] * (len(middle) + 1))

    def init_weights(self) -> None:
        """Its own layers are ready when they are made."""
        if self.init_cfg or self.plugins:
            super().init_weights()

    def fuse(self, maps: Sequence[Tensor]) -> tuple[Tensor, ...]:
        levels = [conv(level) for conv, level in zip(self.lateral, maps[1:-1], strict=True)] + [self.context(maps[-1])]
        levels[0] = levels[0] + self.fold(maps[0])
        for index in reversed(range(len(self.top_down))):
            merged = self.top_down[index](levels[index] + resize_like(levels[index + 1], levels[index]))
            levels[index] = self.refine[index](merged)
        for index, (shrink, conv) in enumerate(zip(self.shrink, self.bottom_up, strict=True)):
            levels[index + 1] = conv(levels[index + 1] + shrink(levels[index]))
        return tuple(levels)
