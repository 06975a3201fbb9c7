"""From a network's string map to bands: rectangles at any angle, each around one string or bundle.

The map is (4, H / STRIDE, W / STRIDE). Each cell has the logit that it lies on a string, the cosine and sine of twice
the string's angle, and the logarithm of the discs' radius over UNIT_RADIUS, in pixels of the network's input.
"""

import cmath
import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from insulator.inference.boxes import centres

STRIDE = 4
UNIT_RADIUS = 8.0
_SAME_WAY = 0.5  # cosine of twice the angle between two cells of one string: 30° apart
_LEAST_CELLS = 3
_MOST_BLOBS = 200  # an untrained network sees strings everywhere
_LEAST_LENGTH = 1.5  # disc radii
_HIDDEN = 8.0  # disc radii of a string that may lie behind steel without making two strings of it
_WAYS = np.exp(2j * np.pi * np.arange(12) / 12)[:, None]
# Which cells stand for a large blob. Even steps could fall on the same few columns of every row.
_SAMPLE = np.sort(np.arange(256) * (math.sqrt(5) - 1) / 2 % 1)


@dataclass(frozen=True)
class Band:
    """Lengths are in pixels of the photo."""

    cells: np.ndarray  # (N, 2): the centres of the map's cells on it, or of a sample of them
    cell: float  # the side of one
    area: float
    angle: float
    radius: float  # of its discs
    score: float

    @cached_property
    def axes(self) -> np.ndarray:
        """Rows: the unit vectors along and across it."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cos, sin], [-sin, cos]])

    @cached_property
    def extent(self) -> np.ndarray:
        """Rows: the least and the most, along and across."""
        level = self.axes @ self.cells.T
        return np.array([level.min(1) - self.cell / 2, level.max(1) + self.cell / 2])

    def holds(self, points: np.ndarray, along: float = 0, across: float = 0) -> np.ndarray:
        """Which of (N, 2) points lie in it, when it is grown by so many disc radii."""
        level, margin = points @ self.axes.T, self.radius * np.array([along, across])
        return ((level >= self.extent[0] - margin) & (level <= self.extent[1] + margin)).all(1)

    def matches(self, boxes: np.ndarray) -> np.ndarray:
        """Which of (N, 4) boxes are around the same string: they hold most of it, or it holds their centre."""
        some = self.cells[:: 1 + len(self.cells) // 32, None]
        return (((some >= boxes[:, :2]) & (some <= boxes[:, 2:])).all(-1).mean(0) > 0.5) | self.holds(centres(boxes))

    @property
    def length(self) -> float:
        return float(self.extent[1, 0] - self.extent[0, 0])

    @classmethod
    def in_box(cls, box: np.ndarray, score: float) -> Band:
        """A guess, for a string that has a box but is not on the map. Its strip will tell more."""
        size = box[2:] - box[:2]
        cell = float(size.min()) / 4
        cells = box[:2] + cell / 2 + np.mgrid[:8, :8].reshape(2, -1).T / 7 * (size - cell)
        radius = float(min(size.min() / 2.5, size.max() / 8))
        return cls(cells, cell, float(size.prod()), np.pi / 2 * int(size.argmax()), radius, score)

    @property
    def box(self) -> np.ndarray:
        return np.r_[self.cells.min(0) - self.cell / 2, self.cells.max(0) + self.cell / 2]


def bands_in(string_map: np.ndarray, to_photo: np.ndarray, least_score: float) -> list[Band]:
    """`to_photo` is the (2, 3) map from the network's input, which may turn, mirror and scale. The best comes first."""
    on = (string_map[0] > math.log(least_score / (1 - least_score))).view(np.uint8)
    places = np.flatnonzero(on)
    blobs = cv2.connectedComponents(on)[1].take(places)
    counts, bands = np.bincount(blobs), []
    for blob in np.argsort(-counts, kind="stable")[: min(_MOST_BLOBS, (counts >= _LEAST_CELLS).sum())]:
        own = places[blobs == blob]
        if len(own) > len(_SAMPLE):
            own = own[(_SAMPLE * len(own)).astype(int)]
        bands += _bands_of_blob(string_map, own, counts[blob] / len(own), to_photo)
    joined = [band for band in _join(bands) if band.length >= _LEAST_LENGTH * band.radius]
    return sorted(joined, key=lambda band: -band.score)


def _bands_of_blob(string_map: np.ndarray, places: np.ndarray, weight: float, to_photo: np.ndarray) -> list[Band]:
    """The arms of a V touch, but run different ways. Each of `places` stands for `weight` cells."""
    logits, cos, sin, sizes = string_map.reshape(4, -1).take(places, 1)
    (a, b, _), (c, d, _) = to_photo.tolist()
    scale, scores = math.hypot(a, c), 1 / (1 + np.exp(-logits))
    cell, (rows, columns) = STRIDE * scale, np.divmod(places, string_map.shape[2])
    points = (np.stack([columns, rows], 1) + 0.5) * STRIDE @ to_photo[:, :2].T + to_photo[:, 2]
    # Twice an angle is the same for a string's two ends. As a complex number, it can be averaged and turned.
    ways = (cos + math.copysign(1, a * d - b * c) * 1j * sin) * complex(a, c) ** 2
    ways /= np.abs(ways) + 1e-9
    bands, left = [], np.arange(len(places))
    while len(left) >= _LEAST_CELLS:
        agree = (ways[left] * _WAYS).real > _SAME_WAY
        own = left[agree[(agree @ scores[left]).argmax()]]
        if len(own) < _LEAST_CELLS:
            break
        shares = scores[own] / scores[own].sum()
        angle = _angle(points[own], cmath.phase(ways[own] @ shares) / 2)
        radius, area = UNIT_RADIUS * scale * math.exp(sizes[own] @ shares), len(own) * weight * cell**2
        bands.append(Band(points[own], cell, area, angle, radius, float(scores[own] @ shares)))
        left = left[~bands[-1].holds(points[left], 1, 0.5)]
    return bands


def _angle(points: np.ndarray, predicted: float) -> float:
    """The points' own long axis, which is the more exact, if they are long enough to have one."""
    offsets = points - points.mean(0)
    (xx, xy), (_, yy) = (offsets.T @ offsets).tolist()
    return math.atan2(2 * xy, xx - yy) / 2 if math.hypot(2 * xy, xx - yy) > 0.85 * (xx + yy) else predicted


def _join(bands: list[Band]) -> list[Band]:
    """Pieces that continue each other become one, the largest first."""
    joined: list[Band] = []
    for band in sorted(bands, key=lambda band: -band.area):
        for index, other in enumerate(joined):
            alike = np.cos(2 * (band.angle - other.angle)) > _SAME_WAY and 0.5 < band.radius / other.radius < 2
            if alike and other.holds(band.cells, _HIDDEN, 0.5).any() and other.holds(band.cells, np.inf, 2).all():
                cells = np.concatenate([other.cells, band.cells])
                area, angle = other.area + band.area, _angle(cells, other.angle)
                joined[index] = Band(cells, other.cell, area, angle, other.radius, max(other.score, band.score))
                break
        else:
            joined.append(band)
    return joined
