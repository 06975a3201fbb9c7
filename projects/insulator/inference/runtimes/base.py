"""What every runtime offers."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

import numpy as np

METADATA_KEY = "insulator"


def cores() -> int:
    """How many this process may use."""
    return os.process_cpu_count() or 1


class Runtime(ABC):
    """A `Network`. Images run one at a time, so that a result never depends on what shared its batch."""

    name: str
    metadata: str | None  # what the file holds under METADATA_KEY
    usual_shapes: frozenset[tuple[int, int]] = frozenset()  # the heights and widths that are worth preparing for
    cache: Path | None = None  # a folder in which what was prepared may be kept for the next launch

    def __call__(self, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        outputs = zip(*(self._run(np.ascontiguousarray(image[None])) for image in pixels), strict=True)
        return tuple(map(np.concatenate, outputs))

    @abstractmethod
    def _run(self, pixels: np.ndarray) -> tuple[np.ndarray, ...]: ...
