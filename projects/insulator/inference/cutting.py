"""Cutting a band out of a photo as level strips and windows, and taking their boxes back."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import centres
from insulator.inference.letterbox import GREY

# Heights and widths. OpenVINO takes as long to prepare for a new shape as to run five strips, and keeps megabytes for
# each, so the scale gives a little to suit one of these.
WINDOW = (128, 192)
SHAPES = ((64, 160), (96, 320), WINDOW, (160, 416), (160, 576), (192, 448), (224, 576), (288, 416))
_GIVE = 1.12
_A_CALL = 8000  # what a call of the network costs, in pixels


@dataclass(frozen=True)
class Strip:
    pixels: np.ndarray
    matrix: np.ndarray  # (2, 3), from its pixels to the photo's
    bounds: tuple[int, int]  # the photo's width and height
    own: np.ndarray  # (2, 2): the part of its pixels that no other strip shows nearer to its middle

    def to_photo(self, boxes: np.ndarray) -> np.ndarray:
        """A box whose centre is not in the strip's own part comes back empty.

        The bounds of the ellipse in a box fit a turned object better than the bounds of the turned box do.
        """
        linear, middles = self.matrix[:, :2].T, centres(boxes)
        owned = ((middles >= self.own[0]) & (middles <= self.own[1])).all(1, keepdims=True)
        halves = owned * np.sqrt(np.square((boxes[:, 2:] - boxes[:, :2]) / 2) @ np.square(linear))
        middles = middles @ linear + self.matrix[:, 2]
        return np.hstack([middles - halves, middles + halves]).clip(0, self.bounds * 2).astype(np.float32)


def cut(photo: Photo, axes: np.ndarray, extent: np.ndarray, scale: float, overlap: float) -> list[Strip]:
    """Cover `extent`, the least and most along each of `axes`, at about `scale`. Neighbours share `overlap`."""
    size = extent[1] - extent[0]
    shape, counts, scale = _plan(size.tolist(), scale, overlap)
    step, strips = (size - overlap) / counts, []
    for place in np.ndindex(*counts):
        centre = extent[0] + overlap / 2 + step * np.add(place, 0.5)
        # The outermost strips also own the margin beyond them.
        outer = overlap / 2 * np.array([np.equal(place, 0), np.equal(place, np.subtract(counts, 1))])
        own = np.divide(shape, 2) + (step / 2 + outer) * scale * [[-1], [1]]
        matrix = np.column_stack([axes.T / scale, (centre - np.divide(shape, 2 * scale)) @ axes])
        strips.append(Strip(warp(photo, matrix, shape, scale), matrix, photo.size, own))
    return strips


def window(photo: Photo, axes: np.ndarray, centre: np.ndarray, scale: float) -> Strip:
    """A small strip around a point of the photo. It is not worth decoding the photo again at a larger size."""
    shape = WINDOW[::-1]
    matrix = np.column_stack([axes.T / scale, centre - np.divide(shape, 2 * scale) @ axes])
    own = np.multiply(shape, [[0.2], [0.8]])
    return Strip(warp(photo, matrix, shape, min(scale, photo.decoded_scale)), matrix, photo.size, own)


def _plan(size: list[float], scale: float, overlap: float) -> tuple[tuple[int, int], list[int], float]:
    """The cheapest width and height, how many strips go along and across, and the scale nearest to the one wanted."""
    plans = []
    for height, width in SHAPES:
        sides = list(zip(size, (width, height), strict=True))
        room = [(need - overlap, side * _GIVE / scale - overlap, need <= side * _GIVE / scale) for need, side in sides]
        if all(fits or step > 0 for _, step, fits in room):
            counts = [1 if fits else math.ceil(rest / step) for rest, step, fits in room]
            most = min(side / ((need - overlap) / n + overlap) for (need, side), n in zip(sides, counts, strict=True))
            plans.append(
                (math.prod(counts) * (height * width + _A_CALL), (width, height), counts, min(scale * _GIVE, most))
            )
    return min(plans)[1:]


def warp(photo: Photo, matrix: np.ndarray, shape: tuple[int, int], scale: float) -> np.ndarray:
    linear, bounds = matrix[:, :2], np.array(photo.size)
    centre, reach = matrix[:, 2] + linear @ shape / 2, np.abs(linear) @ shape / 2 + 1
    # On multiples of 8, a region is whole pixels at any size that a JPEG is decoded at.
    low = (np.clip(centre - reach, 0, bounds - 1) // 8 * 8).astype(int)
    high = np.clip((centre + reach) // 8 * 8 + 8, low + 1, bounds).astype(int)
    part = photo.crop((*low.tolist(), *high.tolist()), min(1, 2 ** math.ceil(math.log2(scale) - 1e-6)))
    gain = part.shape[1::-1] / (high - low)
    to_part = np.column_stack([linear, matrix[:, 2] + linear.sum(1) / 2 - low]) * gain[:, None] - [0, 0, 0.5]
    return cv2.warpAffine(part, to_part, shape, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(GREY,) * 3)
