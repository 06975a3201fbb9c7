"""The one form that every dataset format is read into."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True, eq=False)
class Record:
    """A labelled photo. Sizes and boxes are those of the upright photo."""

    path: Path
    width: int
    height: int
    boxes: np.ndarray  # (N, 4) float32: x1, y1, x2, y2
    labels: np.ndarray  # (N,) int64, indices into the dataset's classes


@dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    splits: dict[str, list[Record]]  # some of "train", "val" and "test"
    notes: tuple[str, ...] = ()  # all that was clipped, dropped or moved on the way, for the user to read
    leaky: bool = False  # copies of held-out photos were kept in train
