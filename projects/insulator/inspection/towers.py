"""Which tower a photo belongs to, and which towers to visit first."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from insulator.inspection.records import Finding, Position, Tower, TowerResult

_EARTH_RADIUS = 6_371_000


class TowerIndex:
    def __init__(self, towers: Sequence[Tower]) -> None:
        self._towers = towers
        self._points = np.array([_in_space(tower.position) for tower in towers])

    def nearest(self, position: Position) -> tuple[Tower, float]:
        """The tower and its distance in metres along the ground."""
        point = _in_space(position)
        index = int((self._points @ point).argmax())
        return self._towers[index], 2 * _EARTH_RADIUS * math.asin(min(1, math.dist(self._points[index], point) / 2))


def _in_space(position: Position) -> tuple[float, float, float]:
    latitude, longitude = map(math.radians, position)
    return math.cos(latitude) * math.cos(longitude), math.cos(latitude) * math.sin(longitude), math.sin(latitude)


def rank_towers(
    towers: Sequence[Tower], findings: Iterable[Finding], photos: Iterable[tuple[Tower | None, bool]]
) -> list[TowerResult]:
    """Towers with defects, then those not inspected, then the rest.

    `findings` come worst first, and a tower stands where its worst one does: their number plays no part.
    `photos` gives each photo's tower and whether a string was found in it.
    """
    by_tower: dict[Tower | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_tower[finding.tower].append(finding)
    place, counts = {tower: index for index, tower in enumerate(by_tower)}, Counter(photos)
    results = [
        TowerResult(tower, by_tower.get(tower, []), counts[tower, True] + counts[tower, False], counts[tower, True])
        for tower in towers
    ]
    return sorted(results, key=lambda result: (place.get(result.tower, math.inf), result.inspected > 0))
