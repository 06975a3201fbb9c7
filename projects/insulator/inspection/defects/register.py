"""Entering a run's boxes under defects. A run adds to what was known, and never closes or drops a defect."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from insulator.inference.boxes import same_place
from insulator.inspection.defects.locating import Locator, mark_of
from insulator.inspection.defects.rays import Mark, match_marks
from insulator.inspection.records import CLOSED, Box, Defect, Finding, Shot


def inherit(shots: Sequence[Shot], known: Iterable[tuple[Shot, Sequence[Box]]]) -> list[Shot]:
    """`shots` with what was `known`: earlier shots, each with the boxes that must not be lost.

    A new box takes the id of a known one in its place. A known box that has none in its place lapses. A known photo
    that is not among `shots` is kept.
    """
    shots = list(shots)
    counted = {shot.key: index for index, shot in enumerate(shots) if not (shot.problem or shot.copy_of)}
    at = {key: counted[shot.key] for shot in shots if not shot.problem for key in shot.keys}
    alike = {likeness(shots[index]): index for index in counted.values()}
    for old, precious in known:
        index = next((at[key] for key in (old.key, *old.aliases) if key in at), None)
        if index is None and not old.aliases and old.capture.time:  # an earlier format did not know it by its pixels
            index = alike.get(likeness(old))
        if index is not None:
            new = shots[index]
            aliases = {*new.aliases, *old.aliases, old.key} - {new.key}
            shots[index] = replace(new, boxes=_carried(new.boxes, old.boxes, precious), aliases=tuple(sorted(aliases)))
        elif precious:
            at |= dict.fromkeys((old.key, *old.aliases), len(shots))
            boxes = tuple(box.unreviewed() for box in old.boxes if _is_recorded(box))
            shots.append(replace(old, boxes=boxes, kept=True, checks=(), checked_by=(), strings_counted=0))
    return shots


def likeness(shot: Shot) -> tuple[object, ...]:
    """What stays of a photo when its file is tagged or damaged."""
    return shot.file.rpartition("/")[2], shot.frame, shot.capture.time, shot.capture.drone


def _is_recorded(box: Box) -> bool:
    return not box.review or box.review.recorded


def _carried(new: Sequence[Box], old: Sequence[Box], precious: Sequence[Box]) -> tuple[Box, ...]:
    boxes, matched = list(new), dict[int, int]()
    old = [box for box in old if box.defect and (_is_recorded(box) or box in precious)]
    if old and new:
        corners = np.array([box.corners for box in new])
        places = ([box.origin.box for box in old], [box.corners for box in old])
        fits = np.maximum(*(same_place(np.array(each), corners) for each in places))
        fits *= [[box.label in (each.origin.label, each.label) for box in new] for each in old]
        for i, j in sorted(np.argwhere(fits).tolist(), key=lambda pair: -fits[*pair]):
            if i not in matched and j not in matched.values():
                matched[i] = j
    for i, box in enumerate(old):
        if i in matched:
            j = matched[i]
            own = [box.origin] if _is_recorded(box) and box.origin != boxes[j].origin else []
            formerly = tuple(dict.fromkeys([*boxes[j].formerly, *box.formerly, *own]))
            boxes[j] = boxes[j]._replace(defect=boxes[j].defect or box.defect, formerly=formerly)
        elif _is_recorded(box) and box in precious:
            boxes.append(box.unreviewed()._replace(lapsed=True))
    return tuple(boxes)


def with_tracks_entered(shots: Sequence[Shot]) -> list[Shot]:
    """A box that is entered under a defect brings its whole track, unless another of those is entered already."""
    entered = {box.group: box.defect for shot in reversed(shots) for box in shot.boxes if box.group and box.defect}
    return [
        replace(
            shot, boxes=tuple(box._replace(defect=box.defect or entered.get(box.group or "")) for box in shot.boxes)
        )
        if any(box.group for box in shot.boxes)
        else shot
        for shot in shots
    ]


def enter(
    defects: Sequence[Defect], locator: Locator, loose: Container[str]
) -> Iterator[tuple[Sequence[Finding], str, str | None]]:
    """Give this run's new findings their ids: each set of them, its id, and any repaired defect at its place.

    So far, each finding with no id is a defect of its own. Those with a `loose` id count as new too. A new finding
    never joins a closed defect, where nobody would look at it. Closed findings still take part in the grouping, or
    another box of their photo could take their place.
    """
    towers, absent = defaultdict(list), defaultdict(list)
    for defect in defects:
        current = [each for each in defect.sightings if each.is_current]
        for each in current:
            towers[each.shot.tower].append(each)
        if all(each.verdict in CLOSED for each in current) and defect.state != "rejected":
            absent[defect.tower and defect.tower.id].append(defect)
    photos = {defect.id: {each.shot.key for each in defect.sightings} for defect in defects}

    def is_new(each: Finding) -> bool:
        return not each.box.opinion.defect and (not each.box.defect or each.defect in loose)

    for tower, findings in towers.items():
        unknown = []
        groups = locator.group(findings) if tower else [[each] for each in findings]
        for group in filter(None, ([each for each in group if each.verdict not in CLOSED] for group in groups)):
            new = sorted(
                filter(is_new, group), key=lambda each: (not each.box.defect, not each.verdict, -each.box.score)
            )
            if known := Counter(each.defect for each in group if not is_new(each)):
                name = min(known, key=lambda name: (-known[name], name))
                yield from (([each], each.defect if each.shot.key in photos[name] else name, None) for each in new)
            else:
                unknown.append(new)
        found = [mark_of(group[0].box.label, locator.locate(group)) for group in unknown]
        at = _at(absent[tower], found, repaired=False)
        after = _at(absent[tower], found, repaired=True)
        for number, group in enumerate(unknown):
            yield (group, at[number], None) if number in at else (group, group[0].defect, after.get(number))


def _at(defects: Sequence[Defect], found: Sequence[Mark], *, repaired: bool) -> Mapping[int, str]:
    known = [each for each in defects if each.is_open != repaired]
    marks = [mark_of(each.sightings[0].box.origin.label, each.location) for each in known]
    return {new: known[old].id for new, old in match_marks(marks, found).items()}
