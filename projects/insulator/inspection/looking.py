"""All that is done to one photo or frame, on a worker thread: decoding, detection and the report's pictures."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2

from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.inference.boxes import Corners
from insulator.inference.detector import Detector, Finding
from insulator.inference.exported import thresholds_of
from insulator.inspection.media import (
    THERMAL,
    Capture,
    Frame,
    Source,
    digest_of,
    identity_of,
    read_capture,
    why_unusable,
)
from insulator.inspection.records import Box, Shot
from insulator.inspection.store import write_pictures

NOT_A_FILE = "cannot be opened: no permission, a broken link, or not a regular file"

VERSION = 1  # of what a result holds beyond the detector's boxes. Raise it to have stored results made again

_DECODED_BYTES = 300_000_000  # two JPEGs of 24 megapixels, or four of 12


class Budget:
    def __init__(self, total: int) -> None:
        self._total, self._used = total, 0
        self._changed = threading.Condition()

    @contextmanager
    def share(self, amount: int) -> Iterator[None]:
        """Wait until `amount` is free. One that exceeds the total goes ahead alone."""
        with self._changed:
            self._changed.wait_for(lambda: not self._used or self._used + amount <= self._total)
            self._used += amount
        try:
            yield
        finally:
            with self._changed:
                self._used -= amount
                self._changed.notify_all()


@dataclass(frozen=True)
class Looker:
    detector: Detector
    thresholds: dict[str, float]  # for each of the detector's classes, in their order
    pictures: Path | None  # the report's folder, if any photo is to have pictures
    every_photo: bool = True  # and not only those with a defect
    memory: Budget = field(default_factory=lambda: Budget(_DECODED_BYTES))

    def photo(self, name: str, source: Source) -> Shot:
        if source.kind == "aside":
            return Shot(name, problem=source.cause, aside=True)
        if not os.path.isfile(source.path):  # noqa: PTH113  (Path.is_file raises without permission)
            return Shot(name, problem=NOT_A_FILE)
        shot = Shot(name, capture=read_capture(source.path))
        if shot.capture.thermal or (shot.capture.thermal is None and source.has_thermal_name):
            return replace(shot, problem=THERMAL, aside=True)
        if source.cause:
            return replace(shot, problem=source.cause)
        try:
            photo = Photo(source.path)
            with self.memory.share(photo.peak_bytes):
                by_bytes = digest_of(source.path, is_video=False)  # as verdict files of format 2 know it
                return self._look(replace(shot, digest=identity_of(source.path), aliases=(by_bytes,)), photo)
        except UnreadablePhotoError as error:
            return replace(shot, problem=error.cause)
        except (MemoryError, RuntimeError, cv2.error) as error:  # OpenVINO and OpenCV tell only by their text
            if not (isinstance(error, MemoryError) or re.search("alloc|Insufficient memory", str(error))):
                raise
            return replace(shot, problem="too large for the memory that is free")

    def frame(self, name: str, frame: Frame, capture: Capture, digest: str) -> Shot:
        return self._look(Shot(name, frame.index, frame.seconds, capture=capture, digest=digest), Photo(frame.pixels))

    def _look(self, shot: Shot, photo: Photo) -> Shot:
        boxes = tuple(self._box(finding, photo) for finding in self.detector.findings(photo, self.thresholds))
        shot = replace(shot, width=photo.width, height=photo.height, boxes=boxes)
        if self.pictures and (self.every_photo or any(box.label != self.detector.spec.string_class for box in boxes)):
            write_pictures(self.pictures, shot, photo, self.detector.spec.string_class, photo.decoded_scale)
        return shot

    def _box(self, found: Finding, photo: Photo) -> Box:
        why, place, spec = found.unexamined, found.place, self.detector.spec
        if found.label == spec.string_class and not why:
            why = why_unusable(photo, found.box, found.score / thresholds_of(spec)[found.label])
        if place:
            place = replace(place, ends=_rounded(*place.ends), radius=round(float(place.radius), 2))
        score, corners = round(found.score, 6), _rounded(*found.box)
        return Box(found.label, score, corners, unexamined=why, place=place, features=found.features)


def _rounded(x1: float, y1: float, x2: float, y2: float) -> Corners:
    return round(float(x1), 2), round(float(y1), 2), round(float(x2), 2), round(float(y2), 2)
