"""Decoded photos, kept so that none is decoded twice."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from threading import Lock

import numpy as np


class PixelCache:
    """Holds pixels in memory up to `budget` bytes, and the rest in a nameless file that vanishes with the process."""

    def __init__(self, decode: Callable[[int], np.ndarray], budget: int, folder: Path | str | None = None) -> None:
        self._decode, self._room = decode, budget
        self._held: dict[int, np.ndarray] = {}
        self._spilled: dict[int, tuple[int, tuple[int, ...]]] = {}  # offset and shape
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = Lock()

    def __contains__(self, index: int) -> bool:
        return index in self._held or index in self._spilled

    def __getitem__(self, index: int) -> np.ndarray:
        if index in self._held:
            return self._held[index]
        if index in self._spilled:
            offset, shape = self._spilled[index]
            pixels = np.empty(shape, np.uint8)
            with self._lock:
                self._file.seek(offset)
                self._file.readinto(pixels.data.cast("B"))
            return pixels
        pixels = np.ascontiguousarray(self._decode(index))
        with self._lock:
            if pixels.nbytes <= self._room:
                self._held[index], self._room = pixels, self._room - pixels.nbytes
            else:
                offset = self._file.seek(0, 2)
                self._file.write(pixels.data)
                self._spilled[index] = offset, pixels.shape
        return pixels
