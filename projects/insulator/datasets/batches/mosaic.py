"""Plan a batch's geometry: where each tile comes from, and where that puts the boxes and the strings."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from insulator.datasets.batches.augment import Augment
from insulator.inference.boxes import area, centres

_LEAST_SIDE = 2.0  # pixels
_LEAST_ROWS = 16


class Plan(NamedTuple):
    """B images of four tiles each: top left, top right, bottom left, bottom right."""

    splits: np.ndarray  # (B, 2): the point where the tiles meet; the far corner if the first tile is the whole image
    warps: np.ndarray  # (B, 4, 3, 3): takes an image's (x, y, 1) to (x, y) in a photo, and that photo's index
    boxes: np.ndarray  # (B, M, 4)
    labels: np.ndarray  # (B, M); -1 pads. M is a power of two that holds every box, so few shapes occur
    turned: np.ndarray  # (B, 4): whether `augment.turn` chose the tile's angle


def plan_mosaics(
    sizes: np.ndarray,
    boxes: np.ndarray,
    labels: np.ndarray,
    side: int,
    augment: Augment,
    rng: np.random.Generator,
    *,
    synthetic: np.ndarray | bool = False,
    string_label: int | None = None,
) -> Plan:
    """From B photos' (B, 2) widths and heights, (B, K, 4) boxes and (B, K) labels, padded at the end with -1.

    The photos that are `synthetic` have been given their angles and distances already, and mostly keep them.
    """
    count = len(sizes)
    sources = np.stack([np.arange(count), *(rng.permutation(count) for _ in range(3))], 1)  # (B, 4)
    sizes, boxes, labels = sizes[sources], boxes[sources], labels[sources]

    splits = np.where(rng.random((count, 1)) < augment.mosaic, (rng.uniform(0.2, 0.8, (count, 2)) * side).round(), side)
    low, high = tile_bounds(splits, side)

    linear, turned = _linear_maps(np.broadcast_to(synthetic, count)[sources], augment, rng)
    shift = _shifts(linear, sizes, _foci(sizes, boxes, labels, rng), low, high, augment, rng)

    centres = (boxes[..., :2] + boxes[..., 2:]) / 2 @ linear.mT + shift[:, :, None]
    # The bounds of the ellipse in a box fit a turned object better than the bounds of the turned box do.
    halves = np.sqrt(np.square((boxes[..., 2:] - boxes[..., :2]) / 2) @ np.square(linear.mT))
    whole = np.concatenate([centres - halves, centres + halves], -1)
    clipped = np.clip(whole, np.tile(low, 2)[:, :, None], np.tile(high, 2)[:, :, None])
    visible = (labels >= 0) & (area(clipped) >= augment.least_visible * area(whole))
    visible &= (clipped[..., 2:] - clipped[..., :2]).min(-1) >= _LEAST_SIDE
    visible &= ~(turned[..., None] & (labels == string_label))  # a box does not tell how a string lies in it

    warps = np.zeros((count, 4, 3, 3))
    warps[..., :2, :2] = np.linalg.inv(linear)
    warps[..., :2, 2] = -np.einsum("btij,btj->bti", warps[..., :2, :2], shift)
    warps[..., 2, 2] = sources
    return Plan(splits.astype(np.float32), warps.astype(np.float32), *pack(clipped, labels, visible), turned)


def tile_bounds(splits: np.ndarray, side: int) -> tuple[np.ndarray, np.ndarray]:
    """From (B, 2) splits to the tiles' (B, 4, 2) near corners, and their far ones."""
    second = np.array([[0, 0], [1, 0], [0, 1], [1, 1]], bool)
    return np.where(second, splits[:, None], 0), np.where(second, side, splits[:, None])


def _linear_maps(synthetic: np.ndarray, augment: Augment, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For (B, 4) tiles, the (B, 4, 2, 2) maps from photo to image, and which tiles are turned."""
    shape, strength = synthetic.shape, np.where(synthetic, 0.5, 1)[..., None]
    zoom = rng.uniform(*augment.zoom, (*shape, 1)) ** strength
    stretch = augment.stretch ** (rng.uniform(-0.5, 0.5, (*shape, 1)) * [1, -1] * strength)
    flips = np.where(rng.random((*shape, 2)) < [augment.flip, augment.flip_vertical], -1, 1)
    angle = np.radians(rng.uniform(-augment.rotate, augment.rotate, shape)) * ~synthetic
    turned = np.zeros(shape, bool)
    if augment.turn:
        turned = (rng.random(shape) < augment.turn) & ~synthetic
        angle = np.where(turned, rng.uniform(-np.pi / 4, np.pi / 4, shape), angle)
    turn = np.stack([np.cos(angle), -np.sin(angle), np.sin(angle), np.cos(angle)], -1).reshape(*shape, 2, 2)
    linear = turn * (zoom * stretch * flips)[..., None, :]
    transposed = (rng.random(shape) < augment.transpose) & ~synthetic
    return np.where(transposed[..., None, None], linear[..., ::-1, :], linear), turned


def _foci(sizes: np.ndarray, boxes: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each tile, the centre of one of its photo's boxes, or of the photo if it has none."""
    counts = (labels >= 0).sum(-1)
    chosen = np.take_along_axis(boxes, (rng.random(counts.shape) * counts).astype(int)[..., None, None], 2)[:, :, 0]
    return np.where(counts[..., None] > 0, (chosen[..., :2] + chosen[..., 2:]) / 2, sizes / 2)


def _shifts(
    linear: np.ndarray,
    sizes: np.ndarray,
    foci: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    augment: Augment,
    rng: np.random.Generator,
) -> np.ndarray:
    """Place each photo so that it covers its tile or, if it is the smaller, lies inside it, give or take a tenth."""

    def mapped(maps: np.ndarray, points: np.ndarray) -> np.ndarray:
        return np.einsum("btij,btj->bti", maps, points)

    tile = high - low
    play = np.abs(mapped(np.abs(linear), sizes) - tile) / 2 + 0.1 * tile
    on_focus = mapped(linear, sizes / 2 - foci) + rng.uniform(-0.35, 0.35, tile.shape) * tile
    anywhere = rng.uniform(-1, 1, tile.shape) * play
    off_centre = np.where(rng.random((*tile.shape[:2], 1)) < augment.focus, np.clip(on_focus, -play, play), anywhere)
    return (low + high) / 2 + off_centre - mapped(linear, sizes / 2)


def pack(boxes: np.ndarray, labels: np.ndarray, visible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `visible` of (B, 4, K) rows, as (B, M) rows and their labels."""
    counts = visible.sum((1, 2))
    rows = max(_LEAST_ROWS, 1 << int(counts.max() - 1).bit_length())
    filled = np.arange(rows) < counts[:, None]
    packed_boxes, packed_labels = (
        np.zeros((*filled.shape, boxes.shape[-1]), np.float32),
        np.full(filled.shape, -1, np.int64),
    )
    packed_boxes[filled], packed_labels[filled] = boxes[visible], labels[visible]
    return packed_boxes, packed_labels


def spans_of_boxes(boxes: np.ndarray) -> np.ndarray:
    """(N, 6) spans along the boxes' longer sides.

    A span is a rectangle around a piece of a string: the two ends of its axis, half its width, and its discs' radius.
    Synthetic scenes have exact ones. A real string has only its box, which is a span with a radius of 0.
    """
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
