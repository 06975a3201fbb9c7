"""Grouping photos that are copies of one another.

A copy keeps a photo's texture everywhere, whereas a similar scene, or the same object on another background, shares
only its strongest edges. So thumbnails are reduced to their detail, every part of it is raised to the same strength,
and two photos are copies if that correlates under one of the eight flips and quarter turns. Evening out the strength
is also what removes brightness and fog. All pairs are compared at 16×16, and the promising ones at 64×64.

Stored results depend on this file: raise `survey._VERSION` with any change to it, and see `fingerprints`.
"""

import cv2
import numpy as np

from insulator.core.photo import Photo

SIDE = 64
_COARSE_SIDE = 16
_PROMISING = 0.5
_COPY = 0.6  # on real photos, copies score about 0.98 and the closest look-alikes under 0.4
_CANDIDATES = 64  # for each photo; bounds the work on a dataset of very similar scenes
_BLOCK = 256


def thumbnail(photo: Photo) -> np.ndarray:
    """Grey, and squashed to a square so that a changed aspect ratio makes no difference."""
    scale = 1.0
    while min(photo.width, photo.height) * scale >= 3 * SIDE:
        scale /= 2  # halving is cheap, and free of aliasing
    grey = cv2.cvtColor(photo.pixels(scale), cv2.COLOR_RGB2GRAY)
    return cv2.resize(grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def group_copies(thumbnails: np.ndarray) -> np.ndarray:
    """For each of (N, SIDE, SIDE) thumbnails, the index of the first that it copies, directly or through others."""
    groups = np.arange(len(thumbnails))
    coarse = np.array([_coarse(pixels) for pixels in thumbnails])
    fine = _FineDetail(thumbnails)
    first_with: dict[bytes, int] = {}
    for start in range(0, len(groups), _BLOCK):
        stop = min(start + _BLOCK, len(groups))
        rows = coarse[start:stop]
        every = np.stack([turned(rows, turn) for turn in range(8)], 1).reshape(8 * len(rows), -1)
        scores = (every @ coarse[:stop].reshape(stop, -1).T).reshape(len(rows), 8, stop)
        for index, by_turn in enumerate(scores, start):
            groups[index] = groups[first_with.setdefault(thumbnails[index].tobytes(), index)]  # even if featureless
            _link(index, by_turn[:, :index], fine, groups)
    return groups


class _FineDetail(dict[int, np.ndarray]):
    """Worked out on first use, since most photos of a clean dataset resemble no other."""

    def __init__(self, thumbnails: np.ndarray) -> None:
        self._thumbnails = thumbnails

    def __missing__(self, index: int) -> np.ndarray:
        self[index] = fine_detail(self._thumbnails[index])
        return self[index]


def fine_detail(pixels: np.ndarray) -> np.ndarray:
    return _detail(cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.7), radius=1.9, noise=0.3)


def _link(index: int, scores: np.ndarray, fine: _FineDetail, groups: np.ndarray) -> None:
    """Join photo `index` to the group of each earlier photo that it copies. `scores` is (turn, earlier photo)."""
    best = scores.max(0)
    candidates = np.flatnonzero(best > _PROMISING)
    candidates = candidates[np.argsort(-best[candidates], kind="stable")]
    for _ in range(_CANDIDATES):
        candidates = candidates[groups[candidates] != groups[index]]
        if not len(candidates):
            return
        other, candidates = candidates[0], candidates[1:]
        turns = np.flatnonzero(scores[:, other] > _PROMISING).tolist()  # several, for a symmetric scene
        if any(np.vdot(turned(fine[index], turn), fine[other]) > _COPY for turn in turns):
            first, second = sorted((groups[index], groups[other]))
            groups[groups == second] = first


def _coarse(pixels: np.ndarray) -> np.ndarray:
    small = cv2.resize(pixels.astype(np.float32), (_COARSE_SIDE, _COARSE_SIDE), interpolation=cv2.INTER_AREA)
    return _detail(small, radius=1, noise=0.5)


def _detail(pixels: np.ndarray, *, radius: float, noise: float) -> np.ndarray:
    """What is finer than `radius`, at even strength wherever it passes `noise` grey levels, as a unit vector."""
    detail = pixels - cv2.GaussianBlur(pixels, (0, 0), radius)
    # Edges that cross the whole frame, such as those of black bars, are shared by unrelated photos.
    detail -= _column_medians(detail) + _column_medians(detail.T)[:, None]
    detail /= np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 2 * radius) + noise**2)
    return detail / max(float(np.linalg.norm(detail)), 1.0)


def _column_medians(values: np.ndarray) -> np.ndarray:
    """Several times faster than np.median at this size."""
    ordered, middle = np.sort(values, axis=0), len(values) // 2
    return (ordered[middle - 1] + ordered[middle]) / 2


def turned(squares: np.ndarray, turn: int) -> np.ndarray:
    """One of the eight symmetries of a square, on the last two axes."""
    squares = squares.swapaxes(-1, -2) if turn & 4 else squares
    return squares[..., :: -1 if turn & 2 else 1, :: -1 if turn & 1 else 1]
