"""Which box each edit is about. An edit belongs to a place in a photo, whichever model ran last."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from insulator.inference.boxes import same_place
from insulator.inspection.records import Box, Review, Shot, defect_id
from insulator.review import Edit, Origin
from insulator.review.folding import authors, fold, in_force, in_order, latest, value


def apply_edits(shots: Sequence[Shot], edits: Sequence[Edit]) -> tuple[list[Shot], list[Edit]]:
    """The shots with their reviews and added boxes, and the edits of photos that are not among them."""
    by_photo: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_photo[edit.photo].append(edit)
    if not by_photo:
        return list(shots), []
    own = [[edit for key in shot.keys for edit in by_photo.get(key, ())] for shot in shots]
    by_finding: dict[Hashable, list[Edit]] = defaultdict(list)
    unmatched: dict[int, list[list[Edit]]] = defaultdict(list)
    for number, shot in enumerate(shots):
        for index, group in enumerate(_gather(shot.boxes, own[number]) if own[number] else ()):
            if index >= len(shot.boxes):
                unmatched[number].append(group)
            elif group:
                by_finding[shot.boxes[index].group or (number, index)] += group

    def reviewed(number: int, shot: Shot) -> Shot:
        here, boxes = own[number], list(shot.boxes)
        if not here and not any(box.group in by_finding for box in boxes):
            return shot
        for index, box in enumerate(boxes):
            if group := by_finding.get(box.group or (number, index)):
                boxes[index] = _reviewed(box, box.origin, group, here, recorded=True)
        for group in unmatched[number]:
            photo, origin = next((edit.photo, edit.origin) for edit in group if edit.origin)
            box = Box(origin.label, 1.0 if origin.score is None else origin.score, origin.box)
            box = _reviewed(box._replace(defect=defect_id(photo, origin)), origin, group, here, recorded=False)
            if box.spoken_for or (origin.score is None and in_force(group)):
                boxes.append(box)
        checks = tuple(in_order(edit for edit in here if edit.origin is None))
        checked_by = authors(edit for edit in latest(checks, "checked") if edit.set.checked)
        counted = value(checks, "strings", 0)
        return replace(shot, boxes=tuple(boxes), checks=checks, checked_by=checked_by, strings_counted=counted)

    applied = {edit.id for each in own for edit in each}
    return [reviewed(*each) for each in enumerate(shots)], [edit for edit in edits if edit.id not in applied]


def _gather(boxes: Sequence[Box], edits: Sequence[Edit]) -> list[list[Edit]]:
    """The edits of each of `boxes`, and then those of each place where there is none."""
    places: list[list[Origin]] = [[box.origin, *box.formerly] for box in boxes]
    groups: list[list[Edit]] = [[] for _ in boxes]
    # A drawn box comes last: it stays apart from one that the same person has dealt with, as when she redraws it.
    for chain in sorted(_chains(edits), key=lambda chain: (_is_drawn(chain), chain[0].time, chain[0].id)):
        own = _places(chain)
        fits = [_fit(own, place) for place in places]
        best = int(np.argmax([*fits, 1e-9]))
        if best == len(places) or (_is_drawn(chain) and any(each.author == chain[0].author for each in groups[best])):
            places.append(own)
            groups.append(chain)
        else:
            groups[best] += chain
    return groups


def _chains(edits: Sequence[Edit]) -> Iterator[list[Edit]]:
    """Edits are of one box if they start from the same, or if one refers to another."""
    chains: list[tuple[set[Hashable], list[Edit]]] = []
    for edit in (edit for edit in edits if edit.origin):
        links: set[Hashable] = {edit.origin, edit.id, edit.undoes or edit.id, *edit.replaces}
        joined = [chain for chain in chains if chain[0] & links]
        chains = [chain for chain in chains if not chain[0] & links]
        chains.append(
            (links.union(*(chain[0] for chain in joined)), [*(e for chain in joined for e in chain[1]), edit])
        )
    return (in_order(chain) for _, chain in chains)


def _is_drawn(chain: Sequence[Edit]) -> bool:
    return all(edit.origin and edit.origin.score is None for edit in chain)


def _places(chain: Sequence[Edit]) -> list[Origin]:
    """Where the box began, and where it is now. Deleting a box that one drew says nothing about the place."""
    if _is_drawn(chain) and (not in_force(chain) or fold(chain).verdict == "rejected"):
        return []
    origins = list(dict.fromkeys(edit.origin for edit in chain if edit.origin))
    now = Origin(value(chain, "label", origins[0].label), value(chain, "box", origins[0].box))
    return [now] if _is_drawn(chain) else [*origins, now]


def _fit(own: Sequence[Origin], other: Sequence[Origin]) -> float:
    """A verdict on one class says nothing of another in the same place. The very same box always fits best."""
    pairs = [(a, b) for a in own for b in other if a.label == b.label]
    return max((2 * (a == b) + same_place(np.array([a.box]), np.array([b.box]))[0, 0] for a, b in pairs), default=0.0)


def _reviewed(box: Box, origin: Origin, edits: Sequence[Edit], here: Sequence[Edit], *, recorded: bool) -> Box:
    """`edits` may be from several shots of one finding. Only those made `here` can move its box."""
    edits = in_order(edits)
    opinion, own = fold(edits), [edit for edit in edits if edit in here]
    drawn = (edit.origin.box for edit in in_force(own) if edit.origin and edit.origin.score is None)
    return box._replace(
        label=opinion.label or origin.label,
        corners=value(own, "box", next(drawn, origin.box)),
        review=Review(origin, recorded, opinion, tuple(edits)),
    )
