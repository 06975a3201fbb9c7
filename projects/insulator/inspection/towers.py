"""Which tower a photo belongs to, and which towers to visit first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from insulator.inspection.records import Capture, Coverage, Finding, Position, Shot, Tower, TowerResult

_EARTH_RADIUS = 6_371_000
_ON_TOWER = 15.0  # metres from its centre within which a rangefinder may have hit a tower itself


class Placing(NamedTuple):
    tower: Tower
    stray: bool = False  # the rangefinder hit something else
    rival: Tower | None = None  # another tower that the photo may show instead


class TowerIndex:
    def __init__(self, towers: Sequence[Tower]) -> None:
        self._towers = towers
        self._points = np.array([_in_space(tower.position) for tower in towers])

    def nearest(self, position: Position) -> tuple[Tower, float]:
        """The tower and its distance in metres along the ground."""
        tower = self._towers[int((self._points @ _in_space(position)).argmax())]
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
    return 2 * _EARTH_RADIUS * math.asin(min(1, math.dist(_in_space(a), _in_space(b)) / 2))


def _in_space(position: Position) -> tuple[float, float, float]:
    latitude, longitude = map(math.radians, position)
    return math.cos(latitude) * math.cos(longitude), math.cos(latitude) * math.sin(longitude), math.sin(latitude)


def find_sites(shots: Sequence[Shot], reach: float) -> tuple[list[Tower], dict[str, Placing]]:
    """Stand-ins for a tower list, in the order flown: a shot joins the site whose centre is nearest, or starts one."""
    sums, centres, sites = np.zeros((len(shots), 3)), np.zeros((len(shots), 3)), 0
    numbers = {}
    for shot in sorted(shots, key=lambda shot: shot.capture.time or ""):
        drone, target = shot.capture.drone, shot.capture.target
        if not (position := target if target and not (drone and metres(drone, target) > reach) else drone):
            continue
        point = _in_space(position)
        number = int((centres[:sites] @ point).argmax()) if sites else 0
        if math.dist(centres[number], point) * _EARTH_RADIUS > 1.5 * reach:  # photos from both sides are further apart
            number, sites = sites, sites + 1
        sums[number] += point
        centres[number], numbers[shot.name] = sums[number] / math.hypot(*sums[number]), number
    towers = [
        Tower(f"Site {n}", Position(round(math.degrees(math.asin(z)), 7), round(math.degrees(math.atan2(y, x)), 7)))
        for n, (x, y, z) in enumerate(centres[:sites].tolist(), 1)
    ]
    return towers, {name: Placing(towers[number]) for name, number in numbers.items()}


def defective_before(towers: Sequence[Tower], earlier: Sequence[Tower], reach: float) -> tuple[set[Tower], list[Tower]]:
    """Which of `towers` stand where one of `earlier` did, and those of `earlier` that match none."""
    index, by_id = TowerIndex(towers), {tower.id: tower for tower in towers}
    matched, lost = set(), []
    for old in earlier:
        rivals = [by_id[old.id]] if old.id in by_id and not old.id.startswith("Site ") else []
        rivals += [index.nearest(old.position)[0]] if towers else []
        if same := next((tower for tower in rivals if metres(tower.position, old.position) <= 1.5 * reach), None):
            matched.add(same)
        else:
            lost.append(old._replace(id=f"{old.id} of the previous flight"))
    return matched, lost


def rank_towers(
    towers: Sequence[Tower],
    findings: Iterable[Finding],
    shots: Iterable[tuple[Shot, Coverage]],
    placings: Mapping[str, Placing],
    defective: set[Tower] | None,
) -> list[TowerResult]:
    """Towers with defects, then those not inspected, then the rest.

    `findings` come worst first, and a tower stands where its worst one does: their number plays no part.
    """
    found, contested = defaultdict(list), set()
    for finding in findings:
        if placing := placings.get(finding.shot.name):
            found[placing.tower].append(finding)
            contested.add(placing.rival)
    own = defaultdict(list)
    doubts: dict[Tower | None, list[str]] = defaultdict(list)
    for shot, coverage in shots:
        if placing := placings.get(shot.name):
            own[placing.tower].append((shot, coverage, placing.rival is None))
            for tower, other in ((placing.tower, placing.rival), (placing.rival, placing.tower)):
                doubts[tower] += [other.id] if tower and other else []

    def result(tower: Tower) -> TowerResult:
        seen = [(shot, coverage, sure) for shot, coverage, sure in own[tower] if not shot.problem]
        reasons = tuple(why for _, coverage, _ in seen for why in coverage.unexamined)
        checked = all(shot.checked_by for shot, *_ in seen)
        return TowerResult(
            tower,
            found.get(tower, []),
            photos=_moments(shot for shot, *_ in own[tower] if not shot.aside),
            with_string=_moments(shot for shot, coverage, _ in seen if coverage.has_string),
            inspected=_moments(shot for shot, coverage, sure in seen if coverage.clears and sure),
            coverage=Coverage(sum(coverage.examined for _, coverage, _ in seen), reasons),
            skipped=tuple(shot.problem.partition(" (")[0] for shot, *_ in own[tower] if shot.problem),
            unreadable=sum(bool(shot.problem) and not shot.aside for shot, *_ in own[tower]),
            doubts=tuple(doubts[tower]),
            contested=tower in contested,
            checked_by=tuple(sorted({name for shot, *_ in seen for name in shot.checked_by})) if checked else (),
            had_defects=None if defective is None else tower in defective,
        )

    place = {tower: index for index, tower in enumerate(found)}
    return sorted(map(result, towers), key=lambda each: (place.get(each.tower, math.inf), each.status == "no findings"))


def _moments(shots: Iterable[Shot]) -> int:
    return len({shot.twin_of or shot.name for shot in shots})
