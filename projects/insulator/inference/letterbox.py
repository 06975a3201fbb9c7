"""From a part of a photo to a network's input, and from its boxes back to the photo."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import cv2
import numpy as np

from insulator.core.kinds import Amount, Count, Settings
from insulator.core.photo import Photo

if TYPE_CHECKING:
    from insulator.inference.spec import ModelSpec

GREY = 114
_LAPLACIAN = np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]], np.float32)  # eq. 6


class Enhancement(Settings, frozen=True):
    """Insulator-YOLO's (section 2.1): non-local means, then Laplacian sharpening.

    The paper gives none of these values; `docs/insulator_yolo.md` has the reasons for ours.
    """

    strength: Amount = 5.0  # h of eq. 2, in grey levels
    patch: Count = 3  # side of the neighbourhoods that eq. 2 compares
    search: Count = 7  # side of the window Ω of eq. 1
    sharpening: Amount = 0.3  # k of eq. 7

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        denoised = cv2.fastNlMeansDenoising(pixels, None, self.strength, self.patch, self.search)  # eq. 1-3
        kernel = self.sharpening * _LAPLACIAN
        kernel[1, 1] += 1  # eq. 5 and 7 as one convolution
        return cv2.filter2D(denoised, -1, kernel)


@dataclass(frozen=True)
class View:
    pixels: np.ndarray  # (H, W, 3) RGB bytes: the region, centred in grey
    region: tuple[int, int, int, int]  # in the photo
    content: tuple[int, int, int, int]  # where the region lies in `pixels`, before they were turned
    orientation: int = 0  # as in `Crops.looks`

    def turned(self, orientation: int) -> View:
        pixels = self.pixels[:: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1]
        return replace(self, pixels=pixels.swapaxes(0, 1) if orientation & 4 else pixels, orientation=orientation)

    @property
    def matrix(self) -> np.ndarray:
        """The (2, 3) map from the pixels of a view that was not turned to the photo's."""
        region, content = (np.reshape(box, (2, 2)) for box in (self.region, self.content))
        gain = (region[1] - region[0]) / (content[1] - content[0])
        return np.array(
            [[gain[0], 0, region[0, 0] - gain[0] * content[0, 0]], [0, gain[1], region[0, 1] - gain[1] * content[0, 1]]]
        )

    def to_photo(self, boxes: np.ndarray) -> np.ndarray:
        height, width = self.pixels.shape[:2]
        if self.orientation & 4:
            boxes, height, width = boxes[:, [1, 0, 3, 2]], width, height
        if self.orientation & 1:
            boxes = np.stack([width - boxes[:, 2], boxes[:, 1], width - boxes[:, 0], boxes[:, 3]], 1)
        if self.orientation & 2:
            boxes = np.stack([boxes[:, 0], height - boxes[:, 3], boxes[:, 2], height - boxes[:, 1]], 1)
        region, content = (np.array(box, np.float32).reshape(2, 2) for box in (self.region, self.content))
        corners = (boxes.reshape(-1, 2, 2) - content[0]) * ((region[1] - region[0]) / (content[1] - content[0]))
        return np.clip(corners + region[0], region[0], region[1]).reshape(-1, 4)


def letterbox(photo: Photo, region: tuple[int, int, int, int], scale: float, spec: ModelSpec) -> View:
    pixels = photo.crop(region, scale)
    if spec.enhancement:
        pixels = spec.enhancement(pixels)
    height, width = pixels.shape[:2]
    down, across = (spec.size - side if spec.square else -side % spec.stride for side in (height, width))
    left, top = across // 2, down // 2
    padded = cv2.copyMakeBorder(pixels, top, down - top, left, across - left, cv2.BORDER_CONSTANT, value=(GREY,) * 3)
    return View(padded, region, (left, top, left + width, top + height))


def whole_view(photo: Photo, size: int, spec: ModelSpec) -> View:
    """What a first pass at `size` sees."""
    return letterbox(photo, (0, 0, *photo.size), size / max(photo.size), replace(spec, size=size))
