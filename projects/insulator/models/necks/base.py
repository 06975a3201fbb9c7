"""What our necks share."""

from collections.abc import Sequence

from torch import Tensor

from insulator.models.plugins import Pluggable, build_plugins


class Neck(Pluggable):
    """`plugins` adds layers to the outputs, with one entry in `stages` for each, finest first.

    `freeze_all` stops the whole neck from learning, as in mmyolo. A neck has no stages to freeze one by one.
    """

    def __init__(
        self, *, plugins: Sequence[dict] | dict | None = None, freeze_all: bool = False, init_cfg: dict | None = None
    ) -> None:
        super().__init__(init_cfg)
        self._wanted, self.freeze_all = plugins or [], freeze_all

    def finish(self, widths: Sequence[int]) -> None:
        """Call this with the outputs' channels, once the layers are made."""
        for place, layers in build_plugins(self._wanted, dict(enumerate(widths)), len(widths)).items():
            self.plugins[str(place)] = layers
        if self.freeze_all:
            self.freeze(self.children())

    def fuse(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        raise NotImplementedError

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.plugged(place, x) for place, x in enumerate(self.fuse(inputs)))
