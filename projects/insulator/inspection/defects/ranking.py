"""Which towers to visit first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from insulator.inspection.records import Coverage, Finding, Shot, TowerResult
from insulator.inspection.towers import Placing, Tower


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
