"""Run models on photos, and draw what they find."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image
from tqdm import tqdm

from insulator.apis import load_detector
from insulator.core.drawing import draw_boxes, legible, sheet_of
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.inference.detector import Detector
from insulator.inference.exported import thresholds_of
from insulator.inspection.looking import Looker
from insulator.inspection.media import JOURNAL, Source
from insulator.inspection.records import Shot
from insulator.inspection.reports.documents import detection_rows, write_json
from insulator.viewers.pictures import Paths, check_free, find_photos, save

if TYPE_CHECKING:
    from mmengine import Config

_SUFFIX = ".found.jpg"
_LEAST_SIDE, _MOST_SIDE, _SHEET_SIDE = 640, 2400, 800  # of a drawn photo
_MOST_COMPARED = 24  # photos, which share one picture


@dataclass(frozen=True)
class Prediction:
    detections: list[dict[str, Any]]  # as in detections.json: "image", "label", "box" and "score"
    photos: list[str]  # the names of those that were examined
    skipped: dict[str, str]  # why each other file could not be
    set_aside: dict[str, str]  # and why some need not be, such as a thermal image


def predict(
    model: str | Path,
    photos: Paths,
    out: str | Path | None = None,
    *,
    preset: str = "default",
    score: float | None = None,
    config: Config | str | Path | None = None,
    progress: bool = False,
) -> Prediction:
    """Find what `inspect` would in photos or folders. `out` gets the drawn photos and detections.json.

    `model`, `preset` and `config` are as for `load_detector`. `score` replaces the model's threshold for every class.
    """
    sources, folder = find_photos(photos), None if out is None else Path(out)
    if folder:
        if (folder / JOURNAL).exists():
            raise InsulatorError(
                f"{folder} holds an inspection, whose detections.json would be lost: give another --out"
            )
        check_free(*(folder / (name + _SUFFIX) for name in sources))
        folder.mkdir(parents=True, exist_ok=True)
    detector, shots = load_detector(model, preset, config=config), []
    for shot in _examine(detector, sources, score, progress):
        shots.append(shot)
        if folder and not shot.problem:
            side = min(max(shot.width, shot.height, _LEAST_SIDE), _MOST_SIDE)
            save(_drawn(shot, sources[shot.name].path, detector.spec.classes, side), folder / (shot.name + _SUFFIX))
    if folder:
        write_json(detection_rows(shots), folder / "detections.json")
    return _gather(shots)


def compare(
    models: Mapping[str, str | Path | Detector], photos: Paths, out: str | Path, *, score: float | None = None
) -> dict[str, Prediction]:
    """Write the JPEG `out`, with a column for each model under its name, and a row for each photo."""
    sources = find_photos(photos)
    if len(sources) > _MOST_COMPARED:
        raise InsulatorError(f"{len(sources)} photos do not fit one picture: choose at most {_MOST_COMPARED}")
    check_free(Path(out))
    detectors = {name: each if isinstance(each, Detector) else load_detector(each) for name, each in models.items()}
    # One list, so that a class has the same colour under every model.
    classes = list(dict.fromkeys(name for detector in detectors.values() for name in detector.spec.classes))
    shots = {name: list(_examine(detector, sources, score)) for name, detector in detectors.items()}
    rows = [
        [
            (f"{name}: {shot.name}", _drawn(shot, sources[shot.name].path, classes, _SHEET_SIDE))
            for name, shot in zip(shots, row, strict=True)
        ]
        for row in zip(*shots.values(), strict=True)
        if not any(shot.problem for shot in row)
    ]
    if not rows:
        first = next(shot for each in shots.values() for shot in each if shot.problem)
        raise InsulatorError(f"no photo could be read ({first.name}: {first.problem})")
    save(sheet_of(rows), Path(out))
    return {name: _gather(each) for name, each in shots.items()}


def _examine(
    detector: Detector, sources: Mapping[str, Source], score: float | None, progress: bool = False
) -> Iterator[Shot]:
    if score is not None and not 0 < score <= 1:
        raise InsulatorError(f"the score must lie above 0 and at most at 1, not at {score}")
    thresholds = thresholds_of(detector.spec) if score is None else dict.fromkeys(detector.spec.classes, score)
    looker = Looker(detector, thresholds, None)
    for name, source in tqdm(sources.items(), "Detecting", unit="photo", leave=False, disable=not progress or None):
        yield looker.photo(name, source)


def _gather(shots: Sequence[Shot]) -> Prediction:
    return Prediction(
        [row | {"box": list(row["box"])} for row in detection_rows(shots)],
        [shot.name for shot in shots if not shot.problem],
        {shot.name: shot.problem for shot in shots if shot.problem and not shot.aside},
        {shot.name: shot.problem for shot in shots if shot.problem and shot.aside},
    )


def _drawn(shot: Shot, path: Path, classes: Sequence[str], side: int) -> Image.Image:
    scale, names = side / max(shot.width, shot.height), dict(zip(classes, legible(classes), strict=True))
    picture = Image.fromarray(Photo(path).pixels(scale))
    captions = [f"{names[box.label]} {box.score:.2f}" + ", not examined" * bool(box.unexamined) for box in shot.boxes]
    corners = np.reshape([box.corners for box in shot.boxes], (-1, 4))
    draw_boxes(picture, corners * scale, [classes.index(box.label) for box in shot.boxes], captions)
    return picture
