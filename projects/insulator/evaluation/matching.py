"""Which detections are correct, by COCO's rule. Every metric is a count over the result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from insulator.datasets.record import Record
from insulator.inference.boxes import Detections, iou

OVERLAPS = np.linspace(0.5, 0.95, 10)


@dataclass(frozen=True)
class Matches:
    """One class's detections over a set of photos, the best first."""

    scores: np.ndarray  # (N,)
    photos: np.ndarray  # (N,) the index of each one's photo
    ranks: np.ndarray  # (N,) how many better ones of this class its photo has
    correct: np.ndarray  # (N, 10) bool, at each of OVERLAPS
    truths: np.ndarray  # (photos,) how many labelled boxes of this class each photo has

    def above(self, threshold: float) -> Matches:
        kept = self.scores >= threshold
        return Matches(self.scores[kept], self.photos[kept], self.ranks[kept], self.correct[kept], self.truths)


def match(records: Sequence[Record], found: Sequence[Detections], classes: Sequence[str]) -> dict[str, Matches]:
    """`found[i]` belongs to `records[i]`, and the labels of both index `classes`."""
    ordered = [each[np.argsort(-each.scores, kind="stable")] for each in found]
    bits = np.array([bit for pair in zip(records, ordered, strict=True) for bit in _claim(*pair)], np.int64)
    correct = (bits[:, None] >> np.arange(len(OVERLAPS)) & 1).astype(bool)
    joined = Detections.join(ordered)
    photos = np.repeat(np.arange(len(records)), [len(each) for each in ordered])
    truths = np.array([np.bincount(record.labels, minlength=len(classes)) for record in records])
    matches = {}
    for label, name in enumerate(classes):
        rows = np.flatnonzero(joined.labels == label)
        ranks = np.arange(len(rows)) - np.searchsorted(photos[rows], photos[rows])
        order = np.argsort(-joined.scores[rows], kind="stable")
        rows = rows[order]
        matches[name] = Matches(
            joined.scores[rows], photos[rows], ranks[order], correct[rows], truths.reshape(-1, len(classes))[:, label]
        )
    return matches


def _claim(record: Record, found: Detections) -> list[int]:
    """Each detection, the best first, claims the free labelled box of its class that it overlaps most.

    Bit `i` of an integer stands for `OVERLAPS[i]`, so one walk over the pairs settles all ten.
    """
    overlap = iou(found.boxes.astype(np.float64), record.boxes.astype(np.float64))
    rows, columns = np.nonzero((overlap >= OVERLAPS[0]) & (found.labels[:, None] == record.labels))
    overlap = overlap[rows, columns]
    reached = (1 << np.searchsorted(OVERLAPS, overlap, side="right")) - 1
    order = np.lexsort((-columns, -overlap, rows))
    correct, taken = [0] * len(found), [0] * len(record.labels)
    for row, column, bits in np.stack([rows, columns, reached], axis=1)[order].tolist():
        bits &= ~(correct[row] | taken[column])
        correct[row] |= bits
        taken[column] |= bits
    return correct
