"""YOLOv5's backbone with replaceable parts: ML-YOLOv5's, and those of the baselines that start from YOLOv5."""

from collections.abc import Sequence
from typing import Any

from mmyolo.models.utils import make_divisible, make_round
from mmyolo.registry import MODELS
from torch import nn

from insulator.core.errors import InsulatorError
from insulator.models.backbones.staged import StagedBackbone
from insulator.models.layers.conv import Conv, layer_named
from insulator.models.layers.pyramid import SPPF
from insulator.models.plugins import build_layer

STEM_CHANNELS = 64
# channels, depth
STAGES = ((128, 3), (256, 6), (512, 9), (1024, 3))


@MODELS.register_module()
class CSPBackbone(StagedBackbone):
    """With the defaults, this is `YOLOv5CSPDarknet`. Parts are named by their registered type.

    `downsample` opens each stage, `block` (one name, or one for each stage) follows it, and `attention` precedes SPPF.
    `deepen_factor` scales each block's depth, and `widen_factor` the channels. `StagedBackbone` explains the rest.
    """

    def __init__(
        self,
        *,
        deepen_factor: float = 1.0,
        widen_factor: float = 1.0,
        downsample: str = "CBS",
        block: str | Sequence[str] = "C3",
        attention: str | None = None,
        **settings: Any,
    ) -> None:
        blocks = [block] * len(STAGES) if isinstance(block, str) else block
        if len(blocks) != len(STAGES):
            raise InsulatorError(f"block needs one name, or one for each of the {len(STAGES)} stages")
        width = make_divisible(STEM_CHANNELS, widen_factor)
        stages: list[list[nn.Module]] = [[Conv(3, width, 6, 2)]]
        for (channels, depth), name in zip(STAGES, blocks, strict=True):
            previous, width = width, make_divisible(channels, widen_factor)
            stages.append(
                [
                    layer_named(downsample)(previous, width, 3, 2),
                    layer_named(name)(width, width, make_round(depth, deepen_factor), shortcut=True),
                ]
            )
        if attention is not None:
            stages[-1].append(build_layer(dict(type=attention), width))
        stages[-1].append(SPPF(width, width))
        super().__init__(stages, **settings)
