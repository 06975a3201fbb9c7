"""Boxes as rows of (x1, y1, x2, y2), their overlaps, and the merging of duplicates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

Corners = tuple[float, float, float, float]

# Why a string was not examined, so that finding no defect on it means nothing. `Detections.unexamined` indexes this.
UNEXAMINED = (None, "discs too small", "no second look", "no discs seen")
TOO_SMALL, NO_SECOND_LOOK, NO_DISCS = 1, 2, 3


@dataclass(frozen=True)
class Place:
    """Where on its string a defect lies."""

    ends: Corners  # x, y of one end of the string's discs, and x, y of the other, in pixels of the upright photo
    radius: float  # of a disc, in pixels
    missing: int | None = None  # discs that are gone here: 0 for a chip or a mark, None if the model cannot tell
    disc: int | None = None  # counted from 1 at the first of `ends`; None unless the whole string could be counted
    discs: int | None = None  # in the string, the missing ones too


@dataclass(frozen=True)
class Detections:
    boxes: np.ndarray  # (N, 4) float32, in pixels of the upright photo
    scores: np.ndarray  # (N,) float32
    labels: np.ndarray  # (N,) int64, indices into the model's classes
    unexamined: np.ndarray = None  # type: ignore[assignment]  # (N,) int8; all 0 if it is left out

    def __post_init__(self) -> None:
        if self.unexamined is None:
            object.__setattr__(self, "unexamined", np.zeros(len(self), np.int8))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: np.ndarray | slice) -> Detections:
        return Detections(self.boxes[rows], self.scores[rows], self.labels[rows], self.unexamined[rows])

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        return Detections(
            np.concatenate([np.zeros((0, 4), np.float32), *(part.boxes for part in parts)]),
            np.concatenate([np.zeros(0, np.float32), *(part.scores for part in parts)]),
            np.concatenate([np.zeros(0, np.int64), *(part.labels for part in parts)]),
            np.concatenate([np.zeros(0, np.int8), *(part.unexamined for part in parts)]),
        )


def area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) give the (N, M) areas in common."""
    width = np.minimum(a[:, None, 2], b[:, 2]) - np.maximum(a[:, None, 0], b[:, 0])
    height = np.minimum(a[:, None, 3], b[:, 3]) - np.maximum(a[:, None, 1], b[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) give (N, M)."""
    common = intersection(a, b)
    return common / np.maximum(area(a)[:, None] + area(b) - common, 1e-9)


def holds(outer: np.ndarray, inner: np.ndarray) -> np.ndarray:
    """(N, 4) and (M, 4) give (N, M): whether each outer box holds the centre of each inner one."""
    middles = centres(inner)
    return np.all((middles >= outer[:, None, :2]) & (middles <= outer[:, None, 2:]), axis=-1)


def either_holds(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """(N, M): whether either of two boxes holds the other's centre, which puts them on one defect."""
    return holds(a, b) | holds(b, a).T


def same_place(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`iou`, but 0 unless each of the two holds the other's centre, which the boxes of neighbouring discs do not."""
    return iou(a, b) * (holds(a, b) & holds(b, a).T)


def nms(found: Detections, overlap: float) -> Detections:
    """Drop each box that overlaps a better one of its class by more than `overlap`. The best box comes first."""
    corner_and_size = np.hstack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]]).astype(np.float64)
    kept = cv2.dnn.NMSBoxesBatched(corner_and_size, found.scores, found.labels.astype(np.int32), 0, overlap)  # type: ignore[arg-type]
    return found[np.asarray(kept, np.int64)]


def voted(kept: Detections, voters: Detections, overlap: float) -> Detections:
    """Move each kept box to the mean of the voters of its class that overlap it by more than `overlap`.

    Neighbouring cells each predict an object's box with an error of their own. Their mean is the more exact.
    """
    weights = (iou(kept.boxes, voters.boxes) > overlap) * (kept.labels[:, None] == voters.labels) * voters.scores**2
    total = weights.sum(1, keepdims=True)
    return replace(kept, boxes=np.divide(weights @ voters.boxes, total, out=kept.boxes.copy(), where=total > 0))


def fuse(votes: Sequence[Detections], overlap: float) -> Detections:
    """Average the boxes on which several looks agree. A look that missed an object scores it 0."""
    leaders = nms(Detections.join(votes), overlap)
    boxes, scores = np.zeros_like(leaders.boxes), np.zeros_like(leaders.scores)
    for vote in filter(len, votes):
        agrees = (iou(vote.boxes, leaders.boxes) > overlap) & (vote.labels[:, None] == leaders.labels)
        members = np.flatnonzero(agrees.any(1))
        # Both lists have their best first: a box joins its best leader, and a leader hears a look's best box.
        groups, best = np.unique(agrees[members].argmax(1), return_index=True)
        voters = vote[members[best]]
        scores[groups] += voters.scores
        boxes[groups] += voters.boxes * voters.scores[:, None]
    heard = scores > 0
    return Detections(boxes[heard] / scores[heard, None], scores[heard] / len(votes), leaders.labels[heard])


def one_for_each(found: Detections, string_label: int, most: int) -> Detections:
    """Two boxes of a class are on one defect if either holds the other's centre, however little they overlap."""
    found = found[np.argsort(-found.scores, kind="stable")[:most]]
    alike = (found.labels == found.labels[:, None]) & (found.labels != string_label)
    same, kept = np.triu(either_holds(found.boxes, found.boxes) & alike, 1), np.ones(len(found), bool)
    for index in np.flatnonzero(same.any(1)):
        if kept[index]:
            kept &= ~same[index]
    return found[kept]
