"""A tower, and which one a photo belongs to."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from insulator.inspection.media import Capture, Position

EARTH_RADIUS = 6_371_000
_ON_TOWER = 15.0  # metres from its centre within which a rangefinder may have hit a tower itself


class Tower(NamedTuple):
    """One structure, which may carry several circuits and so have several rows in a list."""

    id: str
    position: Position
    details: tuple[tuple[str, str], ...] = ()  # the list's other columns, as heading and text, in the list's order
    strings: int | None = None  # how many insulator strings the list says that it has
    names: tuple[str, ...] = ()  # of each of its circuits' rows, where there are several; `id` joins them


class Placing(NamedTuple):
    tower: Tower
    stray: bool = False  # the rangefinder hit something else
    rival: Tower | None = None  # another tower that the photo may show instead


class TowerIndex:
    def __init__(self, towers: Sequence[Tower]) -> None:
        self._towers = towers
        self._points = np.array([in_space(tower.position) for tower in towers])

    def nearest(self, position: Position) -> tuple[Tower, float]:
        """The tower and its distance in metres along the ground."""
        tower = self._towers[int((self._points @ in_space(position)).argmax())]
        return tower, metres(tower.position, position)

    def place(self, capture: Capture, reach: float) -> Placing | None:
        """A laser often passes through the lattice and hits the ground beyond, so it does not decide alone."""
        (aimed, miss), (near, away) = (
            self.nearest(at) if at else (None, math.inf) for at in (capture.target, capture.drone)
        )
        if aimed is None or miss > reach:
            return Placing(near, stray=aimed is not None) if near and away <= reach else None
        if near is None or away > reach or (capture.drone and metres(capture.drone, aimed.position) <= reach):
            return Placing(aimed)
        return Placing(aimed, rival=near) if miss <= _ON_TOWER else Placing(near, stray=True, rival=aimed)


def metres(a: Position, b: Position) -> float:
    return 2 * EARTH_RADIUS * math.asin(min(1, math.dist(in_space(a), in_space(b)) / 2))


def in_space(position: Position) -> tuple[float, float, float]:
    latitude, longitude = map(math.radians, position)
    return math.cos(latitude) * math.cos(longitude), math.cos(latitude) * math.sin(longitude), math.sin(latitude)
