"""The settings of training augmentation, and of synthetic scenes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from insulator.core.kinds import Bounds, Count, Fraction, Positive, Share, Text
from insulator.datasets.record import Record
from insulator.datasets.synthetic.surroundings import photos_in

type _Stretch = Annotated[float, Meta(ge=1, le=100, description="a number from 1 to 100")]
type _Degrees = Annotated[float, Meta(ge=0, le=180, description="a number from 0 to 180")]


@dataclass(frozen=True)
class Augment:
    """A config's `augment`."""

    crop: Positive = 1.0  # side of a training image, as a share of `image_size`
    mosaic: Share = 1.0  # chance that an image is four crops rather than one
    plain_end: Share = 0.05  # share of the epochs, at the end, with no mosaics
    zoom: Bounds = (0.5, 1.5)  # least and most scale
    far: Share = 0.0  # chance that a photo is first shrunk to between 0.2 and 0.5 of its size
    stretch: _Stretch = 1.0  # most that the aspect ratio is multiplied or divided by
    rotate: _Degrees = 0.0  # degrees either way
    turn: Share = 0.0  # chance of any angle at all. Strings lose their boxes, so it needs a `StringHead`
    flip: Share = 0.5  # chance of this, and of each of the next two
    flip_vertical: Share = 0.0
    transpose: Share = 0.0
    focus: Share = 0.0  # chance that a crop is centred near a box rather than anywhere
    least_visible: Share = 0.1  # a box of which less than this share is in the crop is no longer a target
    hue: Share = 0.015  # share of the colour circle either way
    saturation: Share = 0.7  # gain of 1 ± this
    brightness: Share = 0.4  # gain of 1 ± this
    fog: Share = 0.0  # chance of SFID's fog

    def side(self, image_size: int) -> int:
        return max(1, round(image_size * self.crop / 32)) * 32


@dataclass(frozen=True)
class Windows:
    """A config's `windows`: how an examiner's training windows are drawn. Each chance is of what remains."""

    on_defects: Share = 0.55  # the chance that a window lies on a labelled defect
    on_candidates: Share = 0.55  # of the first network's false ones
    on_ends: Share = 0.5  # of a string; otherwise anywhere on it
    steel: Share = 0.15  # the chance that drawn members of a tower cross it
    recolour: Share = 0.0  # that it gets other hues or none, and that it gets another tone curve
    blur: Share = 0.0  # that it has only a third of its pixels


@dataclass(frozen=True)
class Synthetic:
    """A config's `synthetic`."""

    share: Fraction = 0.5  # of the training images
    uses: Count = 6  # how often each scene is drawn; raise it if rendering holds up a GPU
    marks: bool = True  # fractures, chips and burns, besides missing discs
    backgrounds: Text | None = None  # a folder of photos with no insulator, besides the training photos' free parts

    def empty_photos(self) -> list[Record]:
        return photos_in(Path(self.backgrounds)) if self.backgrounds else []
