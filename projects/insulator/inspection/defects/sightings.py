"""From the boxes of each shot to findings, and from findings to defects. `page/flight.js` does the same."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from insulator.core.wording import short_hash
from insulator.inspection.defects.locating import Locator
from insulator.inspection.defects.urgency import urgency_of
from insulator.inspection.records import (
    CLOSED,
    Box,
    Defect,
    Finding,
    Location,
    Record,
    Settings,
    Shot,
    State,
    defect_id,
)
from insulator.inspection.towers import Tower
from insulator.review import PRIORITIES

# A defect takes the first of these that any of its sightings has, so that it is closed only once all of them are.
_STATES: tuple[State, ...] = ("disputed", "confirmed", "suspected", "repaired", "rejected")


def finding_id(shot: Shot, box: Box) -> str:
    return short_hash(shot.name, shot.capture.time, box.origin.label, box.origin.box)


def collect_findings(shots: Iterable[Shot], towers: Mapping[str, Tower], settings: Settings) -> list[Finding]:
    """Worse means: a higher priority, a higher grade of class, confirmed, a higher score. The closed come last."""
    best: dict[Hashable, tuple[tuple[bool, bool, float], Shot, Box]] = {}
    frames: Counter[Hashable] = Counter()
    for number, shot in enumerate(shots):
        for index, box in enumerate(() if shot.copy_of else shot.boxes):
            deleted = box.review and not box.review.recorded and box.verdict == "rejected"
            if settings.shows_defect(box) and not deleted:
                same = box.group or (number, index)
                frames[same] += 1
                edited = bool(box.group and box.review and any(edit.photo in shot.keys for edit in box.review.edits))
                merit = not (shot.kept or box.dormant), edited, box.score
                if same not in best or merit > best[same][0]:
                    best[same] = merit, shot, box
    findings = [
        Finding(
            finding_id(shot, box),
            shot,
            box,
            shot.string_of(box, settings.string_class),
            frames[same],
            towers.get(shot.tower or ""),
            box.opinion.defect or box.defect or defect_id(shot.key, box.origin),
        )
        for same, (_, shot, box) in best.items()
    ]
    return sorted(
        findings,
        key=lambda each: (
            each.verdict in CLOSED,
            PRIORITIES.index(each.priority or "normal"),
            -settings.grades.get(each.box.label, 0),
            each.verdict != "confirmed",
            -each.box.score,
        ),
    )


def collect_defects(findings: Iterable[Finding], record: Record, locator: Locator) -> list[Defect]:
    """The worst first, and the closed last. The model's confidence only breaks ties."""
    members, settings = defaultdict(list), record.settings
    for finding in findings:
        members[finding.defect].append(finding)
    losing = settings.losing
    defects = [_defect(name, sightings, record, locator, losing) for name, sightings in members.items()]
    return sorted(
        _with_urgency(defects, settings),
        key=lambda each: (
            not each.is_open,
            PRIORITIES.index(each.urgency),
            -settings.grades.get(each.label, 0),
            -each.lost_in_string,
            each.state != "confirmed",
            -each.views,
            -each.score,
            each.id,
        ),
    )


def _defect(name: str, sightings: list[Finding], record: Record, locator: Locator, losing: Sequence[str]) -> Defect:
    state = min((each.verdict or "suspected" for each in sightings), key=_STATES.index)
    sightings = sorted(sightings, key=lambda each: (each.verdict != "rejected", *_clearness(each)), reverse=True)
    counted = [each for each in sightings if each.verdict != "rejected"] or sightings
    opinions = [each.box.opinion for each in counted]
    labels = {opinion.label for opinion in opinions if opinion.label} or {each.box.label for each in counted}
    label = min(labels, key=lambda label: (-record.settings.grades.get(label, 0), label))
    tower = _tower_of(counted)
    # A finding that awaits its id is located with its group. Alone, each would go through all of its tower's photos.
    location = locator.locate(counted) if any(each.box.defect or each.box.review for each in counted) else Location()
    if discs := {opinion.disc for opinion in opinions if opinion.disc}:
        disc, total = discs.pop() if len(discs) == 1 else (None, None)
        location = location._replace(disc=disc, discs=total)
    said = [opinion.lost for opinion in opinions if opinion.lost is not None]
    missing = [each.box.place.missing for each in counted if each.box.place and each.box.place.missing is not None]
    lost = max(said) if said else statistics.median_high(missing or [1]) if label in losing else 0
    is_told = said or (label in losing and 2 * sum(bool(each) == bool(lost) for each in missing) > len(missing))
    change: Any = None
    if name in record.inherited or any(each.shot.flight or each.box.defect in record.inherited for each in counted):
        change = "seen again" if any(each.is_current for each in counted) else "not seen again"
    elif tower and (before := (record.before or {}).get(tower.id)) and before.inspected:
        change = "new"
    return Defect(
        name,
        tower,
        label,
        state,
        by=tuple(sorted({who for each in counted if each.verdict == state for who in each.reviewed_by})),
        sightings=tuple(sightings),
        views=len(counted),
        score=max(each.box.score for each in counted),
        location=location,
        kind=None if not is_told else "missing" if lost else "chipped" if label in losing else None,
        lost=lost,
        lost_in_string=0,
        urgency="normal",
        priority=next((each for each in PRIORITIES if any(one.priority == each for one in opinions)), None),
        note="\n".join(sorted({opinion.note for opinion in opinions if opinion.note})),
        change=change,
        after=record.after.get(name),
        looks=record.looks.get(name, ()),
    )


def _clearness(finding: Finding) -> tuple[Any, ...]:
    """A crew is shown the latest flight's photo in which the whole string is clearest."""
    shot, box = finding.shot, finding.box
    x1, y1, x2, y2 = box.corners if finding.string is None else shot.boxes[finding.string].corners
    whole = finding.string is not None and min(x1, y1, shot.width - x2, shot.height - y2) > 2
    day = (shot.capture.time or "")[:10] if shot.flight else ""
    return not shot.flight, day, finding.is_current, bool(box.place and box.place.discs), whole, box.score


def _tower_of(sightings: Sequence[Finding]) -> Tower | None:
    """The one that most of them are at."""
    votes = Counter(each.tower for each in sightings if each.tower)
    return min(votes, key=lambda tower: (-votes[tower], tower.id), default=None)


def _with_urgency(defects: Sequence[Defect], settings: Settings) -> Iterable[Defect]:
    """Two defects are on one string if any photo shows them on one row of discs or, with no row, in one string's box.

    Where a tower's photos do agree on defects, one that only one photo shows counts by itself until it is reviewed.
    """
    repeated = (each.shot for defect in defects if len(defect.sightings) > 1 for each in defect.sightings)
    overlapping = {shot.tower for shot in repeated if shot.tower}

    def shares(defect: Defect) -> Sequence[Finding]:
        is_lone = defect.state == "suspected" and defect.views == 1 and defect.sightings[0].shot.tower in overlapping
        return defect.sightings[: defect.views] if defect.lost and not is_lone else ()

    on: dict[Hashable, dict[str, int]] = defaultdict(dict)
    for defect in defects:
        for each in shares(defect) if defect.is_open else ():
            row = each.shot.row_of(each.box)
            for key in ("row", row), ("box", each.string), ("box alone", each.string if row is None else None):
                if key[1] is not None:
                    on[each.shot.key, *key][defect.id] = defect.lost

    def beside(each: Finding) -> dict[str, int]:
        if (row := each.shot.row_of(each.box)) is None:
            return on[each.shot.key, "box", each.string]
        return on[each.shot.key, "row", row] | on[each.shot.key, "box alone", each.string]

    for defect in defects:
        counted = defect.sightings[: defect.views]
        others = (sum(row.values()) - row.get(defect.id, 0) for row in map(beside, shares(defect)))
        lost = defect.lost + max(others, default=0)
        counts = [each.box.opinion.disc[1] for each in counted if each.box.opinion.disc]
        counts = counts or [each.box.place.discs for each in counted if each.box.place and each.box.place.discs]
        urgency = urgency_of(settings.urgency, lost, statistics.median_low(counts) if counts else None)
        yield replace(defect, lost_in_string=lost, urgency=defect.priority or urgency)
