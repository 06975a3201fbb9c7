"""The boxes as pre-labels, for a person to correct in an annotation tool."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator.core.labels import coco_document, yolo_text, yolo_yaml
from insulator.inspection.flight import Flight
from insulator.inspection.records import Shot
from insulator.inspection.reports.documents import write_json


class _Labelled(NamedTuple):
    width: int
    height: int
    boxes: np.ndarray
    labels: np.ndarray


def classes_of(flight: Flight) -> list[str]:
    """The model's, and then any that only a reviewer or an earlier model has named."""
    reviewed = {box.label for shot in flight.recorded for box in shot.boxes if box.review or box.defect}
    return list(dict.fromkeys([*flight.settings.thresholds, *sorted(reviewed)]))


def labelled(shot: Shot, classes: Sequence[str]) -> _Labelled:
    boxes = np.array([box.corners for box in shot.standing]).reshape(-1, 4)
    labels = np.array([classes.index(box.label) for box in shot.standing], np.int64)
    return _Labelled(shot.width, shot.height, boxes, labels)


def _photos(flight: Flight) -> list[Shot]:
    """Video frames are left out: there is no file for a tool to open."""
    return [shot for shot in flight.shots if shot.frame is None]


def write_coco(flight: Flight, path: Path) -> None:
    classes = classes_of(flight)
    document = coco_document({shot.name: labelled(shot, classes) for shot in _photos(flight)}, classes)
    write_json({key: iter(part) if isinstance(part, list) else part for key, part in document.items()}, path)


def write_yolo(flight: Flight, folder: Path) -> None:
    """`labels/train/` mirrors the folders of the photos. CVAT wants them listed, and a `data.yaml`."""
    folder.mkdir()
    classes, shots = classes_of(flight), _photos(flight)
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in classes), encoding="utf-8")
    (folder / "data.yaml").write_text(yolo_yaml(classes, ["train"], "{}.txt"), encoding="utf-8")
    listed = []
    for shot, stem in zip(shots, unique_stems(shot.name for shot in shots), strict=True):
        path = folder / "labels" / "train" / f"{stem}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yolo_text(labelled(shot, classes)), encoding="utf-8")
        listed.append(f"images/train/{stem}{Path(shot.name).suffix}\n")
    (folder / "train.txt").write_text("".join(listed), encoding="utf-8")


def unique_stems(names: Iterable[str]) -> Iterator[str]:
    """YOLO names a label after its photo without the extension, so `a.jpg` and `a.png` would share one."""
    taken = set()
    for name in names:
        stem = base = posixpath.splitext(name)[0]
        copy = 1
        while stem.lower() in taken:
            copy += 1
            stem = f"{base}-{copy}"
        taken.add(stem.lower())
        yield stem
