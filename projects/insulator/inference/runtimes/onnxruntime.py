"""ONNX Runtime, on the CPU or a GPU."""

import threading
from contextlib import nullcontext
from pathlib import Path

import numpy as np

from insulator.core.telemetry import silence
from insulator.inference.runtimes.base import METADATA_KEY, Runtime, cores

# TensorRT and Core ML are left out: they build an engine for each input size, and crops come in many.
_GPU_PROVIDERS: dict[str, dict[str, str]] = {
    "CUDAExecutionProvider": {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"},
    "ROCMExecutionProvider": {},
    "DmlExecutionProvider": {},
}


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
        return [*gpu_providers(), *super()._providers()]


def gpu_providers() -> list[tuple[str, dict[str, str]]]:
    silence()
    import onnxruntime

    return [each for each in _GPU_PROVIDERS.items() if each[0] in onnxruntime.get_available_providers()]
