"""What our backbones share."""

from collections.abc import Iterable, Sequence

from mmengine.model import BaseModule
from torch import Tensor, nn

from insulator.core.errors import InsulatorError


class StagedBackbone(BaseModule):
    """A chain of stages, each ending at half the resolution of the one before.

    `out_indices` counts as mmyolo does: 0 is the stem, at stride 2, and (2, 3, 4) are P3 to P5.
    """

    def __init__(
        self, stages: Iterable[Iterable[nn.Module]], out_indices: Sequence[int], init_cfg: dict | None
    ) -> None:
        super().__init__(init_cfg)
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        if not out_indices or not set(out_indices) <= set(range(len(self.stages))):
            raise InsulatorError(f"out_indices must lie between 0 and {len(self.stages) - 1}, not {out_indices}")
        self.stages = self.stages[: max(out_indices) + 1]
        self.out_indices = tuple(out_indices)

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        maps = []
        for index, stage in enumerate(self.stages):
            x = stage(x)
            if index in self.out_indices:
                maps.append(x)
        return tuple(maps)
