"""Average precision as COCO defines it, in percent, and how far it would move on another sample of photos."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from insulator.datasets.record import Record
from insulator.evaluation.matching import OVERLAPS, Matches, match
from insulator.inference.boxes import Detections

RECALLS = np.linspace(0, 1, 101)
_MAX_PER_PHOTO = 100  # COCO's maxDets, which it applies to each class
_ELEMENTS = 1_000_000  # in the largest array at a time


def average_precision(
    records: Sequence[Record], found: Sequence[Detections], classes: Sequence[str]
) -> dict[str, float]:
    """Give "mAP50", "mAP50-95", and "AP50 <class>" and "AP50-95 <class>" for each class that has a labelled box."""
    scores = weighted_ap(match(records, found, classes), np.ones((1, len(records)), np.int32))
    return {name: float(values[0]) for name, values in scores.items()}


def weighted_ap(matches: Mapping[str, Matches], weights: np.ndarray) -> dict[str, np.ndarray]:
    """The same for each row of `weights` (R, photos), which says how many times each photo counts.

    A class's AP is NaN in a row that has none of its labelled boxes, and the mean leaves it out.
    """
    by_class = {name: _class_ap(each, weights) for name, each in matches.items() if each.truths.any()}
    stacked = np.reshape(list(by_class.values()), (len(by_class), len(weights), len(OVERLAPS)))
    mean = np.nansum(stacked, axis=0) / np.maximum(np.isfinite(stacked).sum(axis=0), 1)
    scores = {"mAP50": mean[:, 0], "mAP50-95": mean.mean(axis=1)}
    for name, ap in by_class.items():
        scores |= {f"AP50 {name}": ap[:, 0], f"AP50-95 {name}": ap.mean(axis=1)}
    return scores


def precision_curve(matches: Matches) -> np.ndarray:
    """The precision at each of RECALLS, at IoU 0.5. Its mean is AP50."""
    precision, recall = next(_curves(matches, np.ones((1, len(matches.truths)), np.int32)))
    return 100 * np.append(precision[0], 0)[np.searchsorted(recall[0], RECALLS)]


def _class_ap(matches: Matches, weights: np.ndarray) -> np.ndarray:
    parts = []
    for precision, recall in _curves(matches, weights):
        points = np.diff(np.searchsorted(RECALLS, recall, side="right"), prepend=0)  # of RECALLS, that each step passes
        parts.append((precision * points).sum(axis=1))
    ap = [100 * np.concatenate(parts[overlap :: len(OVERLAPS)]) / len(RECALLS) for overlap in range(len(OVERLAPS))]
    return np.where(weights @ matches.truths > 0, ap, np.nan).T  # (R, 10)


def _curves(matches: Matches, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Interpolated precision, and recall, at each correct detection: for a few rows of `weights` at a time, and for
    those at each of OVERLAPS in turn."""
    scored = matches.ranks < _MAX_PER_PHOTO
    steps = [np.flatnonzero(correct) for correct in matches.correct[scored].T]
    photos = matches.photos[scored][: max(each.max(initial=0) for each in steps) + 1]  # later ones change nothing
    chunk = max(1, _ELEMENTS // max(len(photos), 1))
    for start in range(0, len(weights), chunk):
        rows = weights[start : start + chunk]
        counted, labelled = rows.take(photos, axis=1), np.maximum(rows @ matches.truths, 1)
        seen = counted.cumsum(axis=1, dtype=np.int32)
        for each in steps:
            hits = counted[:, each].cumsum(axis=1)
            precision = hits / np.maximum(seen[:, each], 1)
            yield np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1], hits / labelled[:, None]


RESAMPLES = 1000


def resample_ap(matches: Mapping[str, Matches]) -> dict[str, np.ndarray]:
    """Each AP figure on RESAMPLES draws of the photos, with replacement.

    The draws depend on the number of photos alone. Two models' results on one split are therefore paired, and their
    difference is the bootstrap of the difference.
    """
    photos = len(next(iter(matches.values())).truths)
    rng = np.random.default_rng(0)
    weights = [np.bincount(rng.integers(photos, size=photos), minlength=photos) for _ in range(RESAMPLES)]
    return weighted_ap(matches, np.array(weights, np.int32))


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.nanpercentile(resampled, (2.5, 97.5))
    return float(low), float(high)
