"""From the boxes of each shot to a list of defects, the worst first."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from insulator.inference.boxes import area, intersection
from insulator.inspection.records import Box, Finding, Shot, Tower, Verdict, short_hash

_ON_STRING = 0.5  # the share of a defect's box that must lie inside its string's


def collect_findings(
    shots: Sequence[Shot],
    tower_of: Mapping[str, Tower],
    verdicts: Mapping[str, Verdict],
    *,
    string_class: str,
    severity: Sequence[str],
) -> list[Finding]:
    """Worse means: an earlier class in `severity`, then confirmed, then a higher score. The rejected come last."""
    best: dict[tuple[str, int], tuple[Shot, Box]] = {}
    sightings: Counter[tuple[str, int]] = Counter()
    for shot in shots:
        for index, box in enumerate(shot.boxes):
            if box.label != string_class:
                defect = (shot.file, index if box.track is None else box.track)
                sightings[defect] += 1
                if defect not in best or box.score > best[defect][1].score:
                    best[defect] = shot, box
    findings = []
    for defect, (shot, box) in best.items():
        # It depends on nothing else, so verdicts survive a new threshold or tower list.
        identifier = short_hash(shot.name, shot.capture.time, box.label, box.corners)
        string, tower = _string_of(shot, box, string_class), tower_of.get(shot.name)
        findings.append(Finding(identifier, shot, box, string, sightings[defect], tower, verdicts.get(identifier)))
    grade = {label: place for place, label in enumerate(severity)}
    return sorted(
        findings,
        key=lambda each: (
            each.verdict == "rejected",
            grade.get(each.box.label, len(grade)),
            each.verdict != "confirmed",
            -each.box.score,
        ),
    )


def _string_of(shot: Shot, defect: Box, string_class: str) -> int | None:
    """The most confident of the strings that cover the defect best."""
    strings = [index for index, box in enumerate(shot.boxes) if box.label == string_class]
    if not strings:
        return None
    corners = np.array([defect.corners])
    common = intersection(corners, np.array([shot.boxes[index].corners for index in strings]))[0]
    covered = (common / max(area(corners)[0], 1e-9)).round(1)
    return strings[covered.argmax()] if covered.max() >= _ON_STRING else None
