"""All that is done to one photo or frame, on a worker thread: decoding, detection and the report's pictures."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.inference.boxes import UNEXAMINED
from insulator.inference.detector import Detector
from insulator.inspection.budget import Budget
from insulator.inspection.capture import read_capture
from insulator.inspection.pictures import write_pictures
from insulator.inspection.records import Box, Capture, Corners, Shot
from insulator.inspection.sources import UNSUPPORTED_SUFFIXES
from insulator.inspection.video import Frame

_DECODED_BYTES = 300_000_000  # two JPEGs of 24 megapixels, or four of 12


@dataclass(frozen=True)
class Examiner:
    detector: Detector
    thresholds: dict[str, float]  # for each of the detector's classes, in their order
    pictures: Path | None  # the report's folder, if it is to have a page
    memory: Budget = field(default_factory=lambda: Budget(_DECODED_BYTES))

    def photo(self, name: str, path: Path) -> Shot:
        if path.suffix.lower() in UNSUPPORTED_SUFFIXES:
            return Shot(name, problem=f"{path.suffix[1:].upper()} files are not supported: convert it to JPEG")
        if not os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises without permission)
            return Shot(name, problem="cannot be opened: no permission, a broken link, or not a regular file")
        shot = Shot(name, capture=read_capture(path))
        try:
            photo = Photo(path)
            with self.memory.share(photo.peak_bytes):
                return self._look(shot, photo)
        except UnreadablePhotoError as error:
            return replace(shot, problem=error.cause)

    def frame(self, name: str, frame: Frame, capture: Capture) -> Shot:
        return self._look(Shot(name, frame.index, frame.seconds, capture=capture), Photo(frame.pixels))

    def _look(self, shot: Shot, photo: Photo) -> Shot:
        classes, least = list(self.thresholds), np.array(list(self.thresholds.values()), np.float32)
        (found,) = self.detector([photo], float(least.min()))
        found = found[found.scores >= least[found.labels]]
        boxes = tuple(
            Box(classes[label], round(score, 6), _rounded(*corners), unexamined=UNEXAMINED[why])
            for label, score, corners, why in zip(
                *(column.tolist() for column in (found.labels, found.scores, found.boxes, found.unexamined)),
                strict=True,
            )
        )
        shot = replace(shot, width=photo.width, height=photo.height, boxes=boxes)
        if self.pictures:
            write_pictures(self.pictures, shot, photo, self.detector.spec.string_class)
        return shot


def _rounded(x1: float, y1: float, x2: float, y2: float) -> Corners:
    return round(x1, 2), round(y1, 2), round(x2, 2), round(y2, 2)
