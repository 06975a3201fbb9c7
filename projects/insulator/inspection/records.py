"""What an inspection knows: photos, the findings in them, the defects that those show, and towers."""

import base64
import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from insulator.core.wording import count, short_hash, tally
from insulator.inference.boxes import NO_SECOND_LOOK, UNEXAMINED, Corners, Place, area, intersection
from insulator.inference.roles import Roles
from insulator.inspection.media import Capture, Position
from insulator.inspection.towers import Tower
from insulator.review import Edit, Opinion, Origin, Priority, Verdict

type State = Literal["suspected", "confirmed", "disputed", "rejected", "repaired"]
type Status = Literal["defects", "not inspected", "partly inspected", "no findings"]
type Change = Literal["new", "still defective", "not seen again", "not rechecked", "clear"]

CLOSED = ("rejected", "repaired")

_ON_STRING = 0.5  # the share of a defect's box that must lie inside its string's
_ABREAST = 1.5  # in discs' radii: defects that are further apart across a string lie on two strings


class Review(NamedTuple):
    """The edits of one box, and what they come to."""

    origin: Origin  # the box before them
    recorded: bool  # a model made it in one of this report's runs; any other box exists only in the log
    opinion: Opinion
    edits: tuple[Edit, ...]


class Box(NamedTuple):
    label: str
    score: float  # 1 for a box that a person drew
    corners: Corners  # x1, y1, x2, y2 in pixels of the upright photo
    track: int | None = None  # in a video, the boxes of one defect share this
    unexamined: str | None = None  # for a string, why finding no defect on it means nothing
    place: Place | None = None  # for a defect, where on its string it lies
    group: str | None = None  # the boxes of one finding share this, in a video's frames or in one shot's files
    defect: str | None = None  # the id of the defect that it was entered under; a reviewer may have moved it since
    lapsed: bool = False  # an earlier run made it, and the last one did not
    formerly: tuple[Origin, ...] = ()  # how earlier runs boxed it
    review: Review | None = None
    features: bytes = b""  # the examiner's, as float16. Reports before format 5 have none

    @property
    def opinion(self) -> Opinion:
        return self.review.opinion if self.review else _NO_OPINION

    @property
    def verdict(self) -> Verdict | None:
        return self.opinion.verdict

    @property
    def is_judged(self) -> bool:
        """Whether it has a verdict that nobody disputes, and so can be learned from."""
        return self.verdict not in (None, "disputed")

    @property
    def origin(self) -> Origin:
        return self.review.origin if self.review else Origin(self.label, self.corners, self.score)

    @property
    def spoken_for(self) -> bool:
        """Whether anyone's word keeps it among its photo's boxes, even if the model does not make it."""
        return self.verdict != "rejected" and (self.opinion != _NO_OPINION or self.corners != self.origin.box)

    @property
    def dormant(self) -> bool:
        """Whether it is only its defect's history."""
        return self.lapsed and not self.spoken_for

    def unreviewed(self) -> Box:
        return self._replace(label=self.origin.label, corners=self.origin.box, review=None)


_NO_OPINION = Opinion()


@dataclass(frozen=True, slots=True)
class Shot:
    """A photo, a sampled video frame, or a file that was not examined."""

    file: str  # relative to the inspected folder, so unique among the shots of one run
    frame: int | None = None
    seconds: float | None = None  # into the video
    width: int = 0
    height: int = 0
    capture: Capture = Capture()  # noqa: RUF009
    boxes: tuple[Box, ...] = ()  # the model's, the most confident first, then the lapsed, then those that people added
    problem: str | None = None  # why it was not examined
    aside: bool = False  # that was on purpose, as for a thermal photo
    digest: str = ""  # of a photo's pixels or a video's file. Format 3 took any file's bytes, and 1 and 2 have none
    aliases: tuple[str, ...] = ()  # the keys that earlier formats gave it
    path: bytes = b""  # where its file was when it was last examined
    file_size: int = 0
    copy_of: str | None = None  # another file with the same pixels
    twin_of: str | None = None  # the file that another lens wrote for the same shot
    tower: str | None = None
    rival: str | None = None  # another tower that it may show instead
    stray: bool = False  # the rangefinder hit something else, so the drone's position was used
    kept: bool = False  # it was not in the last run, and stays for the sake of the defects in it
    flight: str | None = None  # the name of the earlier flight that it is from
    checks: tuple[Edit, ...] = ()  # the edits that say whether a person has looked it over
    checked_by: tuple[str, ...] = ()
    strings_counted: int = 0  # how many different strings a reviewer says that its tower's photos show

    @property
    def name(self) -> str:
        return self.file if self.frame is None else f"{self.file}.frame{self.frame:06}.jpg"

    @property
    def key(self) -> str:
        """What edits and pictures know it by. It depends on its content, and not on its path."""
        return self._framed(self.digest) if self.digest else self._guessed_key(self.capture.time)

    @property
    def keys(self) -> set[str]:
        """All that an edit may know it by."""
        return {self.key, *self.aliases, self._guessed_key(self.capture.time), self._guessed_key(None)}

    def _guessed_key(self, time: str | None) -> str:
        """The most that an inspection with no digests knew of a file's content."""
        return self._framed(short_hash(self.file_size, self.width, self.height, time or self.file.rpartition("/")[2]))

    def _framed(self, key: str) -> str:
        return key if self.frame is None else f"{key}-{self.frame}"

    @property
    def standing(self) -> list[Box]:
        return [box for box in self.boxes if box.verdict != "rejected" and not box.dormant]

    def string_of(self, defect: Box, string_class: str) -> int | None:
        """The index of the most confident of the strings that cover the defect best."""
        strings = [at for at, box in enumerate(self.boxes) if box.label == string_class and box.verdict != "rejected"]
        if not strings:
            return None
        corners = np.array([defect.corners])
        common = intersection(corners, np.array([self.boxes[at].corners for at in strings]))[0]
        tenths = np.floor(10 * common / max(area(corners)[0], 1e-9) + 0.5)
        return strings[tenths.argmax()] if tenths.max() >= 10 * _ON_STRING else None

    def row_of(self, defect: Box) -> int | None:
        """The index of the first box on the same row of discs. One string's box may hold several rows side by side."""
        if not (place := defect.place):
            return None
        start, end = complex(*place.ends[:2]), complex(*place.ends[2:])
        length = abs(end - start)

        def along(box: Box) -> complex:
            x1, y1, x2, y2 = box.origin.box
            return (complex(x1 + x2, y1 + y2) / 2 - start) / ((end - start) / length if length else 1)

        def is_in_row(box: Box) -> bool:
            at, reach = along(box), _ABREAST * place.radius
            return abs(at.imag - along(defect).imag) < reach and -2 * reach < at.real < length + 2 * reach

        return next(at for at, box in enumerate(self.boxes) if box == defect or (box.place and is_in_row(box)))


def defect_id(photo: str, origin: Origin) -> str:
    """Named after its first sighting, in letters and digits that can be read out over a radio."""
    digest = bytes.fromhex(short_hash(photo, origin.label, tuple(map(float, origin.box))))
    return "D-" + base64.b32encode(digest[:5]).decode().translate(str.maketrans("IO", "89"))


class Coverage(NamedTuple):
    """How far a shot's strings were examined."""

    examined: int = 0
    unexamined: tuple[str, ...] = ()  # the reason for each of the others
    largest_examined: bool = False

    @classmethod
    def of(cls, shot: Shot, string_class: str) -> Coverage:
        """A string that a person drew or confirmed was examined, by that person."""
        strings = [box for box in shot.standing if box.label == string_class]
        strings.sort(key=lambda box: -math.dist(box.corners[:2], box.corners[2:]))
        reasons = [None if box.verdict == "confirmed" else box.unexamined for box in strings]
        return cls(reasons.count(None), tuple(filter(None, reasons)), reasons[:1] == [None])

    @property
    def has_string(self) -> bool:
        return bool(self.examined or self.unexamined)

    @property
    def clears(self) -> bool:
        """The largest string is what the photo is of. Other towers' strings, too small to judge, do not spoil it."""
        return self.largest_examined and UNEXAMINED[NO_SECOND_LOOK] not in self.unexamined

    @property
    def reason(self) -> str | None:
        """What was not examined, and why."""
        return (tally(self.unexamined, "string", "not examined") or None) if self.has_string else "no string found"


@dataclass(frozen=True, slots=True)
class Finding:
    """One sighting of a defect: a box in a photo.

    A video's track, or one shot's files, make one finding, whose `shot` is the reviewed or else the most confident.
    """

    id: str
    shot: Shot
    box: Box
    string: int | None  # the index in `shot.boxes` of the string that it lies on
    sightings: int  # the number of frames or files that show it
    tower: Tower | None
    defect: str  # the id of the defect that it shows

    @property
    def verdict(self) -> Verdict | None:
        return self.box.verdict

    @property
    def priority(self) -> Priority | None:
        return self.box.opinion.priority

    @property
    def note(self) -> str:
        return self.box.opinion.note

    @property
    def reviewed_by(self) -> tuple[str, ...]:
        return self.box.opinion.by

    @property
    def is_current(self) -> bool:
        """Whether the last run made it, or a person has marked it in one of that run's photos."""
        return not (self.shot.kept or self.box.dormant)


class Location(NamedTuple):
    """Where a defect is, as far as its sightings tell."""

    spot: tuple[Any, ...] = ()  # a `rays.Spot`, where their rays meet
    side: str | None = None  # of the tower, such as "north-east"
    disc: int | None = None  # counted from 1 at the tower's end of the string
    discs: int | None = None  # the missing ones too

    @property
    def position(self) -> Position | None:
        return Position(*self.spot[:2]) if self.spot else None

    @property
    def height(self) -> float | None:
        """In metres above the drone's take-off point."""
        return self.spot[2] if self.spot else None


class Look(NamedTuple):
    """The part of one of this flight's photos in which an earlier flight's defect should lie."""

    photo: str  # a `Shot.key`
    region: Corners


@dataclass(frozen=True, slots=True)
class Defect:
    """One damaged thing on one tower."""

    id: str
    tower: Tower | None
    label: str
    state: State
    by: tuple[str, ...]  # who gave it that state
    sightings: tuple[Finding, ...]  # the clearest of the latest first, and those that were rejected on their own last
    views: int  # the number of sightings that count
    score: float  # the highest of theirs
    location: Location
    kind: Literal["missing", "chipped"] | None  # of a broken disc, where the model or a reviewer can tell
    lost: int  # discs that are gone here. A broken one of unknown kind counts as one
    lost_in_string: int  # and in its whole string, by all its open defects together
    urgency: Priority  # a reviewer's `priority`, or else by the table
    priority: Priority | None
    note: str
    change: Literal["new", "seen again", "not seen again"] | None  # None with nothing to compare it with
    after: str | None = None  # a repaired defect at the same place
    looks: tuple[Look, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.state not in CLOSED

    @property
    def is_current(self) -> bool:
        """Whether it has a sighting in the last run's photos."""
        return any(each.is_current for each in self.sightings[: self.views])

    @property
    def disc(self) -> int | None:
        return self.location.disc

    @property
    def discs(self) -> int | None:
        return self.location.discs

    @property
    def how_urgent(self) -> str:
        """As in "high urgency"."""
        return "urgent" if self.urgency == "urgent" else f"{self.urgency} urgency"

    @property
    def where(self) -> str:
        """As in "disc 7 of 13 from the tower's end, north-east side, 21 m above take-off"."""
        at = self.location
        parts = (
            f"disc {at.disc} of {at.discs} from the tower's end"
            if at.disc
            else at.discs and f"in a string of {at.discs}",
            at.side and f"{at.side} side",
            at.height is not None and f"{abs(at.height):.0f} m {'below' if at.height < -0.5 else 'above'} take-off",
        )
        return ", ".join(part for part in parts if isinstance(part, str))


class Before(NamedTuple):
    """A tower in the previous flight."""

    had_defects: bool = False
    inspected: bool = False


@dataclass(frozen=True, slots=True)
class TowerResult:
    tower: Tower
    defects: list[Defect]  # the open ones, the worst first, whichever flight saw them
    photos: int  # all that this flight took of it, video frames included; one shot's files and copies count once
    with_string: int  # those in which a string was found
    inspected: int  # those whose strings were examined
    strings_seen: int  # at least so many different strings were examined
    coverage: Coverage  # of all its photos together
    skipped: tuple[str, ...] = ()  # the cause for each of its files that was not examined
    unreadable: int = 0  # those of them that were not set aside on purpose
    doubts: tuple[str, ...] = ()  # for each photo that may show another tower, that tower
    contested: bool = False  # one of those photos has a finding, which is listed under the other tower
    checked_by: tuple[str, ...] = ()  # empty until someone has looked over every one of its photos
    before: Before = Before()  # noqa: RUF009
    closed_since: bool = False  # a person has closed a defect that it had in an earlier flight

    @property
    def findings(self) -> list[Finding]:
        """This flight's sightings of its open defects."""
        sightings = (each for defect in self.defects for each in defect.sightings[: defect.views])
        return [each for each in sightings if each.is_current]

    @property
    def status(self) -> Status:
        return "defects" if self.defects else self.evidence

    @property
    def evidence(self) -> Status:
        """What its status would be with no open defect."""
        if not self.inspected or self.contested:
            return "not inspected"
        return "partly inspected" if self.strings_seen < (self.tower.strings or 0) else "no findings"

    @property
    def change(self) -> Change | None:
        if not self.before.had_defects:
            return "new" if any(defect.change == "new" for defect in self.defects) else None
        if any(defect.change != "not seen again" for defect in self.defects):
            return "still defective"
        if self.closed_since and not self.defects:
            return "clear"
        return "not seen again" if self.inspected else "not rechecked"

    @property
    def seen(self) -> str:
        """How much of it this flight saw."""
        listed = self.tower.strings
        if listed and self.strings_seen <= listed:
            return f"{self.strings_seen} of {count(listed, 'string')} in {count(self.inspected, 'photo')}"
        return f"at least {count(self.strings_seen, 'string')} in {count(self.inspected, 'photo')}"

    @property
    def reason(self) -> str | None:
        """Why it counts as not inspected, or else what is missing from the evidence."""
        examined = self.photos > self.unreadable
        missing = "no string found in its photos" if examined else "no photo examined" if self.skipped else "no photo"
        partly = self.evidence == "partly inspected"
        short = f"only {self.strings_seen} of its {self.tower.strings} strings seen" if partly else None
        parts = short, self.coverage.reason if self.with_string else missing, self.left_out
        return "; ".join(filter(None, parts)) or None

    @property
    def left_out(self) -> str | None:
        doubtful = tally(self.doubts, "photo", "that may show this tower or another")
        return "; ".join(filter(None, [tally(self.skipped, "file", "skipped"), doubtful])) or None


class Step(NamedTuple):
    """A row of the urgency table. It applies to a string that has lost so many discs, or such a share of them."""

    urgency: Priority
    discs_lost: int | None
    percent_lost: float | None


# Ours, and no standard's.
URGENCY = (Step("urgent", 3, 30), Step("high", 2, 15), Step("normal", 0, None))


class ListFile(NamedTuple):
    """How a tower list was read."""

    path: bytes
    id_columns: tuple[str, ...]
    crs: str | None
    position_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Settings:
    """How a flight was inspected."""

    model: str
    preset: str
    runtime: str
    thresholds: dict[str, float]  # for each of the model's classes, in their order
    string_class: str
    grades: dict[str, int]  # by defect class, the worst first and the highest
    formats: list[str]
    tower_distance: float
    frame_interval: float
    neither: list[str] = field(default_factory=list)  # the classes that are no string and no defect
    urgency: tuple[Step, ...] = URGENCY
    tower_list: ListFile | None = None
    previous: tuple[bytes, str] | None = None  # the earlier flight's folder, and its id
    notes: list[str] = field(default_factory=list)

    def is_defect(self, label: str) -> bool:
        """So is a class that only a reviewer, or an earlier model, has named."""
        return label != self.string_class and label not in self.neither

    def shows_defect(self, box: Box) -> bool:
        """To give any box a priority is to say that something is wrong there."""
        return self.is_defect(box.label) or box.opinion.priority is not None

    @property
    def losing(self) -> list[str]:
        """The classes that stand for a lost disc, where neither the model nor a reviewer says how many are gone."""
        grades = Roles.of([*self.thresholds, "broken"], self.string_class).defects
        return [label for label in self.thresholds if grades.get(label) == grades["broken"]]


@dataclass(frozen=True)
class Record:
    """All that the last finished run knew. With the log of edits, it makes every report."""

    id: str  # of the flight, for as long as its folder is inspected again
    settings: Settings
    shots: list[Shot]  # as the model saw them, with no edit applied
    towers: list[Tower]  # those of the list, in its order, or the sites; then those that only an earlier flight knew
    listed: int = 0  # how many are from the list
    highest_site: int = 0  # no number up to this is given to another site
    strings: dict[str, int] = field(default_factory=dict)  # for a tower that lists them, how many surely show
    before: dict[str, Before] | None = None  # by tower; None with no previous flight
    inherited: frozenset[str] = frozenset()  # the defects that an earlier flight saw
    provisional: frozenset[str] = frozenset()  # findings of an earlier format that could not be grouped yet
    locations: dict[str, Location] = field(default_factory=dict)  # as `Locator` keys them
    looks: dict[str, tuple[Look, ...]] = field(default_factory=dict)  # by defect
    after: dict[str, str] = field(default_factory=dict)  # for a defect, the repaired one at its place
    run: int = 1  # it rises with each that finishes
