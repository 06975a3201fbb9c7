"""The settings of training augmentation, and of synthetic scenes."""

from dataclasses import dataclass
from pathlib import Path

from insulator.datasets.record import Record
from insulator.datasets.synthetic.surroundings import photos_in


@dataclass(frozen=True)
class Augment:
    """A config's `augment`. Shares and chances lie in [0, 1]."""

    crop: float = 1.0  # side of a training image, as a share of `image_size`
    mosaic: float = 1.0  # chance that an image is four crops rather than one
    plain_end: float = 0.05  # share of the epochs, at the end, with no mosaics
    zoom: tuple[float, float] = (0.5, 1.5)
    far: float = 0.0  # chance that a photo is first shrunk to between 0.2 and 0.5 of its size
    stretch: float = 1.0  # most that the aspect ratio is multiplied or divided by
    rotate: float = 0.0  # degrees either way
    turn: float = 0.0  # chance of any angle at all. Strings lose their boxes, so it needs a `StringHead`
    flip: float = 0.5
    flip_vertical: float = 0.0
    transpose: float = 0.0
    focus: float = 0.0  # chance that a crop is centred near a box rather than anywhere
    least_visible: float = 0.1  # a box of which less than this share is in the crop is no longer a target
    hue: float = 0.015  # share of the colour circle either way
    saturation: float = 0.7  # gain of 1 ± this
    brightness: float = 0.4  # gain of 1 ± this
    fog: float = 0.0  # chance of SFID's fog

    def side(self, image_size: int) -> int:
        return max(1, round(image_size * self.crop / 32)) * 32


@dataclass(frozen=True)
class Windows:
    """A config's `windows`: how an examiner's training windows are drawn. Each chance is of what remains."""

    on_defects: float = 0.55
    on_candidates: float = 0.55  # of the first network, true or false
    on_ends: float = 0.5  # of a string; otherwise anywhere on it
    span: float = 5.0  # a window is about this many times as wide as its defect,
    width: tuple[float, float] = (2.8, 6.5)  # within these bounds in disc radii
    steel: float = 0.15  # the chance that drawn members of a tower cross it


@dataclass(frozen=True)
class Synthetic:
    """A config's `synthetic`."""

    share: float = 0.5  # of the training images
    uses: int = 6  # how often each scene is drawn
    marks: bool = True  # fractures, chips and burns, besides missing discs
    backgrounds: str | None = None  # a folder of photos with no insulator, besides the training photos' free parts

    def empty_photos(self) -> list[Record]:
        return photos_in(Path(self.backgrounds)) if self.backgrounds else []
