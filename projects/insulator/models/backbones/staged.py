"""What our backbones share."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from insulator.core.errors import InsulatorError
from insulator.models.plugins import Pluggable, build_plugins

STAGE_COUNT = 4  # after the stem


class Backbone(Pluggable):
    """Stages count as mmyolo's do: 0 is the stem, at stride 2, and 1 to 4 end at strides 4 to 32.

    `plugins` adds layers to the ends of stages 1 to 4, and `models.plugins` gives its form.
    `frozen_stages` is the last stage that does not learn, or -1. Its batch norms keep their statistics too.
    """

    def __init__(self, frozen_stages: int, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        if not -1 <= frozen_stages <= STAGE_COUNT:
            raise InsulatorError(f"frozen_stages must lie between -1 and {STAGE_COUNT}, not {frozen_stages}")
        self.frozen_stages = frozen_stages

    def freeze_stages(self, modules: Iterable[nn.Module]) -> None:
        """`modules` make up the frozen stages. The plugins of those stages join them."""
        self.freeze([*modules, *(layers for stage, layers in self.plugins.items() if int(stage) <= self.frozen_stages)])


class StagedBackbone(Backbone):
    """A chain of stages, each ending at half the resolution of the one before.

    `out_indices` names the stages whose maps the neck gets: (2, 3, 4) are P3 to P5.
    """

    def __init__(
        self,
        stages: Iterable[Iterable[nn.Module]],
        *,
        out_indices: Sequence[int] = (2, 3, 4),
        plugins: Sequence[dict] | dict | None = None,
        frozen_stages: int = -1,
        init_cfg: dict | None = None,
    ) -> None:
        super().__init__(frozen_stages, init_cfg)
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        if not out_indices or not set(out_indices) <= set(range(len(self.stages))):
            raise InsulatorError(f"out_indices must lie between 0 and {len(self.stages) - 1}, not {out_indices}")
        self.stages = self.stages[: max(out_indices) + 1]
        self.out_indices = tuple(out_indices)
        if plugins:
            widths = {index: x.shape[1] for index, x in enumerate(self._probe()[1:])}
            for index, layers in build_plugins(plugins, widths, STAGE_COUNT).items():
                self.plugins[str(index + 1)] = layers
        self.freeze_stages(self.stages[: frozen_stages + 1])

    @torch.no_grad()
    def _probe(self) -> list[Tensor]:
        self.eval()
        maps = self._maps(torch.zeros(1, 3, 64, 64))
        self.train()
        return maps

    def _maps(self, x: Tensor) -> list[Tensor]:
        return [x := self.plugged(index, stage(x)) for index, stage in enumerate(self.stages)]

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        return tuple(level for index, level in enumerate(self._maps(x)) if index in self.out_indices)
