"""The boxes as pre-labels, for a person to correct in an annotation tool."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator.core.labels import coco_document, yolo_text
from insulator.inspection.flight import Flight
from insulator.inspection.records import Shot
from insulator.inspection.reports.documents import write_json
from insulator.inspection.reports.rows import VerdictLookup


class _Labelled(NamedTuple):
    width: int
    height: int
    boxes: np.ndarray
    labels: np.ndarray


def _labelled(shot: Shot, flight: Flight, verdict_of: VerdictLookup) -> _Labelled:
    classes = list(flight.settings.thresholds)
    kept = [box for box in shot.boxes if verdict_of(shot, box) != "rejected"]
    boxes = np.array([box.corners for box in kept]).reshape(-1, 4)
    return _Labelled(shot.width, shot.height, boxes, np.array([classes.index(box.label) for box in kept], np.int64))


def _photos(flight: Flight) -> list[Shot]:
    """Video frames are left out: there is no file for a tool to open."""
    return [shot for shot in flight.shots if shot.frame is None]


def write_coco(flight: Flight, path: Path) -> None:
    verdict_of = VerdictLookup(flight)
    photos = {shot.name: _labelled(shot, flight, verdict_of) for shot in _photos(flight)}
    document = coco_document(photos, list(flight.settings.thresholds))
    write_json({key: iter(part) if isinstance(part, list) else part for key, part in document.items()}, path)


def write_yolo(flight: Flight, folder: Path) -> None:
    """`labels/` mirrors the folders of the photos."""
    folder.mkdir()
    (folder / "classes.txt").write_text("".join(f"{name}\n" for name in flight.settings.thresholds), encoding="utf-8")
    verdict_of, shots = VerdictLookup(flight), _photos(flight)
    for shot, stem in zip(shots, unique_stems(shot.name for shot in shots), strict=True):
        path = folder / "labels" / f"{stem}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_yolo_label(path, shot, flight, verdict_of)


def write_yolo_label(path: Path, shot: Shot, flight: Flight, verdict_of: VerdictLookup) -> None:
    path.write_text(yolo_text(_labelled(shot, flight, verdict_of)), encoding="utf-8")


def unique_stems(names: Iterable[str]) -> Iterator[str]:
    """YOLO names a label after its photo without the extension, so `a.jpg` and `a.png` would share one."""
    taken = set()
    for name in names:
        stem = base = name.rpartition(".")[0]
        copy = 1
        while stem.lower() in taken:
            copy += 1
            stem = f"{base}-{copy}"
        taken.add(stem.lower())
        yield stem
