"""Reviewed photos as a YOLO dataset. Its labels are the strings and the defects that were not rejected."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.core.labels import yolo_text, yolo_yaml
from insulator.core.photo import is_photo
from insulator.inspection.flight import Flight
from insulator.inspection.media import REVIEWED, Position
from insulator.inspection.records import Shot
from insulator.inspection.reports.prelabels import classes_of, labelled, unique_stems
from insulator.inspection.store import is_original, originals
from insulator.inspection.towers import metres
from insulator.review.lessons import Lesson, Lessons

_SAME_TOWER = 30.0  # metres between two flights' positions for it
_LONGEST_NAME = 80  # characters, of three bytes at most in most scripts, where file systems allow 255 bytes


def reviewed_shots(flight: Flight, *, sound: bool = False) -> list[Shot]:
    """Those whose every defect has a verdict: an unjudged box can be taught neither as a defect nor as background.

    With `sound`, photos that never had a finding count too, once someone has checked them.
    """
    with_findings = {finding.shot.name for finding in flight.findings}
    return [
        shot
        for shot in flight.distinct
        if (shot.name in with_findings or (sound and shot.checked_by))
        and all(box.verdict in ("confirmed", "rejected") for box in shot.boxes if flight.settings.is_defect(box.label))
    ]


def write_dataset(flight: Flight, shots: Sequence[Shot], folder: Path, earlier: Path) -> None:
    """A photo that has left its place is taken from the `earlier` dataset, if it is there."""
    classes = classes_of(flight)
    names = (shot.name.replace("/", "_")[-_LONGEST_NAME:].lstrip(".") for shot in shots)
    write_split(flight, dict(zip(unique_stems(names), shots, strict=True)), classes, folder, "train", earlier)
    (folder / "data.yaml").write_text(yolo_yaml(classes, ["train"]), encoding="utf-8")


def write_split(
    flight: Flight, shots: Mapping[str, Shot], classes: Sequence[str], folder: Path, split: str, earlier: Path
) -> None:
    """`shots` go by the stems of their new names."""
    images, labels = folder / "images" / split, folder / "labels" / split
    images.mkdir(parents=True, exist_ok=True)
    labels.mkdir(parents=True, exist_ok=True)
    spares = {path.stat().st_size: path for path in earlier.glob("images/train/*")}
    frames = {shot.name: images / f"{stem}.jpg" for stem, shot in shots.items() if shot.frame is not None}
    for shot, photo in originals((shot for shot in shots.values() if shot.name in frames), flight.paths):
        Image.fromarray(photo.pixels()).save(frames.pop(shot.name), quality=95)
    for stem, shot in shots.items():
        (labels / f"{stem}.txt").write_text(yolo_text(labelled(shot, classes)), encoding="utf-8")
        if shot.frame is not None and shot.name not in frames:
            continue
        places = (flight.path_of(shot), spares.get(shot.file_size)) if shot.frame is None else ()
        if not (source := next((path for path in places if path and is_original(path, shot)), None)):
            raise InsulatorError(
                f"{flight.path_of(shot)} is gone or is another file now, so the verdicts are stored but no dataset was "
                "written. Put the photos back, or run `insulator inspect` on their new place with the same --out"
            )
        shutil.copyfile(source, images / f"{stem}{source.suffix if is_photo(source) else '.jpg'}")


def lessons_of(flights: Sequence[Flight]) -> list[Lesson]:
    """A photo that is in several flights counts once."""
    same: dict[Position, Position] = {}
    lessons = {}
    for flight in flights:
        for shot in reviewed_shots(flight, sound=True):
            if (tower := flight.tower_of(shot)) and (at := tower.position) not in same:
                same[at] = next((other for other in same.values() if metres(other, at) <= _SAME_TOWER), at)
            defects = [box.corners for box in shot.standing if flight.settings.is_defect(box.label)]
            reviewed = [box for box in shot.boxes if box.review]
            corrected = any(box.verdict == "rejected" or box.origin.score is None for box in reviewed)
            worth = 2 if corrected else bool(reviewed)
            lessons[shot.key] = Lesson(shot.key, tower and same[tower.position], np.reshape(defects, (-1, 4)), worth)
    return list(lessons.values())


def write_lessons(flights: Sequence[Flight], lessons: Lessons, known: Sequence[str], folder: Path) -> None:
    """The model's `known` classes all stay in the dataset, so that it keeps those that no review has."""
    classes = list(dict.fromkeys([*known, *(name for flight in flights for name in classes_of(flight))]))
    for split, each in lessons.splits.items():
        wanted = {lesson.key for lesson in each}
        for flight in reversed(flights):
            own = {shot.key: shot for shot in reviewed_shots(flight, sound=True) if shot.key in wanted}
            write_split(flight, own, classes, folder, split, flight.folder / REVIEWED)
            wanted -= own.keys()
    (folder / "data.yaml").write_text(yolo_yaml(classes, lessons.splits), encoding="utf-8")
