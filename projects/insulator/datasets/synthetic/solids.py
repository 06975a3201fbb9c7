"""Rays cast at solids of revolution. Discs, caps and pins are all of that kind.

Lengths are in disc radii. A point is (z, y, w): z runs along the string from cap to pin, y across the picture, and w
completes them. The camera is far away, and sees the string lying level, with the pin's end `tilt` towards it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

Profile = np.ndarray
"""(N, 2) corners of an outline as (z, radius), from the cap's end, outwards, and back to the axis."""

_BOTH_ROOTS = np.array([1, -1], np.float32)[:, None, None]
_MIRROR = np.array([1, -1, 1, 1, -1, 1, 1], np.float32)[:, None]  # of a point, its normal and its part, in y


class Hits(NamedTuple):
    """Every crossing of a ray and a surface, pixel by pixel and the nearest first."""

    shape: tuple[int, int]  # of the picture
    origin: float  # the column, in pixels, at which the axis has z = 0
    pixel: np.ndarray  # (N,) index into the flattened picture
    part: np.ndarray  # (N,) index of the profile
    point: np.ndarray  # (3, N)
    normal: np.ndarray  # (3, N), out of the solid
    facing: np.ndarray  # (N,) cosine between the normal and the way to the camera; below 0 where the ray leaves

    def only(self, kept: np.ndarray) -> Hits:
        rows = np.flatnonzero(kept)
        return Hits(self.shape, self.origin, *(values.take(rows, -1) for values in self[2:]))


def towards_camera(tilt: float) -> np.ndarray:
    return np.array([np.sin(tilt), 0, np.cos(tilt)], np.float32)


def cast(profiles: Sequence[Profile], tilt: float, scale: float) -> Hits:
    """`scale` is pixels to a disc radius, and `tilt` is not 0. Each edge of a profile sweeps a cone."""
    sin, cos = np.float32(np.sin(tilt)), np.float32(np.cos(tilt))
    edges = np.concatenate([_edges(profile, part) for part, profile in enumerate(profiles)]).astype(np.float32)
    z, r = np.concatenate(profiles).T
    left, right = np.floor((z * cos - r * abs(sin)).min() * scale) - 1, np.ceil((z * cos + r * abs(sin)).max() * scale)
    rows, columns = int(r.max() * scale) + 2, int(right - left) + 1
    x = ((np.arange(columns) + left + 0.5) / scale).astype(np.float32)
    y = ((np.arange(rows) + 0.5) / scale).astype(np.float32)  # the lower half; the upper mirrors it

    # Only the columns that an edge's cone can reach are tried.
    z0, r0, dz, dr = edges[:, :4].T
    reach = np.maximum(r0, r0 + dr) * abs(sin) + np.abs(dz) * cos / 2
    edge, column = np.nonzero(np.abs(x - ((z0 + dz / 2) * cos)[:, None]) <= reach[:, None])
    z0, r0, dz, dr = edges[edge, :4].T
    # At a share u along the edge, the ray is on the cone where a·u² + 2b·u + c = 0.
    offset = z0 * cos - x[column]
    a, b = (sin * dr) ** 2 - (cos * dz) ** 2, sin**2 * r0 * dr - cos * dz * offset
    a = np.where(np.abs(a) < 1e-8, np.float32(1e-8), a)
    square = (b * b - a * ((sin * r0) ** 2 - offset**2))[:, None] + a[:, None] * (sin * y) ** 2
    with np.errstate(invalid="ignore"):
        roots = (np.sqrt(square) * _BOTH_ROOTS - b[:, None]) / a[:, None]
    found = np.flatnonzero((roots >= 0) & (roots < 1))
    u, (pair, row) = roots.take(found), np.divmod(found % square.size, rows)

    z0, r0, dz, dr, start, turn, part = edges[edge[pair]].T
    column, z, r = column[pair], z0 + u * dz, np.maximum(r0 + u * dr, 1e-3)
    w = (z * cos - x[column]) / sin
    pixel = row * columns + column
    order = np.argsort(pixel * 16.0 - (z * sin + w * cos))
    slope = start + u * turn
    outward = np.cos(slope) / r
    half = np.stack([z, y[row], w, -np.sin(slope), y[row] * outward, w * outward, part]).take(order, 1)
    both = np.concatenate([half, half * _MIRROR], 1)
    row, column = row[order], column[order]
    pixel = np.concatenate([(rows + row) * columns + column, (rows - 1 - row) * columns + column])
    facing = both[3] * sin + both[5] * cos
    return Hits((2 * rows, columns), float(-left), pixel, both[6].astype(int), both[:3], both[3:6], facing)


def _edges(profile: Profile, part: int) -> np.ndarray:
    """Rows of z, r, dz, dr, the slope at the start, its change, and `part`. Slopes blend except at sharp corners."""
    steps = np.diff(profile, axis=0)
    slopes = np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))
    bends = np.diff(slopes)
    bends = np.where(np.abs(bends) < 1.25, bends, 0) / 2
    before, after = np.r_[0, bends], np.r_[bends, 0]
    return np.c_[profile[:-1], steps, slopes - before, before + after, np.full(len(steps), part)]


def light_through(hits: Hits, opacity: np.ndarray) -> np.ndarray:
    """For each hit, the share of its colour that reaches the camera."""
    lost = np.log(np.maximum(1 - opacity, 1e-4), dtype=np.float64)
    before = np.cumsum(lost) - lost
    first = np.r_[True, hits.pixel[1:] != hits.pixel[:-1]]
    return opacity * np.exp(before - np.minimum.accumulate(np.where(first, before, 0))).astype(np.float32)


def picture(hits: Hits, shares: np.ndarray, colours: np.ndarray) -> np.ndarray:
    """(H, W, 4) RGBA bytes, premultiplied, from (3, N) colours between 0 and 1."""
    size = hits.shape[0] * hits.shape[1]
    planes = [np.bincount(hits.pixel, shares * channel, size) for channel in (*colours.clip(0, 1), 1)]
    return (np.stack(planes, -1) * 255).round().clip(0, 255).astype(np.uint8).reshape(*hits.shape, 4)
