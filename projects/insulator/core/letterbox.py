"""From a part of a photo to a network's input, and from its boxes back to the photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from insulator.core.photo import Photo
from insulator.core.spec import ModelSpec

GREY = 114


@dataclass(frozen=True)
class View:
    pixels: np.ndarray  # (H, W, 3) RGB bytes: the region, centred in grey
    region: tuple[int, int, int, int]  # in the photo
    content: tuple[int, int, int, int]  # where the region lies in `pixels`

    def to_photo(self, boxes: np.ndarray) -> np.ndarray:
        region, content = np.float32(self.region).reshape(2, 2), np.float32(self.content).reshape(2, 2)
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


def whole_view(photo: Photo, spec: ModelSpec) -> View:
    """What the first pass sees."""
    return letterbox(photo, (0, 0, photo.width, photo.height), spec.size / max(photo.width, photo.height), spec)
