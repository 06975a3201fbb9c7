"""Which runtime is the fastest for a model on this machine: timed once, then remembered."""

import hashlib
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from insulator.inference.runtimes import Runtime, cores, runtimes_for, start_runtime

_CLEAR_WIN = 0.85  # a later runtime must take under this share of the time, so that noise does not decide


def start_fastest(path: Path, callers: int, size_of: Callable[[Runtime], int]) -> Runtime:
    """`size_of` gives the side of an input that the model takes."""
    names = runtimes_for(path)
    if len(names) == 1:
        return start_runtime(path, names[0], callers)
    key = hashlib.sha256(repr((platform.uname(), cores(), names, callers)).encode() + path.read_bytes()).hexdigest()
    # Remembered also so that every run on a machine gives the same figures: runtimes round differently.
    memo = user_cache_path("insulator") / "runtimes" / key[:32]
    with suppress(OSError):
        if (name := memo.read_text()) in names:
            return start_runtime(path, name, callers)
    started = [start_runtime(path, name, callers) for name in names]
    pixels = np.zeros((1, size_of(started[0]), size_of(started[0]), 3), np.uint8)
    seconds = np.min([[_seconds(runtime, pixels) for runtime in started] for _ in range(4)], axis=0)
    seconds[0] *= _CLEAR_WIN
    fastest = started[seconds.argmin()]
    with suppress(OSError):  # a read-only home folder only costs the timing again
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.write_text(fastest.name)
    return fastest


def _seconds(runtime: Runtime, pixels: np.ndarray) -> float:
    start = time.perf_counter()
    runtime(pixels)
    return time.perf_counter() - start
