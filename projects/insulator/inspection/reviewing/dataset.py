"""Reviewed photos as a YOLO dataset. Its labels are the strings and the defects that were not rejected."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.core.labels import yolo_text, yolo_yaml
from insulator.core.photo import is_photo
from insulator.inspection.flight import Flight
from insulator.inspection.originals import is_original, originals
from insulator.inspection.records import Shot
from insulator.inspection.reports.labels import classes_of, labelled, unique_stems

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
