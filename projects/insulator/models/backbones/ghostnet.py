"""Insulator-YOLO's backbone (sections 2.3.1 and 2.3.2): YOLOv5's, with Ghost-SE bottlenecks for its CSP blocks."""

from collections.abc import Sequence
from typing import Any

from mmyolo.models.utils import make_divisible, make_round
from mmyolo.registry import MODELS
from torch import nn

from insulator.models.backbones.csp import STAGES, STEM_CHANNELS
from insulator.models.backbones.staged import StagedBackbone
from insulator.models.layers.attention import CBAM
from insulator.models.layers.conv import Conv
from insulator.models.layers.ghost import GhostBottleneckV2
from insulator.models.layers.pyramid import SPPF


@MODELS.register_module()
class GhostNetV2Backbone(StagedBackbone):
    """`expansions` is the inner width of each stage's bottlenecks, in multiples of the stage's own.

    It grows with depth, as in GhostNet: a wide depthwise layer on a large map is slow whatever its FLOPs.
    `se` switches the squeeze-and-excitation in each bottleneck, and `cbam` the attention before SPPF. `deepen_factor`
    scales the number of bottlenecks, and `widen_factor` the channels. `StagedBackbone` explains the rest.
    """

    def __init__(
        self,
        *,
        deepen_factor: float = 1.0,
        widen_factor: float = 1.0,
        expansions: Sequence[float] = (2, 2, 3, 4),
        se: bool = True,
        cbam: bool = True,
        **settings: Any,
    ) -> None:
        width = make_divisible(STEM_CHANNELS, widen_factor)
        stages: list[list[nn.Module]] = [[Conv(3, width, 6, 2)]]
        for (channels, depth), expansion in zip(STAGES, expansions, strict=True):
            previous, width = width, make_divisible(channels, widen_factor)
            stages.append([Conv(previous, width, 3, 2)])
            for _ in range(make_round(depth, deepen_factor)):
                stages[-1].append(GhostBottleneckV2(width, make_divisible(width, expansion), se=se))
        stages[-1] += [CBAM(width) if cbam else nn.Identity(), SPPF(width, width)]
        super().__init__(stages, **settings)
