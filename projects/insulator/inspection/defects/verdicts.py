"""What a log of edits comes to, on the boxes of whichever model ran last.

An edit belongs to a place in a photo. `page/edits.js` folds one box's edits by the same rules as `_fold`, so that the
page can follow each edit at once.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import UNSET

from insulator.inference.boxes import same_place
from insulator.inspection.records import Box, Review, Shot
from insulator.review import PRIORITIES, Edit, Origin


def apply_edits(shots: Sequence[Shot], edits: Sequence[Edit]) -> tuple[list[Shot], list[Edit]]:
    """The shots with their reviews and added boxes, and the edits of photos that are not among them."""
    by_photo: dict[str, list[Edit]] = defaultdict(list)
    for edit in edits:
        by_photo[edit.photo].append(edit)
    if not by_photo:
        return list(shots), []
    own = {shot.name: [edit for key in keys_of(shot) for edit in by_photo.get(key, ())] for shot in shots}
    by_defect: dict[Hashable, list[Edit]] = defaultdict(list)
    unmatched: dict[str, list[list[Edit]]] = {}
    for shot in (shot for shot in shots if own[shot.name]):
        for index, group in enumerate(_gather(shot.boxes, own[shot.name])):
            if index >= len(shot.boxes):
                unmatched.setdefault(shot.name, []).append(group)
            elif group:
                by_defect[shot.boxes[index].group or (shot.name, index)] += group

    def reviewed(shot: Shot) -> Shot:
        here, boxes = own[shot.name], list(shot.boxes)
        for index, box in enumerate(boxes):
            if group := by_defect.get(box.group or (shot.name, index)):
                boxes[index] = _fold(box, box.origin, group, here, found=True)
        for group in unmatched.get(shot.name, ()):
            origin = next(edit.origin for edit in group if edit.origin)
            box = _fold(
                Box(origin.label, 1.0 if origin.score is None else origin.score, origin.box),
                origin,
                group,
                here,
                found=False,
            )
            boxes += [box] if _outlives_the_model(box) else []
        checks = tuple(edit for edit in here if edit.origin is None)
        checked_by = _authors([edit for edit in _latest(checks, "checked") if edit.set.checked])
        return replace(shot, boxes=tuple(boxes), checks=checks, checked_by=checked_by)

    touched = (own[shot.name] or any(box.group in by_defect for box in shot.boxes) for shot in shots)
    applied = {edit.id for each in own.values() for edit in each}
    result = [reviewed(shot) if has_edits else shot for shot, has_edits in zip(shots, touched, strict=True)]
    return result, [edit for edit in edits if edit.id not in applied]


def keys_of(shot: Shot) -> set[str]:
    """Its own key, and those that an inspection with no digests may have given it."""
    return {shot.key, shot.earlier_key(shot.capture.time), shot.earlier_key(None)}


def confirmed(edits: Sequence[Edit]) -> list[Edit]:
    """Those that confirm a box, and that nothing has undone or replaced."""
    return [edit for edit in _latest(edits, "verdict") if edit.set.verdict == "confirmed"]


def _gather(boxes: Sequence[Box], edits: Sequence[Edit]) -> list[list[Edit]]:
    """The edits of each of `boxes`, and then those of each place where there is none."""
    places: list[list[Origin]] = [[box.origin] for box in boxes]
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
    return (_in_order(chain) for _, chain in chains)


def _is_drawn(chain: Sequence[Edit]) -> bool:
    return all(edit.origin and edit.origin.score is None for edit in chain)


def _places(chain: Sequence[Edit]) -> list[Origin]:
    """Where the box began, and where it is now. Deleting a box that one drew says nothing about the place."""
    if _is_drawn(chain) and (not _in_force(chain) or _value(chain, "verdict", None) == "rejected"):
        return []
    origins = list(dict.fromkeys(edit.origin for edit in chain if edit.origin))
    now = Origin(_value(chain, "label", origins[0].label), _value(chain, "box", origins[0].box))
    return [now] if _is_drawn(chain) else [*origins, now]


def _fit(own: Sequence[Origin], other: Sequence[Origin]) -> float:
    """A verdict on one class says nothing of another in the same place. The very same box always fits best."""
    pairs = [(a, b) for a in own for b in other if a.label == b.label]
    return max((2 * (a == b) + same_place(np.array([a.box]), np.array([b.box]))[0, 0] for a, b in pairs), default=0.0)


def _fold(box: Box, origin: Origin, edits: Sequence[Edit], here: Sequence[Edit], *, found: bool) -> Box:
    """`edits` may be from several shots of one defect. Only those made `here` can move its box."""
    edits = _in_order({edit.id: edit for edit in edits}.values())
    judging = [edit for edit in _latest(edits, "verdict") if edit.set.verdict]
    verdicts: set[Any] = {edit.set.verdict for edit in judging}
    labels = {edit.set.label for edit in _latest(edits, "label")}
    disputed = len(verdicts) > 1 or (len(labels) > 1 and verdicts != {"rejected"})
    verdict: Any = "disputed" if disputed else next(iter(verdicts - {"cleared"}), None)
    notes = dict.fromkeys(str(edit.set.note) for edit in _latest(edits, "note") if edit.set.note)
    priorities = [edit.set.priority for edit in _latest(edits, "priority")]
    priority: Any = next((each for each in PRIORITIES if each in priorities), None)
    own = [edit for edit in edits if edit in here]
    drawn = (edit.origin.box for edit in _in_force(own) if edit.origin and edit.origin.score is None)
    return box._replace(
        label=_value(edits, "label", origin.label),
        corners=_value(own, "box", next(drawn, origin.box)),
        review=Review(origin, found, verdict, _authors(judging), "\n".join(notes), priority, tuple(edits)),
    )


def _outlives_the_model(box: Box) -> bool:
    """Whether anyone's word on a box keeps it, though the model does not make it."""
    assert box.review
    drawn = box.origin.score is None and bool(_in_force(box.review.edits))
    spoken_for = box.verdict or box.review.note or box.review.priority or box.corners != box.origin.box
    return drawn or (box.verdict != "rejected" and bool(spoken_for))


def _in_order(edits: Any) -> list[Edit]:
    return sorted(edits, key=lambda edit: (edit.time, edit.id))


def _in_force(edits: Sequence[Edit]) -> list[Edit]:
    undone = {edit.undoes for edit in edits}
    return [edit for edit in edits if not edit.undoes and edit.id not in undone]


def _latest(edits: Sequence[Edit], field: str) -> list[Edit]:
    """The edits that set `field`, and that nobody who had seen them has changed. Several were made side by side."""
    setting = [edit for edit in _in_force(edits) if getattr(edit.set, field) is not UNSET]
    replaced = {each for edit in setting for each in edit.replaces}
    return [edit for edit in setting if edit.id not in replaced]


def _value(edits: Sequence[Edit], field: str, default: Any) -> Any:
    return getattr(latest[-1].set, field) if (latest := _latest(edits, field)) else default


def _authors(edits: Sequence[Edit]) -> tuple[str, ...]:
    return tuple(sorted({edit.author for edit in edits}))
