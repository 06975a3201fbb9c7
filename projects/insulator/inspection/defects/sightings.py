"""From the boxes of each shot to a list of defects, the worst first."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from insulator.core.wording import short_hash
from insulator.inference.boxes import area, intersection
from insulator.inspection.records import Box, Finding, Shot
from insulator.inspection.towers import Tower
from insulator.review import PRIORITIES

_ON_STRING = 0.5  # the share of a defect's box that must lie inside its string's


def finding_id(shot: Shot, box: Box) -> str:
    return short_hash(shot.name, shot.capture.time, box.origin.label, box.origin.box)


def collect_findings(
    shots: Sequence[Shot],
    tower_of: Mapping[str, Tower],
    *,
    string_class: str,
    is_defect: Callable[[str], bool],
    grades: Mapping[str, int],
) -> list[Finding]:
    """Worse means: a higher priority, a higher grade of class, confirmed, a higher score. The rejected come last."""
    best: dict[Hashable, tuple[tuple[bool, float], Shot, Box]] = {}
    sightings: Counter[Hashable] = Counter()
    for shot in shots:
        for index, box in enumerate(shot.boxes):
            deleted = box.review and not box.review.found and box.verdict == "rejected"
            if is_defect(box.label) and not deleted:
                defect = box.group or (shot.name, index)
                sightings[defect] += 1
                merit = bool(box.review and any(edit.photo == shot.key for edit in box.review.edits)), box.score
                if defect not in best or merit > best[defect][0]:
                    best[defect] = merit, shot, box
    findings = [
        Finding(
            finding_id(shot, box),
            shot,
            box,
            _string_of(shot, box, string_class),
            sightings[defect],
            tower_of.get(shot.name),
        )
        for defect, (_, shot, box) in best.items()
    ]
    return sorted(
        findings,
        key=lambda each: (
            each.verdict == "rejected",
            PRIORITIES.index(each.priority),
            -grades.get(each.box.label, 0),
            each.verdict != "confirmed",
            -each.box.score,
        ),
    )


def _string_of(shot: Shot, defect: Box, string_class: str) -> int | None:
    """The most confident of the strings that cover the defect best."""
    strings = [index for index, box in enumerate(shot.boxes) if box.label == string_class and box.verdict != "rejected"]
    if not strings:
        return None
    corners = np.array([defect.corners])
    common = intersection(corners, np.array([shot.boxes[index].corners for index in strings]))[0]
    covered = (common / max(area(corners)[0], 1e-9)).round(1)
    return strings[covered.argmax()] if covered.max() >= _ON_STRING else None
