"""Writing a dataset to a new folder, as YOLO or COCO."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

from insulator.core.errors import InsulatorError
from insulator.core.labels import coco_document, yolo_text, yolo_yaml
from insulator.datasets.parallel import for_each_photo
from insulator.datasets.record import Dataset, Record


class Output(NamedTuple):
    """A photo to be written."""

    record: Record
    name: str
    save: Callable[[Path, Path], object]  # takes the record's path and the new one


def copied(record: Record) -> list[Output]:
    return [Output(record, record.path.name, shutil.copyfile)]


def check_destination(out: Path, roots: Sequence[Path] = ()) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InsulatorError(f"{out} already exists: choose a new folder")
    for root in roots:
        if out.resolve().is_relative_to((root.parent if root.is_file() else root).resolve()):
            raise InsulatorError(f"{out} is inside the dataset {root}: choose a folder outside it")


@contextmanager
def staging(out: Path) -> Iterator[Path]:
    """A hidden folder beside `out`, so that finished work can be renamed into place. It is removed afterwards."""
    check_destination(out)
    parent = out.resolve().parent
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}.", dir=parent) as folder:
        yield Path(folder)


def publish(finished: Path, out: Path) -> None:
    if out.is_dir():  # it is empty, and may be a mount point or a shell's current folder
        for child in finished.iterdir():
            shutil.move(child, out)
    else:
        finished.rename(out)


def write_dataset(
    dataset: Dataset, out: Path, *, layout: str = "yolo", outputs: Callable[[Record], list[Output]] = copied
) -> Dataset:
    """`out` appears only once it is complete. Returns the dataset as written."""
    splits = {
        split: _named_apart([output for record in records for output in outputs(record)])
        for split, records in dataset.splits.items()
    }
    with staging(out) as temporary:
        folder = temporary / "dataset"
        for split in splits:
            (folder / "images" / split).mkdir(parents=True)
        _LABEL_WRITERS[layout](folder, splits, dataset.classes)
        jobs = [(output, folder / "images" / split / output.name) for split in splits for output in splits[split]]
        for_each_photo(lambda job: job[0].save(job[0].record.path, job[1]), jobs, "Writing photos")
        publish(folder, out)
    written = {
        split: [replace(output.record, path=out.absolute() / "images" / split / output.name) for output in members]
        for split, members in splits.items()
    }
    return replace(dataset, splits=written)


def _named_apart(outputs: list[Output]) -> list[Output]:
    """Photos from different folders often share a name. All but the first get a number."""
    taken = {Path(output.name).stem.casefold() for output in outputs}
    numbers: dict[str, Iterator[int]] = {}
    named = []
    for output in outputs:
        name = Path(output.name)
        if (stem := name.stem.casefold()) in numbers:
            number = next(number for number in numbers[stem] if f"{stem}_{number}" not in taken)
            output = output._replace(name=f"{name.stem}_{number}{name.suffix}")
        numbers.setdefault(stem, count(2))
        named.append(output)
    return named


def _write_yolo(folder: Path, splits: dict[str, list[Output]], classes: Sequence[str]) -> None:
    for split, outputs in splits.items():
        (folder / "labels" / split).mkdir(parents=True)
        for record, name, _ in outputs:
            (folder / "labels" / split / name).with_suffix(".txt").write_text(yolo_text(record), "utf-8")
    (folder / "data.yaml").write_text(yolo_yaml(classes, splits), "utf-8")


def _write_coco(folder: Path, splits: dict[str, list[Output]], classes: Sequence[str]) -> None:
    (folder / "annotations").mkdir()
    for split, outputs in splits.items():
        document = coco_document({name: record for record, name, _ in outputs}, classes)
        (folder / "annotations" / f"instances_{split}.json").write_text(json.dumps(document), "utf-8")


_LABEL_WRITERS = {"yolo": _write_yolo, "coco": _write_coco}
