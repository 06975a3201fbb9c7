"""Does an export still find what PyTorch finds?

On a few dozen photos, rounding alone moves mAP50 by more than a point, up or down. So each photo is also shown
flipped and transposed, which draws the rounding anew and leaves a real loss in place.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from insulator.core.photo import Photo
from insulator.datasets.record import Record
from insulator.evaluation.metrics import average_precision
from insulator.inference.boxes import Detections, iou
from insulator.inference.detector import Detector, Network
from insulator.inference.exported import thresholds_of
from insulator.inference.runtimes import cores
from insulator.inference.spec import ModelSpec

WORKERS = min(cores(), 4)
_LARGEST_SIDE = 2560
_CLEAR = 0.1  # a score this far above its threshold does not cross it by rounding
_Turn = tuple[bool, ...]  # flip left to right, flip upside down, transpose
_TURNS: list[_Turn] = sorted(product((False, True), repeat=3), key=lambda turn: turn[:2])


@dataclass(frozen=True)
class Limit:
    views: int  # how many to compare, as far as the photos and their eight turns reach
    map50: float  # the most that the export may lose
    agreement: float  # the least, in percent


LIMITS = {"fp32": Limit(views=80, map50=0.1, agreement=99.5), "int8": Limit(views=400, map50=1.0, agreement=90.0)}


@dataclass(frozen=True)
class Drift:
    views: int
    reference: float  # PyTorch's mAP50
    exported: float
    # The percentage of each side's clear findings that the other also reports. mAP50 is blind to scores that
    # all move together, but thresholds are not.
    agreement: float

    def within(self, limit: Limit) -> bool:
        return self.reference - self.exported <= limit.map50 and self.agreement >= limit.agreement

    def __str__(self) -> str:
        return (
            f"mAP50 {self.exported:.2f} to PyTorch's {self.reference:.2f}, "
            f"{self.agreement:.1f}% of findings agree, on {self.views} views"
        )


class DriftCheck:
    def __init__(
        self,
        reference: Network,
        presets: Mapping[str, ModelSpec],
        records: Sequence[Record],
        most_views: int | None = None,
        examiner: Network | None = None,
    ) -> None:
        self._reference, self._examiner = reference, examiner
        self.presets, self._most_views = presets, most_views
        self._records = random.Random(0).sample(records, len(records))
        self._expected: dict[tuple[str, int, _Turn], Detections] = {}

    def limit(self, precision: str) -> Limit:
        """Rounding moves mAP50 further on fewer views, so a caller who asks for fewer also accepts more."""
        full = LIMITS[precision]
        views = min(full.views, self._most_views or full.views)
        return Limit(views, round(full.map50 * (full.views / views) ** 0.5, 2), full.agreement)

    def measure(self, network: Network, preset: str, views: int, examiner: Network | None = None) -> Drift:
        spec = self.presets[preset]
        total = min(views, len(self._records) * len(_TURNS))

        def both(view: tuple[tuple[int, _Turn], Record, Photo]) -> tuple[Record, Detections, Detections]:
            key, record, photo = view
            if (preset, *key) not in self._expected:
                (self._expected[preset, *key],) = Detector(self._reference, spec, self._examiner)([photo])
            return record, self._expected[preset, *key], Detector(network, spec, examiner)([photo])[0]

        results = tqdm(
            _side_by_side(both, self._views(total)), "Checking", total, leave=False, unit="view", disable=None
        )
        records, expected, found = zip(*results, strict=True)
        least = np.array(list(thresholds_of(spec).values()))
        pairs = [*zip(expected, found, strict=True), *zip(found, expected, strict=True)]
        matched = np.concatenate([_reported(one, other, least) for one, other in pairs])
        scores = (average_precision(records, each, spec.classes)["mAP50"] for each in (expected, found))
        return Drift(len(records), next(scores), next(scores), 100 * float(matched.mean()) if len(matched) else 100.0)

    def _views(self, total: int) -> Iterator[tuple[tuple[int, _Turn], Record, Photo]]:
        """Every photo as it is comes before any photo's second turn."""
        for index, record in enumerate(self._records[:total]):
            pixels = Photo(record.path).pixels(min(1, _LARGEST_SIDE / max(record.width, record.height)))
            for turn in _TURNS[: len(range(index, total, len(self._records)))]:
                yield (index, turn), *turned(record, pixels, turn)


def _side_by_side(job: Callable[[Any], Any], items: Iterator[Any]) -> Iterator[Any]:
    """A view to each core. Spread over cores, one small view gains little, and crawls when any of them is busy."""
    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(
            WORKERS, initializer=torch.set_num_threads, initargs=(max(1, threads // WORKERS),)
        ) as pool:
            while batch := list(islice(items, 8 * WORKERS)):
                yield from pool.map(job, batch)
    finally:
        torch.set_num_threads(threads)


def turned(record: Record, pixels: np.ndarray, turn: _Turn) -> tuple[Record, Photo]:
    corners = record.boxes.reshape(-1, 2, 2) / (record.width, record.height)
    for axis in np.flatnonzero(turn[:2]).tolist():
        pixels = np.flip(pixels, 1 - axis)
        corners[..., axis] = 1 - corners[:, ::-1, axis]
    if turn[2]:
        pixels, corners = pixels.swapaxes(0, 1), corners[..., ::-1]
    height, width = pixels.shape[:2]
    boxes = (corners * (width, height)).reshape(-1, 4).astype(np.float32)
    return replace(record, width=width, height=height, boxes=boxes), Photo(np.ascontiguousarray(pixels))


def _reported(one: Detections, other: Detections, least: np.ndarray) -> np.ndarray:
    """For each clear finding of `one`, whether `other` reports it."""
    clear, reported = one[one.scores >= least[one.labels] + _CLEAR], other[other.scores >= least[other.labels]]
    return ((iou(clear.boxes, reported.boxes) >= 0.5) & (clear.labels[:, None] == reported.labels)).any(axis=1)
