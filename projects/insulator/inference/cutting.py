"""Cutting level strips and square windows out of a photo, and taking their boxes back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import cv2
import numpy as np
from msgspec import Meta

from insulator.core.kinds import Amount, Positive, Settings, Share, Side
from insulator.core.photo import Photo
from insulator.inference.boxes import centres
from insulator.inference.letterbox import GREY

type Flips = Annotated[int, Meta(ge=0, le=3, description="flips from 0 to 3")]  # 1 is along, and 2 across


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


class Cutter(Settings, frozen=True):
    """OpenVINO takes as long to prepare for a new shape as to run five strips, and keeps megabytes for each."""

    # Heights and widths.
    shapes: tuple[tuple[Side, Side], ...] = (
        *((64, 160), (96, 320), (128, 192), (160, 416)),
        *((160, 576), (192, 448), (224, 576), (288, 416)),
    )
    give: Positive = 1.12  # the factor by which the scale may change to suit one of them
    a_call: Amount = 8000.0  # what a call of the network costs, in pixels
    seam: Amount = 2.0  # pixels that a strip answers for beyond the line halfway to its neighbour
    small: tuple[Side, Side] = (128, 192)  # the shape of a further look,
    rim: Share = 0.2  # and the share of it, at each side, whose boxes do not count

    def strips(self, photo: Photo, axes: np.ndarray, extent: np.ndarray, scale: float, overlap: float) -> list[Strip]:
        """Cover `extent`, the least and most along each of `axes`, at about `scale`. Neighbours share `overlap`."""
        size = extent[1] - extent[0]
        shape, counts, scale = self._plan(size.tolist(), scale, overlap)
        step, strips = (size - overlap) / counts, []
        for place in np.ndindex(*counts):
            centre = extent[0] + overlap / 2 + step * np.add(place, 0.5)
            # The outermost strips also own the margin beyond them. Neighbours both own their seam, or each could see a
            # box just on the other's side.
            outer = overlap / 2 * np.array([np.equal(place, 0), np.equal(place, np.subtract(counts, 1))])
            seam = self.seam * (outer == 0)
            own = np.divide(shape, 2) + ((step / 2 + outer) * scale + seam) * [[-1], [1]]
            matrix = _to_photo(centre @ axes, axes.T / scale, shape)
            strips.append(Strip(_warp(photo, matrix, shape, scale), matrix, photo.size, own))
        return strips

    def around(self, photo: Photo, axes: np.ndarray, centre: np.ndarray, scale: float) -> Strip:
        """A small strip around a point of the photo. It is not worth decoding the photo again at a larger size."""
        shape = self.small[::-1]
        matrix, own = _to_photo(centre, axes.T / scale, shape), np.multiply(shape, [[self.rim], [1 - self.rim]])
        return Strip(_warp(photo, matrix, shape, min(scale, photo.decoded_scale)), matrix, photo.size, own)

    def _plan(self, size: list[float], scale: float, overlap: float) -> tuple[tuple[int, int], list[int], float]:
        """The cheapest width and height, how many strips go along and across, and the nearest scale that suits them."""
        # Where the discs are too large for any usual shape, one that is at least twice the overlap serves.
        roomy = 32 * math.ceil(2 * overlap * scale / min(self.give, 1) / 32 + 1)
        plans = self._plans(self.shapes, size, scale, overlap) or self._plans([(roomy, roomy)], size, scale, overlap)
        return min(plans)[1:]

    def _plans(
        self, shapes: Sequence[tuple[int, int]], size: list[float], scale: float, overlap: float
    ) -> list[tuple[float, tuple[int, int], list[int], float]]:
        plans = []
        for height, width in shapes:
            sides = list(zip(size, (width, height), strict=True))
            spans = [(need, side * self.give / scale) for need, side in sides]
            if all(need <= span or span > overlap for need, span in spans):
                counts = [1 if need <= span else math.ceil((need - overlap) / (span - overlap)) for need, span in spans]
                each = zip(sides, counts, strict=True)
                most = min(side / ((need - overlap) / count + overlap) for (need, side), count in each)
                cost = math.prod(counts) * (height * width + self.a_call)
                plans.append((cost, (width, height), counts, min(scale * self.give, most)))
        return plans


def flipped(axes: np.ndarray, flips: Flips) -> np.ndarray:
    return axes * np.array([[-1 if flips & 1 else 1], [-1 if flips & 2 else 1]])


def cut_window(photo: Photo, centre: np.ndarray, sides: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """A square, and the (2, 3) map from it to the photo. The columns of `sides` are its top and its left side."""
    matrix = _to_photo(centre, sides / pixels, (pixels, pixels))
    scale = pixels / float(np.linalg.norm(sides, axis=0).min())
    return _warp(photo, matrix, (pixels, pixels), min(scale, photo.decoded_scale)), matrix


def _to_photo(centre: np.ndarray, linear: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    return np.column_stack([linear, centre - linear @ shape / 2])


def _warp(photo: Photo, matrix: np.ndarray, shape: tuple[int, int], scale: float) -> np.ndarray:
    linear, bounds = matrix[:, :2], np.array(photo.size)
    centre, reach = matrix[:, 2] + linear @ shape / 2, np.abs(linear) @ shape / 2 + 1
    # On multiples of 8, a region is whole pixels at any size that a JPEG is decoded at.
    low = (np.clip(centre - reach, 0, bounds - 1) // 8 * 8).astype(int)
    high = np.clip((centre + reach) // 8 * 8 + 8, low + 1, bounds).astype(int)
    part = photo.crop((*low.tolist(), *high.tolist()), min(1, 2 ** math.ceil(math.log2(scale) - 1e-6)))
    gain = part.shape[1::-1] / (high - low)
    to_part = np.column_stack([linear, matrix[:, 2] + linear.sum(1) / 2 - low]) * gain[:, None] - [0, 0, 0.5]
    return cv2.warpAffine(part, to_part, shape, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(GREY,) * 3)
