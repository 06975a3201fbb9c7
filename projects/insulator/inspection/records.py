"""What an inspection knows about photos, findings and towers."""

import hashlib
import math
from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from insulator.inference.boxes import NO_SECOND_LOOK, UNEXAMINED

Verdict = Literal["confirmed", "rejected"]
Corners = tuple[float, float, float, float]


class Position(NamedTuple):
    """WGS 84, in degrees."""

    latitude: float
    longitude: float

    @classmethod
    def of_fix(cls, latitude: float | None, longitude: float | None) -> "Position | None":
        """A receiver that has no fix writes zeros, or nothing."""
        if latitude is None or longitude is None or latitude == longitude == 0:
            return None
        return cls(round(latitude, 8), round(longitude, 8)) if abs(latitude) <= 90 and abs(longitude) <= 180 else None


class Capture(NamedTuple):
    """What the drone recorded with a photo or a video frame."""

    time: str | None = None  # ISO 8601 by the camera's clock, with an offset only if the camera wrote one
    drone: Position | None = None
    target: Position | None = None  # where the laser rangefinder hit
    altitude: float | None = None  # of the drone, in metres
    height: float | None = None  # of the drone above its take-off point
    yaw: float | None = None  # of the gimbal, in degrees
    pitch: float | None = None
    roll: float | None = None

    @property
    def position(self) -> Position | None:
        return self.target or self.drone

    @property
    def position_of(self) -> Literal["target", "drone"] | None:
        return "target" if self.target else "drone" if self.drone else None


class Box(NamedTuple):
    label: str
    score: float
    corners: Corners  # x1, y1, x2, y2 in pixels of the upright photo
    track: int | None = None  # in a video, the boxes of one defect share this
    unexamined: str | None = None  # for a string, why finding no defect on it means nothing


@dataclass(frozen=True, slots=True)
class Shot:
    """A photo, a sampled video frame, or a file that could not be read."""

    file: str  # relative to the inspected folder, so unique within a flight
    frame: int | None = None
    seconds: float | None = None  # into the video
    width: int = 0
    height: int = 0
    capture: Capture = Capture()  # noqa: RUF009
    boxes: tuple[Box, ...] = ()  # strings and defects, the most confident first
    problem: str | None = None  # why it was skipped

    @property
    def name(self) -> str:
        return self.file if self.frame is None else f"{self.file}.frame{self.frame:06}.jpg"


class Coverage(NamedTuple):
    """How far a shot's strings were examined."""

    examined: int
    unexamined: tuple[str, ...]  # the reason for each of the others
    largest_examined: bool = False

    @classmethod
    def of(cls, shot: Shot, string_class: str) -> "Coverage":
        strings = [box for box in shot.boxes if box.label == string_class]
        strings.sort(key=lambda box: -math.dist(box.corners[:2], box.corners[2:]))
        reasons = [box.unexamined for box in strings]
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
        if not self.has_string:
            return "no string found"
        counts = sorted(Counter(self.unexamined).items())
        return "; ".join(f"{n:,} string{'s' * (n > 1)} not examined: {reason}" for reason, n in counts) or None


class Tower(NamedTuple):
    id: str
    position: Position


@dataclass(frozen=True, slots=True)
class Finding:
    """A defect. For a video, `shot` is the frame in which the model was the most confident."""

    id: str
    shot: Shot
    box: Box
    string: int | None  # the index in `shot.boxes` of the string that it lies on
    sightings: int  # the number of frames that show it
    tower: Tower | None
    verdict: Verdict | None


@dataclass(frozen=True, slots=True)
class TowerResult:
    tower: Tower
    findings: list[Finding]  # the worst first, without the rejected
    photos: int  # all that were taken near it, video frames included
    with_string: int  # those in which a string was found
    inspected: int  # those whose strings were examined
    coverage: Coverage  # of all its photos together

    @property
    def status(self) -> Literal["defects", "no findings", "not inspected"]:
        return "defects" if self.findings else "no findings" if self.inspected else "not inspected"

    @property
    def reason(self) -> str | None:
        """Why it counts as not inspected, or else which of its strings were not examined."""
        if self.with_string or self.findings:
            return self.coverage.reason if self.with_string else None
        return "no string found in its photos" if self.photos else "no photo"


def short_hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
