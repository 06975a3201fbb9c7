"""Running an exported network from several threads, on whichever runtime is the fastest here."""

import hashlib
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from insulator.core.errors import InsulatorError
from insulator.inference.runtimes.base import METADATA_KEY, Runtime, cores
from insulator.inference.runtimes.onnxruntime import OnnxRuntime, OnnxRuntimeGpu, gpu_providers
from insulator.inference.runtimes.openvino import OpenVino

__all__ = ["METADATA_KEY", "RUNTIMES", "OpenVino", "Runtime", "cores", "runtimes_for", "start_fastest", "start_runtime"]

RUNTIMES = {kind.name: kind for kind in (OpenVino, OnnxRuntime, OnnxRuntimeGpu)}
_CLEAR_WIN = 0.85  # a later runtime must take under this share of the time, so that noise does not decide


def runtimes_for(path: Path) -> list[str]:
    """The names of the runtimes on this machine that can run the file."""
    names = [OpenVino.name] if find_spec("openvino") else []
    if path.suffix.lower() != ".xml" and find_spec("onnxruntime"):
        names += [OnnxRuntime.name, *([OnnxRuntimeGpu.name] if gpu_providers() else [])]
    if not names:
        other = "" if path.suffix.lower() == ".xml" else " or `pip install onnxruntime`"
        raise InsulatorError(f"{path}: nothing here can run it; `pip install openvino`{other}")
    return names


def start_runtime(path: Path, name: str, callers: int) -> Runtime:
    """`callers` is the number of threads that will call it at once; the cores are divided among them."""
    if name not in runtimes_for(path):
        raise InsulatorError(f"{path}: this machine runs it on {' or '.join(runtimes_for(path))}, not on {name}")
    try:
        return RUNTIMES[name](path, callers)
    except Exception as error:  # ONNX Runtime's errors have no narrower base in common
        raise InsulatorError(f"{path}: {name} cannot load it: {str(error).strip().splitlines()[-1]}") from error


def start_fastest(path: Path, callers: int, size_of: Callable[[Runtime], int]) -> Runtime:
    """Timed once, then remembered. `size_of` gives the side of an input that the model takes."""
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
