"""The square windows through which an examiner sees a photo. Training cuts them as detection does."""

from collections.abc import Sequence

import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import area
from insulator.inference.cutting import warp
from insulator.inference.string_map import Band


def band_at(point: np.ndarray, bands: Sequence[Band]) -> Band | None:
    """The string that a point is most likely on. A large one reaches further, but not in proportion."""
    return min(bands, key=lambda band: np.hypot(*(band.cells - point).T).min() / band.radius**0.5, default=None)


def width_for(box: np.ndarray, radius: float, span: float, bounds: tuple[float, float]) -> float:
    """`span` times the box's size, within `bounds` in disc radii: a gap needs its neighbours, and a mark its detail."""
    return float(np.clip(span * np.sqrt(area(box)), bounds[0] * radius, bounds[1] * radius))


def cut_window(photo: Photo, centre: np.ndarray, sides: np.ndarray, pixels: int) -> tuple[np.ndarray, np.ndarray]:
    """The window, and the (2, 3) map from it to the photo. The columns of `sides` are its top and its left side."""
    matrix = np.column_stack([sides / pixels, centre - sides.sum(1) / 2])
    scale = pixels / float(np.linalg.norm(sides, axis=0).min())
    return warp(photo, matrix, (pixels, pixels), min(scale, photo.decoded_scale)), matrix
