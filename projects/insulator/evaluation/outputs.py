"""What testing writes: every detection, and photos with their labels and findings drawn on them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from insulator.core.drawing import draw_boxes, legible, sheet_of
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.core.photo import Photo
from insulator.evaluation.counts import findings
from insulator.evaluation.scored import Scored

PICTURE_SUFFIX = ".found.jpg"  # added to the photo's whole name, so that a picture never takes a photo's place


def keep_out_of_dataset(roots: Sequence[str | Path], **outputs: Path | None) -> None:
    """`outputs` go by the names of their command-line options."""
    for name, path in outputs.items():
        if path and any(path.resolve().is_relative_to(Path(root).resolve()) for root in roots):
            option = f"--{name.replace('_', '-')}"
            raise InsulatorError(f"{path} lies inside the dataset, which is never written to: give another {option}")


def write_found(scored: Scored, path: Path) -> None:
    """Every detection, as a JSON list of {"image", "label", "box", "score"}."""
    path.parent.mkdir(parents=True, exist_ok=True)
    separator = ""
    with replacing(path) as stream:
        stream.write(b"[")
        for name, found in zip(_names(scored), scored.found, strict=True):
            for box, score, label in zip(found.boxes.tolist(), found.scores.tolist(), found.labels, strict=True):
                row = {"image": name, "label": scored.classes[label], "box": [round(at, 3) for at in box]}
                stream.write(f"{separator}\n{json.dumps(row | {'score': round(score, 8)})}".encode())
                separator = ","
        stream.write(b"\n]\n")


def write_pictures(scored: Scored, indices: Iterable[int], folder: Path) -> None:
    names = _names(scored)

    def write(index: int) -> None:
        path = folder / (names[index] + PICTURE_SUFFIX)
        path.parent.mkdir(parents=True, exist_ok=True)
        annotate(scored, index).save(path, quality=90)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, indices))


def _names(scored: Scored) -> list[str]:
    """File names, with as much of the path as it takes to tell the photos' folders apart."""
    paths = [record.path.absolute() for record in scored.records]
    common = os.path.commonpath([path.parent for path in paths])
    return [path.relative_to(common).as_posix() for path in paths]


def annotate(scored: Scored, index: int, side: int = 1280) -> Image.Image:
    """The photo at up to `side` pixels: its labels in thin white, and its findings in their classes' colours."""
    record = scored.records[index]
    longer = max(record.width, record.height)
    scale = min(side, max(longer, 640)) / longer
    picture = Image.fromarray(Photo(record.path).pixels(scale))
    for box in (record.boxes * scale).tolist():
        ImageDraw.Draw(picture).rectangle(box, outline="white")
    kept, names = findings(scored.found[index], scored.classes, scored.thresholds), legible(scored.classes)
    captions = [f"{names[label]} {score:.2f}" for label, score in zip(kept.labels, kept.scores, strict=True)]
    draw_boxes(picture, kept.boxes * scale, kept.labels.tolist(), captions)
    return picture


def spread(count: int, most: int) -> list[int]:
    """Evenly spaced indices. Examples picked this way owe nothing to how well a model did on them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def side_by_side(models: Mapping[str, Scored], indices: Sequence[int], path: Path, side: int = 480) -> None:
    """A row for each model and a column for each photo."""
    rows = [
        [("" if column else name, annotate(scored, index, side)) for column, index in enumerate(indices)]
        for name, scored in models.items()
    ]
    sheet_of(rows).save(path, quality=88)
