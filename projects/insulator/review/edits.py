"""An edit, and the file of edits that the report's page saves. `docs/review.md` describes the format."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from insulator.core.errors import InsulatorError
from insulator.inference.boxes import Corners

VERSION = 3
MAX_BYTES = 500_000_000

Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = ("urgent", "high", "normal", "low")  # the first is dealt with first
Verdict = Literal["confirmed", "rejected", "repaired", "disputed"]

_Name = Annotated[str, Meta(min_length=1, max_length=200)]
_Count = Annotated[int, Meta(ge=0, le=200)]


class Origin(Struct, frozen=True, forbid_unknown_fields=True):
    """A box as the model found it, or as a person drew it."""

    label: _Name
    box: Corners
    score: Annotated[float, Meta(ge=0, le=1)] | None = None  # None if it was drawn

    def __post_init__(self) -> None:
        _check(self.box)


class Changes(Struct, frozen=True, forbid_unknown_fields=True):
    # "cleared" is format 1's null.
    verdict: Literal["confirmed", "rejected", "repaired", "cleared"] | UnsetType | None = UNSET
    label: _Name | UnsetType = UNSET
    box: Corners | UnsetType = UNSET
    note: Annotated[str, Meta(max_length=10_000)] | UnsetType = UNSET
    priority: Priority | UnsetType | None = UNSET
    checked: bool | UnsetType = UNSET
    strings: _Count | UnsetType = UNSET  # how many different strings the photos of this photo's tower show
    defect: _Name | UnsetType = UNSET  # the id of the defect that the box shows, which merges and splits defects
    disc: tuple[_Count, _Count] | UnsetType | None = UNSET  # which disc, and of how many
    lost: _Count | UnsetType | None = UNSET  # how many discs are gone

    def __post_init__(self) -> None:
        if self.box is not UNSET:
            _check(self.box)
        if isinstance(self.disc, tuple) and not 1 <= self.disc[0] <= self.disc[1]:
            raise ValueError("a disc must be one of its string's, counted from 1")


class Edit(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Edits are never changed or deleted, so two logs merge by putting them together."""

    id: _Name
    author: _Name
    time: Annotated[str, Meta(max_length=40)]  # ISO 8601 in UTC. It orders a history, and never decides a verdict
    photo: _Name  # a `Shot.key`
    file: str  # the photo's name at the time, for people
    origin: Origin | None = None  # None for an edit of the whole photo
    set: Changes = Changes()
    replaces: tuple[str, ...] = ()  # the edits of the same box that its author had seen
    undoes: str | None = None


class Saved(NamedTuple):
    edits: list[Edit]
    verdicts: dict[str, Literal["confirmed", "rejected"] | None]  # of format 1, by the id of a finding
    flight: str | None = None  # the id of the flight whose page saved them


class _Header(Struct):
    version: int


class _First(Struct):
    verdicts: dict[str, Literal["confirmed", "rejected"] | None]


class _Later(Struct):
    edits: list[Edit]
    flight: str | None = None


def parse_edits(content: bytes, source: object) -> Saved:
    """`source` names the content in errors."""
    try:
        text = content.decode("utf-8-sig")
        version = msgspec.json.decode(text, type=_Header).version
        if version > VERSION:
            raise InsulatorError(f"{source}: written by a newer version of Insulator")
        if version == 1:
            return Saved([], msgspec.json.decode(text, type=_First).verdicts)
        saved = msgspec.json.decode(text, type=_Later)
        return Saved(saved.edits, {}, saved.flight)
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise InsulatorError(f'{source}: not a file from the report\'s "Save verdicts" button ({error})') from error


def read_edits(path: Path) -> Saved:
    if path.stat().st_size > MAX_BYTES:
        raise InsulatorError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB for a file of verdicts")
    return parse_edits(path.read_bytes(), path)


def _check(box: Corners) -> None:
    if box[2] < box[0] or box[3] < box[1] or max(map(abs, box)) > 1e6:
        raise ValueError("a box must be x1, y1, x2, y2 in pixels")
