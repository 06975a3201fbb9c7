"""Running an exported network on OpenVINO or ONNX Runtime, for any input size and from several threads."""

import locale
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path
from queue import LifoQueue
from typing import Any

import numpy as np

from insulator.core.errors import InsulatorError
from insulator.core.telemetry import silence

METADATA_KEY = "insulator"
# TensorRT and Core ML are left out: they build an engine for each input size, and crops come in many.
_GPU_PROVIDERS: dict[str, dict[str, str]] = {
    "CUDAExecutionProvider": {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"},
    "ROCMExecutionProvider": {},
    "DmlExecutionProvider": {},
}

_Infer = Callable[[np.ndarray], tuple[np.ndarray, ...]]


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _is_cramped() -> bool:
    """Whether `ulimit -v` leaves too little room for a compiled model of each shape. OpenVINO would hang, not fail."""
    if sys.platform == "win32":
        return False
    import resource

    return 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] < 4_000_000_000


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


class OpenVino(Runtime):
    """One compiled model takes any shape. Each usual shape gets its own, which is a fifth faster.

    The two round differently, so the choice goes by shape alone and never by what has come before.
    """

    name = "openvino"
    _first_run, _has_run = threading.Lock(), False

    def __init__(self, path: Path, callers: int) -> None:
        silence()
        import openvino

        self._core, self._streams = openvino.Core(), min(callers, cores())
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


class OnnxRuntime(Runtime):
    name = "onnxruntime"

    def __init__(self, path: Path, callers: int) -> None:
        silence()
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # for its Windows builds that ignore the environment
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = max(1, cores() // callers)
        options.enable_mem_pattern = False  # it would keep a plan for each input size
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the cores also decode photos
        self._session = onnxruntime.InferenceSession(str(path), options, self._providers())
        self.metadata = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        one_at_a_time = "DmlExecutionProvider" in self._session.get_providers()
        self._turn = threading.Lock() if one_at_a_time else nullcontext()

    def _providers(self) -> list[tuple[str, dict[str, str]]]:
        return [("CPUExecutionProvider", {})]

    def _run(self, pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        with self._turn:
            return tuple(self._session.run(None, {"pixels": pixels}))


class OnnxRuntimeGpu(OnnxRuntime):
    name = "onnxruntime-gpu"

    def _providers(self) -> list[tuple[str, dict[str, str]]]:
        return [*_gpu_providers(), *super()._providers()]


RUNTIMES = {kind.name: kind for kind in (OpenVino, OnnxRuntime, OnnxRuntimeGpu)}


def _gpu_providers() -> list[tuple[str, dict[str, str]]]:
    silence()
    import onnxruntime

    return [each for each in _GPU_PROVIDERS.items() if each[0] in onnxruntime.get_available_providers()]


def runtimes_for(path: Path) -> list[str]:
    """The names of the runtimes on this machine that can run the file."""
    names = [OpenVino.name] if find_spec("openvino") else []
    if path.suffix.lower() != ".xml" and find_spec("onnxruntime"):
        names += [OnnxRuntime.name, *([OnnxRuntimeGpu.name] if _gpu_providers() else [])]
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
