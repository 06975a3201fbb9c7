"""What an inspection knows about photos, findings and towers."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from insulator.core.wording import short_hash, tally
from insulator.inference.boxes import NO_SECOND_LOOK, UNEXAMINED, Corners
from insulator.inspection.media import Capture
from insulator.inspection.towers import Tower
from insulator.review import Edit, Origin, Priority

Verdict = Literal["confirmed", "rejected", "disputed"]
Status = Literal["defects", "no findings", "not inspected"]


class Review(NamedTuple):
    """What the edits of one box come to."""

    origin: Origin  # the box before them
    found: bool  # the model made it in this run
    verdict: Verdict | None
    by: tuple[str, ...]  # who gave that verdict
    note: str
    priority: Priority | None
    edits: tuple[Edit, ...]


class Box(NamedTuple):
    label: str
    score: float  # 1 for a box that a person drew
    corners: Corners  # x1, y1, x2, y2 in pixels of the upright photo
    track: int | None = None  # in a video, the boxes of one defect share this
    unexamined: str | None = None  # for a string, why finding no defect on it means nothing
    group: str | None = None  # the boxes of one defect share this, in a video's frames or in one shot's files
    review: Review | None = None

    @property
    def verdict(self) -> Verdict | None:
        return self.review.verdict if self.review else None

    @property
    def origin(self) -> Origin:
        return self.review.origin if self.review else Origin(self.label, self.corners, self.score)


@dataclass(frozen=True, slots=True)
class Shot:
    """A photo, a sampled video frame, or a file that was not examined."""

    file: str  # relative to the inspected folder, so unique within a flight
    frame: int | None = None
    seconds: float | None = None  # into the video
    width: int = 0
    height: int = 0
    capture: Capture = Capture()  # noqa: RUF009
    boxes: tuple[Box, ...] = ()  # the model's, the most confident first, and then those that people added
    problem: str | None = None  # why it was not examined
    aside: bool = False  # that was on purpose, as for a thermal photo
    digest: str = ""  # of the file's content; inspections of format 1 and 2 have none
    file_size: int = 0
    copy_of: str | None = None  # an earlier file with the same content
    twin_of: str | None = None  # the file that another lens wrote for the same shot
    checks: tuple[Edit, ...] = ()  # the edits that say whether a person has looked it over
    checked_by: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.file if self.frame is None else f"{self.file}.frame{self.frame:06}.jpg"

    @property
    def key(self) -> str:
        """What edits and pictures know it by. It depends on its content, and not on its path."""
        return self._framed(self.digest) if self.digest else self.earlier_key(self.capture.time)

    def earlier_key(self, time: str | None) -> str:
        """The most that an inspection with no digests knew of a file's content."""
        return self._framed(short_hash(self.file_size, self.width, self.height, time or self.file.rpartition("/")[2]))

    def _framed(self, key: str) -> str:
        return key if self.frame is None else f"{key}-{self.frame}"

    @property
    def standing(self) -> list[Box]:
        return [box for box in self.boxes if box.verdict != "rejected"]


class Coverage(NamedTuple):
    """How far a shot's strings were examined."""

    examined: int
    unexamined: tuple[str, ...]  # the reason for each of the others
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
    """A defect. Of several shots that show it, `shot` is the one that was reviewed, or else the most confident."""

    id: str
    shot: Shot
    box: Box
    string: int | None  # the index in `shot.boxes` of the string that it lies on
    sightings: int  # the number of frames or files that show it
    tower: Tower | None

    @property
    def verdict(self) -> Verdict | None:
        return self.box.verdict

    @property
    def priority(self) -> Priority | None:
        return self.box.review.priority if self.box.review else None

    @property
    def note(self) -> str:
        return self.box.review.note if self.box.review else ""

    @property
    def reviewed_by(self) -> tuple[str, ...]:
        return self.box.review.by if self.box.review else ()


@dataclass(frozen=True, slots=True)
class TowerResult:
    tower: Tower
    findings: list[Finding]  # the worst first, without the rejected
    photos: int  # all that were taken of it, video frames included; one shot's files and copies count once
    with_string: int  # those in which a string was found
    inspected: int  # those whose strings were examined
    coverage: Coverage  # of all its photos together
    skipped: tuple[str, ...] = ()  # the cause for each of its files that was not examined
    unreadable: int = 0  # those of them that were not set aside on purpose
    doubts: tuple[str, ...] = ()  # for each photo that may show another tower, that tower
    contested: bool = False  # one of those photos has a finding, which is listed under the other tower
    checked_by: tuple[str, ...] = ()  # empty until someone has looked over every one of its photos
    had_defects: bool | None = None  # in the previous flight; None with no such flight

    @property
    def status(self) -> Status:
        if self.findings:
            return "defects"
        return "no findings" if self.inspected and not self.contested else "not inspected"

    @property
    def change(self) -> Literal["new", "still defective", "clear", "not rechecked"] | None:
        if self.had_defects:
            return "still defective" if self.findings else "clear" if self.status == "no findings" else "not rechecked"
        return "new" if self.findings and self.had_defects is not None else None

    @property
    def reason(self) -> str | None:
        """Why it counts as not inspected, or else what is missing from the evidence."""
        examined = self.photos > self.unreadable
        missing = "no string found in its photos" if examined else "no photo examined" if self.skipped else "no photo"
        return "; ".join(filter(None, [self.coverage.reason if self.with_string else missing, self.left_out])) or None

    @property
    def left_out(self) -> str | None:
        doubtful = tally(self.doubts, "photo", "that may show this tower or another")
        return "; ".join(filter(None, [tally(self.skipped, "file", "skipped"), doubtful])) or None
