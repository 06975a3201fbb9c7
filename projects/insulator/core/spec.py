"""All that it takes to use a trained network, besides its weights."""

from dataclasses import asdict, dataclass, field
from typing import Any

from insulator.core.enhance import Enhancement


@dataclass(frozen=True)
class SecondPass:
    """Look again at each string, in the photo's own pixels."""


@dataclass(frozen=True)
class ModelSpec:
    """Checkpoints and exported models carry this, so that they are always run as they were tested."""

    classes: tuple[str, ...]
    size: int = 640  # the first pass sees the photo with its longer side at this many pixels
    square: bool = False  # the network takes size × size only; otherwise any multiples of `stride`
    stride: int = 32
    enhancement: Enhancement | None = None
    nms_iou: float = 0.6
    max_boxes: int = 300
    string_class: str = "insulator"
    second_pass: SecondPass | None = None
    thresholds: dict[str, float] = field(default_factory=dict)  # by class: the least score that makes a finding

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> "ModelSpec":
        parts = {"enhancement": Enhancement, "second_pass": SecondPass}
        built = {name: kind(**values[name]) for name, kind in parts.items() if values.get(name) is not None}
        return cls(**{**values, **built, "classes": tuple(values["classes"])})
