"""Which tower a photo belongs to, and which towers to visit first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from insulator.inspection.records import Coverage, Finding, Position, Tower, TowerResult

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
    towers: Sequence[Tower], findings: Iterable[Finding], photos: Iterable[tuple[Tower | None, Coverage]]
) -> list[TowerResult]:
    """Towers with defects, then those not inspected, then the rest.

    `findings` come worst first, and a tower stands where its worst one does: their number plays no part.
    `photos` gives each photo's tower and coverage.
    """
    by_tower: dict[Tower | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_tower[finding.tower].append(finding)
    place, seen = {tower: index for index, tower in enumerate(by_tower)}, defaultdict(list)
    for tower, coverage in photos:
        seen[tower].append(coverage)
    results = [_result(tower, by_tower.get(tower, []), seen[tower]) for tower in towers]
    return sorted(results, key=lambda result: (place.get(result.tower, math.inf), result.inspected > 0))


def _result(tower: Tower, findings: list[Finding], photos: Sequence[Coverage]) -> TowerResult:
    whole = Coverage(sum(each.examined for each in photos), tuple(why for each in photos for why in each.unexamined))
    with_string, inspected = sum(each.has_string for each in photos), sum(each.clears for each in photos)
    return TowerResult(tower, findings, len(photos), with_string, inspected, whole)
