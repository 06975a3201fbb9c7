"""All that it takes to use a trained network, besides its weights."""

from dataclasses import asdict, dataclass, field
from typing import Any

from insulator.inference.enhance import Enhancement
from insulator.inference.roles import Roles


@dataclass(frozen=True)
class SecondPass:
    """Look again at each string, in the photo's own pixels. Lengths are in pixels of the network's input."""

    string_score: float = 0.2  # a string with at least this score gets a second look
    max_strings: int = 12
    length: int = 448  # a string is scaled so that its box is this long,
    thickness: int = 96  # or this thick if that is more, which is how a long string comes to need tiles
    max_zoom: float = 2.0  # but the photo's own pixels are never enlarged by more than this
    margin: int = 48
    tile: int = 768
    overlap: int = 160  # of tiles; more than any defect's size
    # Each look is a gain on that scale and an orientation: 1 flips left to right, 2 flips top to bottom, 4 transposes.
    looks: tuple[tuple[float, int], ...] = ((1.0, 0),)


@dataclass(frozen=True)
class Strips:
    """For a model with a string map: the second pass cuts each string out level, where it would cut crops."""

    glance: float = 0.5  # the first pass sees the photo at this share of `size`,
    closer: float = 1.5  # and again at this share if it finds no string, or small ones
    band_score: float = 0.4  # the least score of a cell of the string map that counts as string
    max_strings: int = 24
    length: int = 448  # a string is scaled so that it is this long,
    radius: tuple[float, float] = (18.0, 44.0)  # as far as its discs' radius stays within these bounds
    max_zoom: float = 2.5  # and the photo's own pixels are enlarged by no more than this
    least_radius: float = 6.0  # in pixels of the photo: a string with smaller discs counts as not examined
    # Further looks at each possible defect. Each is a gain on the scale that suits it, and flips: 1 along, 2 across.
    looks: tuple[tuple[float, int], ...] = ((1.0, 3),)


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
    defects: dict[str, int] | None = None  # each defect class's severity; None goes by the classes' names
    second_pass: SecondPass | None = None
    strips: Strips | None = None
    thresholds: dict[str, float] = field(default_factory=dict)  # by class: the least score that makes a finding

    @property
    def roles(self) -> Roles:
        return Roles.of(self.classes, self.string_class, self.defects)

    @property
    def string_label(self) -> int:
        """The index of `string_class`, or -1."""
        return self.classes.index(self.string_class) if self.string_class in self.classes else -1

    @property
    def first_sizes(self) -> tuple[int, ...]:
        """The sizes at which the first pass may see a photo."""
        if not (self.strips and self.second_pass) or self.string_label < 0:
            return (self.size,)
        return round(self.size * self.strips.glance), round(self.size * self.strips.closer)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> ModelSpec:
        parts = {"enhancement": Enhancement, "second_pass": SecondPass, "strips": Strips}
        built = {name: kind(**values[name]) for name, kind in parts.items() if values.get(name) is not None}
        return cls(**{**values, **built, "classes": tuple(values["classes"])})
