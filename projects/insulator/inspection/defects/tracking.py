"""Following defects through a video, so that each makes one finding."""

from collections.abc import Container
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from insulator.inspection.records import Shot

_MEMORY = 5.0  # seconds for which a defect that the model no longer sees is still followed
_LEAST_REACH = 0.015  # of the frame: how far optical flow may be off


@dataclass
class _Track:
    label: str
    corners: np.ndarray  # (2, 2), as shares of the frame
    seen: float


class Tracker:
    """Give it the sampled frames of one video in order."""

    def __init__(self, defects: Container[str]) -> None:
        self._defects = defects
        self._tracks: dict[int, _Track] = {}
        self._numbers = count()

    def follow(self, shot: Shot, motion: np.ndarray | None) -> Shot:
        """`shot` with a track number on each defect."""
        now = shot.seconds or 0.0
        self._tracks = {} if motion is None else {n: t for n, t in self._tracks.items() if _move(t, motion)}
        seen = {
            index: _Track(box.label, np.reshape(box.corners, (2, 2)) / (shot.width, shot.height), now)
            for index, box in enumerate(shot.boxes)
            if box.label in self._defects
        }
        pairs = [(_gap(new, old), index, n) for index, new in seen.items() for n, old in self._tracks.items()]
        numbers: dict[int, int] = {}
        for gap, index, number in sorted(pairs):
            if gap <= 1 and index not in numbers and number not in numbers.values():
                numbers[index] = number
        for index, track in seen.items():
            if index not in numbers:
                numbers[index] = next(self._numbers)
            self._tracks[numbers[index]] = track
        self._tracks = {n: track for n, track in self._tracks.items() if now - track.seen <= _MEMORY}
        return replace(shot, boxes=tuple(box._replace(track=numbers.get(i)) for i, box in enumerate(shot.boxes)))


def _move(track: _Track, motion: np.ndarray) -> bool:
    """Carry a track along with the picture, and tell whether it is still in the frame."""
    size = np.array(motion.shape[1::-1])
    (x1, y1), (x2, y2) = np.clip(track.corners * size, 0, size - 1).astype(int)
    track.corners = track.corners + np.median(motion[y1 : y2 + 1, x1 : x2 + 1], axis=(0, 1))
    return bool((track.corners[1] > 0).all() and (track.corners[0] < 1).all())


def _gap(new: _Track, old: _Track) -> float:
    """The distance between centres, as a share of the most that one defect could show."""
    if new.label != old.label:
        return np.inf
    size = np.maximum(np.ptp(new.corners, axis=0), np.ptp(old.corners, axis=0))
    return float(np.linalg.norm((new.corners - old.corners).mean(axis=0) / np.maximum(0.75 * size, _LEAST_REACH)))
