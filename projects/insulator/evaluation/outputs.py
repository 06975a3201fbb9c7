"""The files that testing writes."""

import json
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.evaluation.pictures import annotate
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
