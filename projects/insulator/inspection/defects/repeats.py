"""What counts once: copies of a file, a defect through a video's frames, and the files of one shot."""

import math
import re
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import datetime

import numpy as np

from insulator.inference.boxes import centres
from insulator.inspection.records import Shot

# DJI's wide, zoom and visible-light files of one shot. The times in their names may differ by a second.
_LENS = re.compile(r"(?P<before>.*?)(?P<clock>_\d{14})?(?P<number>_?\d+)_[WZV](?P<after>(_[^/]*)?\.\w+)")
_SAME_MOMENT = 3.0  # seconds
_MISALIGNED = 0.02  # of the wider picture's width: how far two lenses may point apart


def link_repeats(shots: Sequence[Shot], defects: Container[str]) -> list[Shot]:
    """Fill in `copy_of`, `twin_of`, and each box's `group`."""
    linked, lenses = {}, defaultdict(list)
    # Of several copies, the one that counts is the first that has not lost its tags.
    tagged_last = sorted(
        reversed(shots), key=lambda shot: (bool(shot.capture.position), shot.capture.heading is not None)
    )
    first = {shot.digest: shot.file for shot in tagged_last}
    for shot in shots:
        if shot.frame is not None:
            boxes = (box if box.track is None else box._replace(group=f"{shot.file} {box.track}") for box in shot.boxes)
            shot = replace(shot, boxes=tuple(boxes))
        if shot.digest and first[shot.digest] != shot.file:
            shot = replace(shot, copy_of=first[shot.digest])
        elif shot.frame is None and (name := _LENS.fullmatch(shot.file)):
            lenses[name.group("before", "number", "after")].append(shot)
        linked[shot.name] = shot
    for same in lenses.values():
        leads: list[Shot] = []  # several, if the camera's counter has started again
        for shot in sorted(same, key=_closeness, reverse=True):
            if lead := next((each for each in leads if _seconds_between(each, shot) <= _SAME_MOMENT), None):
                linked[lead.name], linked[shot.name] = _pair(linked[lead.name], shot, defects)
            else:
                leads.append(shot)
    return list(linked.values())


def _closeness(shot: Shot) -> tuple[float, bool]:
    return shot.capture.focal_length or 0, "_Z" in shot.file.rpartition("/")[2]


def _seconds_between(a: Shot, b: Shot) -> float:
    first, second = (datetime.fromisoformat((shot.capture.time or "2000-01-01")[:19]) for shot in (a, b))
    return abs((first - second).total_seconds())


def _pair(close: Shot, wide: Shot, defects: Container[str]) -> tuple[Shot, Shot]:
    """Two boxes are of one defect if the lenses' geometry puts them in one place. The wide one may show more."""
    lengths = close.capture.focal_length, wide.capture.focal_length
    zoom = lengths[0] / lengths[1] if lengths[0] and lengths[1] else None
    near, far = list(close.boxes), list(wide.boxes)
    pairs = []
    for i, a in enumerate(near):
        rivals = [j for j, b in enumerate(far) if b.label == a.label and a.label in defects]
        for j in rivals:
            ours, theirs = _off_centre(close, i), _off_centre(wide, j)
            gap = math.dist(ours / (zoom or 1), theirs)
            # With no focal lengths, only one defect of its class in each, towards the middle of the wide one, will do.
            alone = len(rivals) == sum(box.label == a.label for box in near) == 1
            nearer_the_middle = np.abs(theirs - ours / 2) <= np.abs(ours / 2) + _MISALIGNED
            if gap <= _MISALIGNED or (zoom is None and alone and nearer_the_middle.all()):
                pairs.append((gap, i, j))
    taken = set()
    for _, i, j in sorted(pairs):
        if i not in taken and far[j].group is None:
            near[i] = near[i]._replace(group=f"{close.file} {i}")
            far[j] = far[j]._replace(group=near[i].group)
            taken.add(i)
    return replace(close, boxes=tuple(near)), replace(wide, boxes=tuple(far), twin_of=close.file)


def _off_centre(shot: Shot, index: int) -> np.ndarray:
    return (centres(np.array(shot.boxes[index].corners)) - (shot.width / 2, shot.height / 2)) / shot.width
