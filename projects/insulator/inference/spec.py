"""All that it takes to use a trained network, besides its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import msgspec

from insulator.core.kinds import Count, Share, Whole
from insulator.inference.letterbox import Enhancement
from insulator.inference.roles import Roles
from insulator.inference.stages import ORDERS, AnyStage, Glance

IN_GLANCE = {"glance": "share", "closer": "closer", "band_score": "band_score"}  # the keys of `strips` that are its


@dataclass(frozen=True)
class ModelSpec:
    """Checkpoints and exported models carry all of this, so that they are always run as they were tested."""

    classes: tuple[str, ...]
    size: Count = 640  # the first pass sees the photo with its longer side at this many pixels
    square: bool = False  # the network takes size × size only; otherwise any multiples of `stride`
    stride: Count = 32
    enhancement: Enhancement | None = None
    most_candidates: Count = 3000  # boxes of one view that go into NMS
    nms_iou: Share = 0.6
    max_boxes: Count = 300
    string_class: str = "insulator"
    defects: dict[str, Whole] | None = None  # each defect class's severity; None goes by the classes' names
    stages: tuple[AnyStage, ...] = ()  # with none, the first pass is all
    thresholds: dict[str, Share] = field(default_factory=dict)  # by class: the least score that makes a finding

    def __post_init__(self) -> None:
        if tuple(map(type, self.stages)) not in ORDERS:
            orders = "; ".join(", ".join(kind.__name__ for kind in order) or "none" for order in ORDERS)
            raise ValueError(f"stages must be one of these lists: {orders}")

    @property
    def roles(self) -> Roles:
        return Roles.of(self.classes, self.string_class, self.defects)

    @property
    def string_label(self) -> int:
        """The index of `string_class`, or -1."""
        return self.classes.index(self.string_class) if self.string_class in self.classes else -1

    def stage[T](self, kind: type[T]) -> T | None:
        """Every stage works from the strings, so a model that has no class for them runs none."""
        return next((each for each in self.stages if isinstance(each, kind) and self.string_label >= 0), None)

    @property
    def first_size(self) -> int:
        return round(self.size * glance.share) if (glance := self.stage(Glance)) else self.size

    def to_dict(self) -> dict[str, Any]:
        return msgspec.to_builtins({each.name: getattr(self, each.name) for each in fields(self)})

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> ModelSpec:
        """Raises `msgspec.ValidationError`, which is a `ValueError`."""
        return msgspec.convert(with_stages(values), cls)


def with_stages(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Checkpoints before format 3 and exports before format 4 name no stages, but a `second_pass` and `strips`.

    All else that they ran by is what the stages have as defaults, which `tests/released` holds in place.
    """
    values = dict(stored)
    if "stages" not in values:
        crops, strips = values.pop("second_pass", None), values.pop("strips", None)
        if strips is None:
            values["stages"] = [] if crops is None else [dict(crops, type="Crops")]
        elif crops is None:
            kept = {key: strips[key] for key in ("band_score", "max_zoom", "least_radius") if key in strips}
            values["stages"] = [dict(kept, type="OneLook")]
        else:
            glance = {new: strips[old] for old, new in IN_GLANCE.items() if old in strips}
            own = {"cutter": {"seam": 0.0}} | {key: value for key, value in strips.items() if key not in IN_GLANCE}
            values["stages"] = [dict(glance, type="Glance"), dict(own, type="Strips")]
    return values
