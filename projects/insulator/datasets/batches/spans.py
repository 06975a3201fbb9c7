"""Where the strings lie in a batch's mosaics, for a head that predicts their direction and disc size.

A span is a rectangle around a piece of a string: the two ends of its axis, half its width, and the radius of its discs.
Synthetic scenes have exact ones. A real string has only its box, which is a span with a radius of 0.
"""

from collections.abc import Sequence

import numpy as np

from insulator.datasets.batches.mosaic import Plan, pack, tile_bounds
from insulator.inference.boxes import centres


def spans_of_boxes(boxes: np.ndarray) -> np.ndarray:
    """(N, 6) spans along the boxes' longer sides."""
    middles, halves = centres(boxes), (boxes[:, 2:] - boxes[:, :2]) / 2
    reach = halves * np.eye(2)[halves.argmax(1)]
    return np.c_[middles - reach, middles + reach, halves.min(1), np.zeros(len(boxes))]


def move_spans(by_photo: Sequence[np.ndarray], plan: Plan, side: int) -> tuple[np.ndarray, np.ndarray]:
    """(B, M, 6) spans in the mosaics' pixels, and the (B, M) tile that each lies in; -1 pads."""
    spans = np.zeros((len(by_photo), max(1, *map(len, by_photo)), 6))
    for row, own in zip(spans, by_photo, strict=True):
        row[: len(own)] = own
    spans = spans[plan.warps[..., 2, 2].astype(int)]  # (B, 4, K, 6)
    linear, origin = np.linalg.inv(plan.warps[..., :2, :2]), plan.warps[:, :, None, :2, 2]
    starts, ends = ((spans[..., at : at + 2] - origin) @ linear.mT for at in (0, 2))
    before = np.linalg.norm(spans[..., 2:4] - spans[..., :2], axis=-1)
    after = np.maximum(np.linalg.norm(ends - starts, axis=-1), 1e-6)
    widening = np.abs(np.linalg.det(linear))[..., None] * before / after  # an area grows as length times width
    moved = np.concatenate([starts, ends, spans[..., 4:] * widening[..., None]], -1)

    low, high = tile_bounds(plan.splits, side)
    least, most = np.minimum(starts, ends) - moved[..., 4:5], np.maximum(starts, ends) + moved[..., 4:5]
    visible = (np.minimum(most, high[:, :, None]) > np.maximum(least, low[:, :, None])).all(-1) & (before > 0)
    return pack(moved, np.broadcast_to(np.arange(4)[:, None], visible.shape), visible)
