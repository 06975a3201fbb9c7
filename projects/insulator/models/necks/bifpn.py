"""Insulator-YOLO's BiFPN (section 2.3.3)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mmyolo.models.utils import make_round
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.conv import Conv, layer_named, resize_like
from insulator.models.layers.fusion import WeightedSum
from insulator.models.necks.base import Neck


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
