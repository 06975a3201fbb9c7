"""Writing a network as ONNX and OpenVINO files, each of which must first pass the drift check."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from torch import nn

from insulator.core.errors import InsulatorError
from insulator.core.runtimes import runtimes_for, start_runtime
from insulator.core.spec import ModelSpec
from insulator.core.telemetry import silence
from insulator.datasets.record import Dataset
from insulator.deploy.drift import LIMITS, Drift, DriftCheck
from insulator.deploy.graph import trace
from insulator.deploy.quantise import calibration_inputs, quantise

CALIBRATION_INPUTS = 300
_SUFFIXES = {"onnx": ".onnx", "openvino": ".xml"}


@dataclass(frozen=True)
class Export:
    path: Path
    drifts: dict[tuple[str, str], Drift]  # by runtime and preset


def export_network(
    network: nn.Module,
    presets: Mapping[str, ModelSpec],
    dataset: Dataset,
    stem: Path,
    *,
    precisions: Sequence[str] = ("fp32", "int8"),
    formats: Sequence[str] = ("onnx", "openvino"),
    log: Callable[[str], None] = lambda line: None,
) -> list[Export]:
    """Write `<stem>.onnx`, `<stem>.xml`, `<stem>.int8.onnx` and `<stem>.int8.xml`, or those asked for.

    `network` is on the CPU in eval mode, and maps tensors as a `core.detector.Network` maps arrays.
    INT8 is calibrated on training photos, and drift is measured on validation photos. `presets` must hold "default".
    A file that drifts is not written, and ends the export with an `InsulatorError`.
    """
    classes = presets["default"].classes
    if dataset.classes != classes:
        raise InsulatorError(f"the model knows {', '.join(classes)}, but the data has {', '.join(dataset.classes)}")

    @torch.no_grad()
    def reference(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores = network(torch.from_numpy(pixels))
        return boxes.numpy(), scores.numpy()

    check = DriftCheck(reference, presets, dataset.splits["val"])
    traced, done = trace(network, presets), []
    stem.parent.mkdir(parents=True, exist_ok=True)
    for precision in precisions:
        graph, name = traced, stem.name
        if precision == "int8":
            inputs = calibration_inputs(reference, presets, dataset.splits["train"], CALIBRATION_INPUTS)
            graph, name = quantise(traced, inputs), f"{name}.int8"
        for kind in formats:
            path = stem.with_name(name + _SUFFIXES[kind])
            with TemporaryDirectory(dir=stem.parent, prefix=".export-") as folder:
                _save(graph, draft := Path(folder) / path.name)
                done.append(Export(path, _check(draft, check, list(presets), precision, log)))
                for file in sorted(Path(folder).iterdir()):
                    file.replace(path.with_name(file.name))
            log(f"Wrote {path}")
    return done


def _save(graph: onnx.ModelProto, path: Path) -> None:
    if path.suffix == ".onnx":
        onnx.save(graph, path)
        return
    silence()
    import openvino

    openvino.save_model(openvino.Core().read_model(graph.SerializeToString()), path, compress_to_fp16=False)


def _check(
    path: Path, check: DriftCheck, presets: Sequence[str], precision: str, log: Callable[[str], None]
) -> dict[tuple[str, str], Drift]:
    drifts, limit = {}, LIMITS[precision]
    for runtime in runtimes_for(path):
        network = start_runtime(path, runtime, callers=1)
        for preset in presets:
            drifts[runtime, preset] = drift = check.measure(network, preset, limit.views)
            line = f"{path.name} on {runtime}, preset {preset}: {drift}"
            if not drift.within(limit):
                raise InsulatorError(
                    f"{line}. It may lose {limit.map50:g} mAP50 and must agree on {limit.agreement:g}%, "
                    f"so it was not written{'. Use the FP32 export' if precision == 'int8' else ''}"
                )
            log(line)
    return drifts
