"""Running a detector over a split, in the dataset's classes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
from tqdm import tqdm

from insulator.core.boxes import Detections
from insulator.core.detector import Detector
from insulator.core.photo import Photo
from insulator.datasets.record import Record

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
