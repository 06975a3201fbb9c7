"""Running a detector over a split, and scoring what it finds in the dataset's classes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.record import Dataset, Record
from insulator.evaluation.scored import Scored
from insulator.evaluation.thresholds import choose_thresholds
from insulator.inference.boxes import Detections
from insulator.inference.detector import Detector
from insulator.inference.roles import Roles

# A batch ends at either limit. A second pass may decode its photos whole, so their pixels are what bounds memory.
_BATCH_PHOTOS = 8
_BATCH_PIXELS = 40_000_000


def detect_all(detector: Detector, records: Sequence[Record], classes: Sequence[str]) -> list[Detections]:
    """Labels index `classes`, which must hold each of the model's."""
    label_of = np.array([classes.index(name) for name in detector.spec.classes], np.int64)
    found: list[Detections] = []
    with tqdm(total=len(records), desc="Detecting", unit="photo", leave=False, disable=None) as progress:
        for photos in _decoded_ahead(records, detector.spec.size):
            found += [replace(each, labels=label_of[each.labels]) for each in detector(photos)]
            progress.update(len(photos))
    return found


def _decoded_ahead(records: Sequence[Record], size: int) -> Iterator[list[Photo]]:
    """The next batch is decoded while the caller works on this one."""

    def decode(record: Record) -> Photo:
        photo = Photo(record.path)
        photo.crop((0, 0, 1, 1), size / max(photo.width, photo.height))
        return photo

    with ThreadPoolExecutor(4) as pool:
        started = (pool.map(decode, batch) for batch in [*_batches(records), []])
        for batch, _ in pairwise(started):
            yield list(batch)


def _batches(records: Sequence[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    for record in records:
        batch.append(record)
        if len(batch) == _BATCH_PHOTOS or sum(each.width * each.height for each in batch) >= _BATCH_PIXELS:
            yield batch
            batch = []
    if batch:
        yield batch


class Scoring(NamedTuple):
    scored: Scored
    thresholds_from: str
    notes: list[str]  # what a reader of the figures must know


def split_to_score(dataset: Dataset, asked: str | None = None) -> str:
    """By default test, or val where there is no test split."""
    split = {"valid": "val", None: "test" if dataset.splits.get("test") else "val"}.get(asked, asked)
    if split is None or not dataset.splits.get(split):
        raise InsulatorError(
            f"the dataset has no {split} split, only {', '.join(filter(dataset.splits.get, dataset.splits))}"
        )
    return split


def score_split(detector: Detector, dataset: Dataset, split: str) -> Scoring:
    """Classes are matched by name. Thresholds are the model's own, and any that it lacks are chosen on val."""
    spec, records = detector.spec, dataset.splits[split]
    unlabelled = tuple(name for name in spec.classes if name not in dataset.classes)
    if len(unlabelled) == len(spec.classes):
        raise InsulatorError(
            f"the model's classes ({', '.join(spec.classes)}) and the dataset's ({', '.join(dataset.classes)}) "
            "have no name in common; data=dict(rename=...) in the config renames the dataset's"
        )
    classes = dataset.classes + unlabelled
    found = detect_all(detector, records, classes)
    thresholds = dict.fromkeys(classes, 1.0) | spec.thresholds  # 1 is for the classes that the model never finds
    source = "stored with the model"
    if missing := [name for name in spec.classes if name not in spec.thresholds]:
        validation = dataset.splits["val"]
        on_validation = found if split == "val" else detect_all(detector, validation, classes)
        chosen = choose_thresholds(validation, on_validation, classes)
        thresholds |= {name: chosen[name] for name in missing}
        own = ", ".join(name for name in spec.classes if name not in missing)
        source = "chosen for the best F1 on the val split" if validation else "at the default, for want of a val split"
        source += f" (but stored with the model for {own})" if own else ""

    notes = []
    if split != "test":
        reason = "" if "test" in dataset.splits else "the dataset has no test split; "
        notes.append(f"{reason}{split} photos take part in training or in its choices, so these figures may flatter")
    if unlabelled:
        notes.append(f"the dataset does not label {', '.join(unlabelled)}: left out of the score, but counted as flags")
    if unknown := [name for name in dataset.classes if name not in spec.classes]:
        notes.append(f"the model does not know {', '.join(unknown)}: scored as 0, which lowers the means")
    if spec.string_class and spec.string_class not in classes:
        notes.append(f"no class is named {spec.string_class!r} (inference.string_class), so none counts as the string")
    # A defect that the model does not know is one that it misses, so there the name decides.
    defects = Roles.of(unknown, spec.string_class).defects | spec.roles.defects
    return Scoring(Scored(records, found, classes, thresholds, unlabelled, spec.string_class, defects), source, notes)
