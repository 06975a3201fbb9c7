"""OpenVINO on the CPU."""

import locale
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from queue import LifoQueue
from typing import Any

import numpy as np

from insulator.core.telemetry import silence
from insulator.inference.runtimes.base import METADATA_KEY, Runtime, cores

type _Infer = Callable[[np.ndarray], tuple[np.ndarray, ...]]


@cache
def shared_core() -> Any:
    """One for the whole process. Each core gives the thread a stack for signals, and cores that are freed out of order
    leave it one that is gone, so that the next Ctrl-C or child's exit is a segmentation fault."""
    silence()
    import openvino

    return openvino.Core()


def _is_cramped() -> bool:
    """Whether `ulimit -v` leaves too little room for a compiled model of each shape. OpenVINO would hang, not fail."""
    if sys.platform == "win32":
        return False
    import resource

    return 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < 4_000_000_000


class OpenVino(Runtime):
    """One compiled model takes any shape. Each usual shape gets its own, which is a fifth faster.

    The two round differently, so the choice goes by shape alone and never by what has come before.
    """

    name = "openvino"
    _first_run, _has_run = threading.Lock(), False

    def __init__(self, path: Path, callers: int) -> None:
        self._core, self._streams = shared_core(), min(callers, cores())
        self._model, self._locale = self._core.read_model(path), locale.setlocale(locale.LC_CTYPE)
        key = ["framework", METADATA_KEY]  # where OpenVINO keeps an ONNX file's metadata
        self.metadata = self._model.get_rt_info(key).astype(str) if self._model.has_rt_info(key) else None
        self._any_shape = self._compile(self._model)
        self._own: dict[tuple[int, ...], _Infer] = {}
        self._compiling: dict[tuple[int, ...], threading.Lock] = {}  # by shape, so that two can compile at once

    def _compiled(self, model: Any, options: dict[str, Any]) -> Any:
        """OpenVINO changes the process's locale for a moment, and two threads at once can leave it at ASCII."""
        try:
            return self._core.compile_model(model, "CPU", options)
        finally:
            locale.setlocale(locale.LC_CTYPE, self._locale)

    def _compile(self, model: Any) -> _Infer:
        # With several streams, OpenVINO 2026 sometimes gives wrong scores from a model of no fixed shape. Such a model
        # is compiled once for each caller instead, when that caller first needs it.
        copies = self._streams if model.is_dynamic() else 1
        options = {
            # Left to itself OpenVINO computes in bf16 or f16 where it can, and results differ between machines.
            "INFERENCE_PRECISION_HINT": "f32",
            "NUM_STREAMS": self._streams // copies,
            "INFERENCE_NUM_THREADS": cores() // copies,
            "ENABLE_CPU_PINNING": False,
            **({"CACHE_DIR": str(self.cache)} if self.cache else {}),
        }
        compiled = self._compiled(model, options)
        idle: LifoQueue[Any] = LifoQueue()
        for _ in range(copies - 1):
            idle.put(None)
        for _ in range(self._streams // copies):
            idle.put(compiled.create_infer_request())

        def infer(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
            request = idle.get()
            try:
                if request is None:
                    request = self._compiled(model.clone(), options).create_infer_request()
                # OpenVINO's bindings set themselves up in a process's first inference, and deadlock on the GIL if a
                # second thread joins in.
                with nullcontext() if OpenVino._has_run else OpenVino._first_run:
                    outputs = request.infer(pixels, share_inputs=True).to_tuple()
                    OpenVino._has_run = True
                return outputs
            finally:
                idle.put(request)

        return infer

    def _run(self, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        shape = pixels.shape[1:3]
        if shape in self.usual_shapes and shape not in self._own:
            with self._compiling.setdefault(shape, threading.Lock()):
                if shape not in self._own:
                    self._own[shape] = self._compile_for(pixels)
        return self._own.get(shape, self._any_shape)(pixels)

    def _compile_for(self, pixels: np.ndarray) -> _Infer:
        if self._model.is_dynamic() and not _is_cramped():
            with suppress(RuntimeError):  # OpenVINO cannot fix the shapes of every graph that it can run
                model = self._model.clone()
                model.reshape(list(pixels.shape))
                return self._compile(model)
        return self._any_shape
