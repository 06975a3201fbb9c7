"""The backbones of YOLOv3 (arXiv 1804.02767) and YOLOv4 (arXiv 2004.10934), in the forms that ML-YOLOv5 compares."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mmyolo.models.utils import make_divisible, make_round
from mmyolo.registry import MODELS
from torch import nn

from insulator.models.backbones.staged import StagedBackbone
from insulator.models.layers.conv import Conv
from insulator.models.layers.csp import Bottleneck, BottleneckCSP
from insulator.models.layers.pyramid import SPPF

_STEM_CHANNELS = 32
# channels, depth
_STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))


@MODELS.register_module()
class YOLOv3Backbone(StagedBackbone):
    """Darknet-53. `deepen_factor` scales the number of blocks, and `widen_factor` the channels.

    `StagedBackbone` explains the other settings.
    """

    def __init__(
        self,
        *,
        deepen_factor: float = 1.0,
        widen_factor: float = 1.0,
        **settings: Any,
    ) -> None:
        width = make_divisible(_STEM_CHANNELS, widen_factor)
        stem, stages = Conv(3, width, 3), []
        for channels, depth in _STAGES:
            previous, width = width, make_divisible(channels, widen_factor)
            stages.append([Conv(previous, width, 3, 2), *self._blocks(width, make_round(depth, deepen_factor))])
        stages[0].insert(0, stem)
        stages[-1] += self._tail(width)
        super().__init__(stages, **settings)

    @staticmethod
    def _blocks(width: int, depth: int) -> list[nn.Module]:
        return [Bottleneck(width, shortcut=True, hidden=width // 2) for _ in range(depth)]

    @staticmethod
    def _tail(width: int) -> list[nn.Module]:
        return []


@MODELS.register_module()
class YOLOv4Backbone(YOLOv3Backbone):
    """CSPDarknet-53, and YOLOv4's SPP between two groups of three convolutions."""

    @staticmethod
    def _blocks(width: int, depth: int) -> list[nn.Module]:
        return [BottleneckCSP(width, width, depth, shortcut=True), Conv(width, width)]

    @staticmethod
    def _tail(width: int) -> list[nn.Module]:
        half = width // 2
        before, after = ([Conv(width, half), Conv(half, width, 3), Conv(width, half)] for _ in range(2))
        return [*before, SPPF(half, width), *after]


@MODELS.register_module()
class YOLOv3TinyBackbone(StagedBackbone):
    """Convolutions between max pools. `StagedBackbone` explains the settings."""

    def __init__(self, *, out_indices: Sequence[int] = (3, 4), **settings: Any) -> None:
        stages = [[nn.MaxPool2d(2), Conv(*widths, 3)] for widths in pairwise((16, 32, 64, 128, 256, 512))]
        stages[0].insert(0, Conv(3, 16, 3))
        stages[-1] += [nn.ZeroPad2d((0, 1, 0, 1)), nn.MaxPool2d(2, stride=1), Conv(512, 1024, 3)]
        super().__init__(stages, out_indices=out_indices, **settings)


@MODELS.register_module()
class YOLOv4TinyBackbone(StagedBackbone):
    """CSP blocks between max pools. `StagedBackbone` explains the settings."""

    def __init__(self, *, out_indices: Sequence[int] = (3, 4), **settings: Any) -> None:
        stages: list[list[nn.Module]] = [
            [Conv(3, 32, 3, 2)],
            [Conv(32, 64, 3, 2), BottleneckCSP(64, 64, 1, shortcut=True)],
            [nn.MaxPool2d(2), BottleneckCSP(64, 128, 1, shortcut=True)],
            [nn.MaxPool2d(2), BottleneckCSP(128, 256, 1, shortcut=True)],
            [nn.MaxPool2d(2), Conv(256, 512, 3)],
        ]
        super().__init__(stages, out_indices=out_indices, **settings)
