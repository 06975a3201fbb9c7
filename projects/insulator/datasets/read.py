"""Reading one or more folders into records, with their splits as they are."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from insulator.core.errors import InsulatorError
from insulator.datasets.fitting import fit_boxes
from insulator.datasets.formats.detect import read_labels
from insulator.datasets.formats.layout import SPLITS
from insulator.datasets.get.sources import SOURCES
from insulator.datasets.leaks.survey import survey
from insulator.datasets.record import Dataset, Record
from insulator.datasets.remarks import Remarks

type Roots = str | Path | Sequence[str | Path]
type Rename = Mapping[str, str | None]
type Splits = dict[str, list[Record]]

_NO_OBJECT = ("__ignore__", "_background_", "__background__")  # LabelMe's names, which its exports also carry


@dataclass(frozen=True)
class Reading:
    """All that could be read, even where there are problems."""

    classes: tuple[str, ...]
    parts: list[Splits]  # one for each root
    groups: dict[Path, int]  # the same for all copies of a photo
    remarks: Remarks

    @property
    def splits(self) -> Splits:
        joined = {split: [record for part in self.parts for record in part.get(split, ())] for split in SPLITS}
        return {split: records for split, records in joined.items() if records}

    def dataset(self, splits: Splits | None = None) -> Dataset:
        """With the splits as they were read, or with others made from them."""
        self.remarks.stop_on_problems()
        splits = self.splits if splits is None else splits
        groups = [{self.groups[record.path] for record in records} for records in splits.values()]
        leaky = sum(map(len, groups)) > len(set().union(*groups))
        return Dataset(self.classes, splits, self.remarks.summary(), leaky)


def read(
    root: Roots, rename: Rename | None = None, *, order: Sequence[str] = (), optional: Sequence[str] = ()
) -> Reading:
    """Classes are numbered in order of appearance, after those that `order` names.

    A class in `rename` that the data lacks gets a note, unless it is `optional`.
    """
    remarks = Remarks()
    labelled = {folder: read_labels(folder, remarks) for folder in _folders(root)}
    photos = survey((entry.photo for labels in labelled.values() for entry in labels.entries), remarks)
    found = list(dict.fromkeys(name for labels in labelled.values() for name in labels.classes))
    rename = {old: new for old, new in (rename or {}).items() if str(old) in found or str(old) not in optional}
    renamed = _renamed(found, rename, next(iter(labelled)), remarks)
    classes = tuple(dict.fromkeys([*(name for name in order if name in renamed.values()), *renamed.values()]))
    numbers = {name: classes.index(new_name) for name, new_name in renamed.items()}
    parts: list[Splits] = []
    for labels in labelled.values():
        parts.append({})
        for entry in (entry for entry in labels.entries if entry.photo in photos):
            width, height, _ = photos[entry.photo]
            entry.boxes = [box for box in entry.boxes or () if not box.fault or box.name in numbers]
            boxes = fit_boxes(entry, (width, height), remarks, in_fractions=labels.in_fractions)
            corners = np.array([corners for name, corners in boxes if name in numbers], np.float32).reshape(-1, 4)
            indices = np.array([numbers[name] for name, _ in boxes if name in numbers], np.int64)
            parts[-1].setdefault(entry.split or "train", []).append(
                Record(entry.photo, width, height, corners, indices)
            )
    reading = Reading(classes, parts, {path: photo.group for path, photo in photos.items()}, remarks)
    if not remarks.problems:
        for folder in (folder for folder, part in zip(labelled, parts, strict=True) if not part):
            remarks.problem(folder, "holds no labelled photos")
        for split, records in reading.splits.items():
            if not any(len(record.labels) for record in records):
                remarks.problem(records[0].path.parent, f"no box is left in the {split} split")
    return reading


def _folders(root: Roots) -> list[Path]:
    given = [root] if isinstance(root, str | Path) else list(root)
    if not given:
        raise InsulatorError("no dataset was given: pass --data DIR")
    folders = [Path(os.path.abspath(Path(path).expanduser())) for path in given]  # noqa: PTH100  (keeps links)
    for path, folder in zip(given, folders, strict=True):
        if not folder.exists():
            name = folder.name.lower() if folder.name.lower() in SOURCES else "|".join(SOURCES)
            raise InsulatorError(
                f"there is no dataset at {path}: run `insulator data get {name}`, or give another folder"
            )
    return list(dict.fromkeys(folders))


def _renamed(found: list[str], rename: Rename, root: Path, remarks: Remarks) -> dict[str, str]:
    """The new name of each class that is kept."""
    changes = {str(old): new for old, new in rename.items()}
    if found and (absent := [old for old in changes if old not in found]):
        remarks.note(root, f"has no class {', '.join(map(repr, absent))} to rename or drop")
    renamed = {}
    for name in found:
        new_name = changes.get(name, name)
        if name in _NO_OBJECT and name not in changes:
            remarks.note(root, f"{name!r} is a name for what is no object, so it is not a class")
        elif new_name is None:
            remarks.note(root, f"the boxes of class {name!r} were dropped, as asked")
        else:
            renamed[name] = str(new_name)
    spellings: dict[str, str] = {}
    for name in dict.fromkeys(renamed.values()):
        if (first := spellings.setdefault(name.casefold(), name)) != name:
            remarks.note(root, f"{first!r} and {name!r} are two classes; rename one to merge them")
    return renamed
