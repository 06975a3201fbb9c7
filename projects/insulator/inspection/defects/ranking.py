"""Which towers to visit first. `page/flight.js` does the same."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from insulator.inspection.records import Before, Coverage, Defect, Record, Shot, TowerResult
from insulator.inspection.towers import Tower

_ORDER = ("defects", "not inspected", "partly inspected", "no findings")


def rank_towers(record: Record, defects: Sequence[Defect], shots: Iterable[tuple[Shot, Coverage]]) -> list[TowerResult]:
    """`defects` come worst first, and a tower stands where its worst one does. `shots` are this run's."""
    found, contested, closed = defaultdict(list), set(), set()
    for defect in defects:
        if defect.tower and defect.is_open:
            found[defect.tower.id].append(defect)
            contested |= {
                name for each in defect.sightings[: defect.views] for name in (each.shot.tower, each.shot.rival)
            } - {defect.tower.id}
        elif defect.tower and defect.change in ("seen again", "not seen again"):
            closed.add(defect.tower.id)
    own, doubts = defaultdict(list), defaultdict(list)
    for shot, coverage in shots:
        own[shot.tower].append((shot, coverage))
        if shot.tower and shot.rival:
            doubts[shot.tower].append(shot.rival)
            doubts[shot.rival].append(shot.tower)

    def result(tower: Tower) -> TowerResult:
        files = [shot for shot, _ in own[tower.id]]
        seen = [(shot, coverage) for shot, coverage in own[tower.id] if not shot.problem]
        examined = [coverage.examined for shot, coverage in seen if not shot.rival]
        reasons = tuple(why for _, coverage in seen for why in coverage.unexamined)
        checked = all(shot.checked_by for shot, _ in seen)
        return TowerResult(
            tower,
            found.get(tower.id, []),
            photos=_moments(shot for shot in files if not shot.aside),
            with_string=_moments(shot for shot, coverage in seen if coverage.has_string),
            inspected=_moments(shot for shot, coverage in seen if coverage.clears and not shot.rival),
            strings_seen=max(
                [
                    min(record.strings.get(tower.id, 0), sum(examined)),
                    *examined,
                    *(shot.strings_counted for shot in files),
                ]
            ),
            coverage=Coverage(sum(coverage.examined for _, coverage in seen), reasons),
            skipped=tuple(shot.problem.partition(" (")[0] for shot in files if shot.problem),
            unreadable=sum(bool(shot.problem) and not shot.aside for shot in files),
            doubts=tuple(doubts[tower.id]),
            contested=tower.id in contested,
            checked_by=tuple(sorted({name for shot, _ in seen for name in shot.checked_by})) if checked else (),
            before=(record.before or {}).get(tower.id, Before()),
            closed_since=tower.id in closed,
        )

    place = {name: index for index, name in enumerate(found)}
    results = map(result, record.towers)
    return sorted(results, key=lambda each: (place.get(each.tower.id, math.inf), _ORDER.index(each.status)))


def _moments(shots: Iterable[Shot]) -> int:
    return len({shot.twin_of or shot.name for shot in shots})
