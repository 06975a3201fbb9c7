"""What the edits of one box come to. `page/edits.js` does the same, and a property test holds the two together."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import UNSET

from insulator.review.edits import PRIORITIES, Edit, Priority, Verdict


class Opinion(NamedTuple):
    verdict: Verdict | None = None
    by: tuple[str, ...] = ()  # who gave that verdict, or who disagree
    note: str = ""
    priority: Priority | None = None
    label: str | None = None
    defect: str | None = None
    disc: tuple[int, int] | None = None
    lost: int | None = None


def fold(edits: Iterable[Edit]) -> Opinion:
    edits = in_order(edits)
    judging = [edit for edit in latest(edits, "verdict") if edit.set.verdict]
    verdicts: set[Any] = {edit.set.verdict for edit in judging}
    if verdicts == {"rejected"}:
        against = _against_rejection(edits, judging)
    else:
        against = _against_class(latest(edits, "label"), judging)
    verdict: Any = "disputed" if against or len(verdicts) > 1 else next(iter(verdicts - {"cleared"}), None)
    priorities = [edit.set.priority for edit in latest(edits, "priority")]
    return Opinion(
        verdict,
        authors([*judging, *against]) if verdict else (),
        "\n".join(dict.fromkeys(str(edit.set.note) for edit in latest(edits, "note") if edit.set.note)),
        next((each for each in PRIORITIES if each in priorities), None),
        *(value(edits, field) for field in ("label", "defect", "disc", "lost")),
    )


def _against_rejection(edits: Sequence[Edit], rejections: Sequence[Edit]) -> list[Edit]:
    """Other people's word that the defect is real, which no rejection has answered.

    Deleting what another drew needs a second opinion even if it was seen, because no model would find it again.
    """
    rejecters, seen = authors(rejections), {each for edit in rejections for each in edit.replaces}
    pressing = [edit for edit in latest(edits, "priority") if edit.set.priority in ("urgent", "high")]
    claims = [*pressing, *(edit for field in ("label", "box", "disc", "lost") for edit in latest(edits, field))]
    against = [
        edit
        for edit in claims
        if edit.id not in seen and not any(rejection.id in edit.replaces for rejection in rejections)
    ]
    if not any(edit.set.verdict == "rejected" and edit.id in seen for edit in edits):
        against += [edit for edit in in_force(edits) if draws(edit)]
    return [edit for edit in against if edit.author not in rejecters]


def _against_class(naming: Sequence[Edit], judging: Sequence[Edit]) -> list[Edit]:
    """To confirm a box is to confirm the class that it had."""
    if len({edit.set.label for edit in naming}) > 1:
        return list(naming)
    return [
        edit
        for edit in naming
        for other in judging
        if other.author != edit.author
        and edit.id not in other.replaces
        and other.id not in edit.replaces
        and edit.set.label != (other.set.label or (other.origin and other.origin.label))
    ]


def draws(edit: Edit) -> bool:
    return bool(edit.origin and edit.origin.score is None and edit.set.verdict == "confirmed" and not edit.replaces)


def in_order(edits: Iterable[Edit]) -> list[Edit]:
    return sorted({edit.id: edit for edit in edits}.values(), key=lambda edit: (edit.time, edit.id))


def in_force(edits: Sequence[Edit]) -> list[Edit]:
    undone = {edit.undoes for edit in edits}
    return [edit for edit in edits if not edit.undoes and edit.id not in undone]


def latest(edits: Sequence[Edit], field: str) -> list[Edit]:
    """The edits that set `field`, and that nobody who had seen them has changed. Several were made side by side."""
    setting = [edit for edit in in_force(edits) if getattr(edit.set, field) is not UNSET]
    replaced = {each for edit in setting for each in edit.replaces}
    return [edit for edit in setting if edit.id not in replaced]


def value(edits: Sequence[Edit], field: str, default: Any = None) -> Any:
    return getattr(found[-1].set, field) if (found := latest(edits, field)) else default


def authors(edits: Iterable[Edit]) -> tuple[str, ...]:
    return tuple(sorted({edit.author for edit in edits}))
