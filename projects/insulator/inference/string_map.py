"""From a network's string map to bands: rectangles at any angle, each around one string or bundle.

The map is (4, H / STRIDE, W / STRIDE). Each cell has the logit that it lies on a string, the cosine and sine of twice
the string's angle, and the logarithm of the discs' radius over UNIT_RADIUS, in pixels of the network's input.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from insulator.core.kinds import Amount, Count, Positive, Settings, Share
from insulator.inference.boxes import centres

STRIDE = 4
UNIT_RADIUS = 8.0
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
    def in_box(cls, box: np.ndarray, score: float, radii: tuple[float, float] = (2.5, 8.0)) -> Band:
        """A guess, for a string that has a box but is not on the map. The box is `radii` wide and long."""
        size = box[2:] - box[:2]
        cell = float(size.min()) / 4
        cells = box[:2] + cell / 2 + np.mgrid[:8, :8].reshape(2, -1).T / 7 * (size - cell)
        radius = float(min(size.min() / radii[0], size.max() / radii[1]))
        return cls(cells, cell, float(size.prod()), np.pi / 2 * int(size.argmax()), radius, score)

    @property
    def box(self) -> np.ndarray:
        return np.r_[self.cells.min(0) - self.cell / 2, self.cells.max(0) + self.cell / 2]


def largest(bands: Sequence[Band], boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the score and the disc radius of the largest band that matches it, or zeros."""
    scores, radii = np.zeros((2, len(boxes)))
    for band in sorted(bands, key=lambda band: band.area):
        matched = band.matches(boxes)
        scores[matched], radii[matched] = band.score, band.radius
    return scores, radii


def band_at(point: np.ndarray, bands: Sequence[Band]) -> Band | None:
    """The string that a point is most likely on. A large one reaches further, but not in proportion."""
    return min(bands, key=lambda band: np.hypot(*(band.cells - point).T).min() / band.radius**0.5, default=None)


class BandRules(Settings, frozen=True):
    """Lengths are in disc radii, and pairs are along and across."""

    same_way: Share = 0.5  # cosine of twice the angle between two cells of one string: 30° apart
    least_cells: Count = 3
    most_blobs: Count = 200  # an untrained network sees strings everywhere
    least_length: Amount = 1.5
    claims: tuple[Amount, Amount] = (1.0, 0.5)  # cells this near to a band start no other
    long: Share = 0.85  # cells whose spread is this lopsided give the band their own angle
    hidden: tuple[Amount, Amount] = (8.0, 0.5)  # what may lie behind steel without making two strings of one,
    in_line: Amount = 2.0  # if neither piece strays this far from the other's line
    same_size: Positive = 2.0  # and their discs differ by less than this factor

    def bands_in(self, string_map: np.ndarray, to_photo: np.ndarray, least_score: float) -> list[Band]:
        """The best comes first. `to_photo` is the (2, 3) map from the network's input, which may turn and mirror."""
        on = (string_map[0] > math.log(least_score / (1 - least_score))).view(np.uint8)
        places = np.flatnonzero(on)
        blobs = cv2.connectedComponents(on)[1].take(places)
        counts, bands = np.bincount(blobs), []
        for blob in np.argsort(-counts, kind="stable")[: min(self.most_blobs, (counts >= self.least_cells).sum())]:
            own = places[blobs == blob]
            if len(own) > len(_SAMPLE):
                own = own[(_SAMPLE * len(own)).astype(int)]
            bands += self._bands_of_blob(string_map, own, counts[blob] / len(own), to_photo)
        joined = [band for band in self.joined(bands) if band.length >= self.least_length * band.radius]
        return sorted(joined, key=lambda band: -band.score)

    def _bands_of_blob(
        self, string_map: np.ndarray, places: np.ndarray, weight: float, to_photo: np.ndarray
    ) -> list[Band]:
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
        while len(left) >= self.least_cells:
            agree = (ways[left] * _WAYS).real > self.same_way
            own = left[agree[(agree @ scores[left]).argmax()]]
            if len(own) < self.least_cells:
                break
            shares = scores[own] / scores[own].sum()
            angle = self._angle(points[own], cmath.phase(ways[own] @ shares) / 2)
            radius, area = UNIT_RADIUS * scale * math.exp(sizes[own] @ shares), len(own) * weight * cell**2
            bands.append(Band(points[own], cell, area, angle, radius, float(scores[own] @ shares)))
            left = left[~bands[-1].holds(points[left], *self.claims)]
        return bands

    def _angle(self, points: np.ndarray, predicted: float) -> float:
        """The points' own long axis, which is the more exact, if they are long enough to have one."""
        offsets = points - points.mean(0)
        (xx, xy), (_, yy) = (offsets.T @ offsets).tolist()
        return math.atan2(2 * xy, xx - yy) / 2 if math.hypot(2 * xy, xx - yy) > self.long * (xx + yy) else predicted

    def joined(self, bands: Sequence[Band]) -> list[Band]:
        """Pieces that continue each other become one, the largest first."""
        joined: list[Band] = []
        for band in sorted(bands, key=lambda band: -band.area):
            for index, other in enumerate(joined):
                alike = (
                    np.cos(2 * (band.angle - other.angle)) > self.same_way
                    and 1 / self.same_size < band.radius / other.radius < self.same_size
                )
                if (
                    alike
                    and other.holds(band.cells, *self.hidden).any()
                    and other.holds(band.cells, np.inf, self.in_line).all()
                ):
                    cells = np.concatenate([other.cells, band.cells])
                    area, angle = other.area + band.area, self._angle(cells, other.angle)
                    joined[index] = Band(cells, other.cell, area, angle, other.radius, max(other.score, band.score))
                    break
            else:
                joined.append(band)
        return joined
