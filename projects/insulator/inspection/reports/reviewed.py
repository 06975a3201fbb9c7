"""Reviewed photos as a YOLO dataset. Its labels are the strings and the defects that were not rejected."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.core.labels import yolo_text, yolo_yaml
from insulator.core.photo import Photo, UnreadablePhotoError, is_photo
from insulator.inspection.flight import Flight
from insulator.inspection.media import REVIEWED, Position, digest_of, identity_of
from insulator.inspection.records import Shot
from insulator.inspection.reports.prelabels import classes_of, labelled, unique_stems
from insulator.inspection.store import is_original, originals, path_of
from insulator.inspection.towers import metres
from insulator.review import PICTURES
from insulator.review.lessons import Lesson

_LAST_COPIES = f"{PICTURES}/originals"
_SAME_TOWER = 30.0  # metres between two flights' positions for it
_LONGEST_NAME = 80  # characters, of three bytes at most in most scripts, where file systems allow 255 bytes


def reviewed_shots(flight: Flight, *, sound: bool = False) -> list[Shot]:
    """Those whose every defect has a verdict: an unjudged box can be taught neither as a defect nor as background.

    With `sound`, photos that never had a finding count too, once someone has checked them.
    """
    with_findings = {finding.shot.key for finding in flight.sightings}
    return [
        shot
        for shot in flight.recorded
        if not (shot.copy_of or shot.flight)
        and (shot.key in with_findings or (sound and shot.checked_by))
        and all(box.is_judged for box in shot.boxes if flight.settings.is_defect(box.label))
    ]


def write_dataset(flight: Flight, folder: Path) -> None:
    """`folder` is to replace the report's dataset."""
    _save_last_copies(flight)
    classes, shots = classes_of(flight), reviewed_shots(flight)
    _write_split(flight, dict(zip(_stems(shots), shots, strict=True)), classes, folder)
    (folder / "data.yaml").write_text(yolo_yaml(classes, ["train"]), encoding="utf-8")


def _stems(shots: Iterable[Shot]) -> Iterator[str]:
    return unique_stems(shot.name.replace("/", "_")[-_LONGEST_NAME:].lstrip(".") for shot in shots)


def _save_last_copies(flight: Flight) -> None:
    """A photo in the dataset whose original is gone may be the last copy, so it gets a place that is never cleared."""
    by_key = {key: shot for shot in flight.recorded for key in shot.keys}
    frames = {next(_stems([shot])): shot for shot in flight.recorded if shot.frame is not None and not shot.flight}
    for path in (flight.folder / REVIEWED).glob("images/train/*"):
        shot = next((by_key[key] for key in _keys_of(path) if key in by_key), None) or frames.get(path.stem)
        if not (shot and is_original(path_of(shot), shot)):
            (folder := flight.folder / _LAST_COPIES / _keys_of(path)[0]).mkdir(parents=True, exist_ok=True)
            with path.open("rb") as original, replacing(folder / path.name) as copy:
                shutil.copyfileobj(original, copy)


def _keys_of(path: Path) -> tuple[str, ...]:
    by_bytes = digest_of(path, is_video=False)
    try:
        return by_bytes, identity_of(path)
    except UnreadablePhotoError:
        return (by_bytes,)


def _write_split(flight: Flight, shots: Mapping[str, Shot], classes: Sequence[str], folder: Path) -> None:
    """`shots` go by the stems of their new names."""
    images, labels, file_of = folder / "images" / "train", folder / "labels" / "train", _files(flight)
    images.mkdir(parents=True, exist_ok=True)
    labels.mkdir(parents=True, exist_ok=True)
    frames = {shot.key: images / f"{stem}.jpg" for stem, shot in shots.items() if shot.frame is not None}
    for shot, photo in originals(shot for shot in shots.values() if shot.key in frames):
        Image.fromarray(photo.pixels()).save(frames.pop(shot.key), quality=95)
    for stem, shot in shots.items():
        if shot.frame is None or shot.key in frames:
            if not (source := file_of(shot)):
                if shot.kept:
                    continue
                raise _gone(shot, "the verdicts are stored but no dataset was written")
            shutil.copyfile(source, images / f"{stem}{source.suffix if is_photo(source) else '.jpg'}")
        (labels / f"{stem}.txt").write_text(yolo_text(labelled(shot, classes)), encoding="utf-8")


def _files(flight: Flight) -> Callable[[Shot], Path | None]:
    """A photo that has left its place, and a frame, is taken from the report's copies."""

    @cache
    def copies() -> dict[str, Path]:
        paths = [*flight.folder.glob(f"{_LAST_COPIES}/*/[!.]*"), *flight.folder.glob(f"{REVIEWED}/images/train/*")]
        return {key: path for path in paths for key in (*_keys_of(path), path.stem)}

    def file_of(shot: Shot) -> Path | None:
        if shot.frame is None and is_original(path_of(shot), shot):
            return path_of(shot)
        # A frame, and a photo of format 1 or 2, is known only by its name.
        return copies().get(shot.key if shot.frame is None and shot.digest else next(_stems([shot])))

    return file_of


def _gone(shot: Shot, so: str) -> InsulatorError:
    return InsulatorError(
        f"{path_of(shot)} is gone or is another file now, so {so}. Put the photos back, or run `insulator inspect` on "
        "their new place with the same --out"
    )


def _teachable(flight: Flight) -> list[Shot]:
    return [shot for shot in reviewed_shots(flight, sound=True) if not shot.kept]


def lessons_of(flights: Sequence[Flight], classes: Sequence[str]) -> tuple[list[Lesson], list[str]]:
    """A photo that is in several flights counts once. Also returns the kinds of defect that are not in `classes`."""
    same: dict[Position, Position] = {}
    lessons, unknown = {}, set[str]()
    for flight in flights:
        for shot in _teachable(flight):
            if (tower := flight.tower_of(shot)) and (at := tower.position) not in same:
                same[at] = next((other for other in same.values() if metres(other, at) <= _SAME_TOWER), at)
            defects = [box for box in shot.standing if flight.settings.is_defect(box.label)]
            unknown |= {box.label for box in defects} - {*classes}
            known = [box for box in defects if box.label in classes]
            boxes, labels = np.reshape([box.corners for box in known], (-1, 4)), tuple(box.label for box in known)
            reviewed = [box for box in shot.boxes if box.review]
            corrected = any(box.verdict == "rejected" or box.origin.score is None for box in reviewed)
            worth = 2 if corrected else bool(reviewed)
            lessons[shot.key] = Lesson(shot.key, tower and same[tower.position], boxes, labels, worth)
    return list(lessons.values()), sorted(unknown)


def photos_of(flights: Sequence[Flight], keys: set[str]) -> Iterator[tuple[str, Photo]]:
    """The photos of the lessons that have these keys."""
    for flight in reversed(flights):
        own, file_of = {shot.key: shot for shot in _teachable(flight) if shot.key in keys}, _files(flight)
        keys = keys - own.keys()
        for shot, photo in originals([*own.values()]):
            yield own.pop(shot.key).key, photo
        for key, shot in own.items():
            if not (file := file_of(shot)):
                raise _gone(shot, "nothing was learned")
            yield key, Photo(file)
