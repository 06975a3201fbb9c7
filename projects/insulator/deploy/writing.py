"""Writing a network as ONNX and OpenVINO files, each of which must first pass the drift check."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
from torch import nn

from insulator.core.errors import InsulatorError
from insulator.datasets.record import Dataset, Record
from insulator.deploy.drift import WORKERS, Drift, DriftCheck
from insulator.deploy.graph import trace, trace_examiner
from insulator.deploy.quantise import calibration_inputs, candidates, quantise_examiner
from insulator.inference.exported import examiner_of, load_exported
from insulator.inference.runtimes import runtimes_for
from insulator.inference.runtimes.openvino import shared_core
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Examiner
from insulator.models.network import on_arrays

CALIBRATION_INPUTS = 300
_SUFFIXES = {"onnx": ".onnx", "openvino": ".xml"}

_Drifts = dict[tuple[str, str], Drift]  # by runtime and preset
_Log = Callable[[str], None]


@dataclass(frozen=True)
class Export:
    path: Path
    drifts: _Drifts


def export_network(
    network: nn.Module,
    presets: Mapping[str, ModelSpec],
    dataset: Dataset,
    stem: Path,
    *,
    examiner: nn.Module | None = None,
    precisions: Sequence[str] = ("fp32", "int8"),
    formats: Sequence[str] = ("onnx", "openvino"),
    views: int | None = None,
    inputs: int | None = None,
    provenance: Mapping[str, object] | None = None,
    log: _Log = lambda line: None,
) -> list[Export]:
    """Write `<stem>.onnx`, `<stem>.xml`, `<stem>.int8.onnx` and `<stem>.int8.xml`, or those asked for.

    `network` is on the CPU in eval mode, and maps tensors as a `inference.detector.Network` maps arrays. So does
    an `examiner`, which is written beside each file.
    INT8 is calibrated on training photos, and drift is measured on validation photos. `presets` must hold "default".
    A file that drifts is not written, and ends the export with an `InsulatorError`.
    `views` caps the drift check, and `inputs` is the number that calibrate INT8.
    """
    calibrating, checking = dataset.splits["train"], dataset.splits["val"]
    if not checking:
        log("There are no validation photos, so drift is measured on training photos, where it shows less")
        calibrating, checking = calibrating[::2], calibrating[1::2]
    checking = _in_classes(presets["default"].classes, checking, dataset.classes)

    reference, second = on_arrays(network), examiner and on_arrays(examiner)
    check, done, traced_second = DriftCheck(reference, presets, checking, views, second), [], None
    if examiner:
        side = next(stage.side for spec in presets.values() if (stage := spec.stage(Examiner)))
        traced_second, mark = trace_examiner(examiner, side)
        provenance = {**(provenance or {}), "examiner": mark}
    traced = trace(network, presets, provenance)
    stem.parent.mkdir(parents=True, exist_ok=True)
    for precision in precisions:
        with TemporaryDirectory(dir=stem.parent, prefix=".export-") as scratch:
            graphs, beside, name = iter([traced]), traced_second, stem.name
            if precision == "int8":
                samples, windows = calibration_inputs(
                    reference, second, presets, calibrating, inputs or CALIBRATION_INPUTS
                )
                beside = traced_second and quantise_examiner(traced_second, windows)
                graphs, name = candidates(traced, samples, Path(scratch)), f"{name}.int8"
            (drafts := Path(scratch) / "drafts").mkdir()
            paths = [drafts / (name + _SUFFIXES[kind]) for kind in formats]
            if beside:
                for path in paths:
                    _save(beside, examiner_of(path))
            passed = _first_to_pass(graphs, paths, check, precision, log)
            for file in sorted(drafts.iterdir()):
                log(f"Wrote {file.replace(stem.with_name(file.name))}")
        done += [Export(stem.with_name(path.name), drifts) for path, drifts in passed.items()]
    return done


def _in_classes(classes: Sequence[str], records: Sequence[Record], names: Sequence[str]) -> list[Record]:
    """`records`, whose labels index `names`, with only the boxes of `classes`, and labelled by those."""
    label_of = np.array([classes.index(name) if name in classes else -1 for name in names])
    relabelled = []
    for record in records:
        labels = label_of[record.labels]
        relabelled.append(replace(record, boxes=record.boxes[labels >= 0], labels=labels[labels >= 0]))
    if not any(len(record.labels) for record in relabelled):
        raise InsulatorError(f"cannot check the export: no validation photo has a label of {', '.join(classes)}")
    return relabelled


def _first_to_pass(
    graphs: Iterable[onnx.ModelProto], paths: Sequence[Path], check: DriftCheck, precision: str, log: _Log
) -> dict[Path, _Drifts]:
    """Leave at `paths` the first graph that passes in each of their formats."""
    limit, failure = check.limit(precision), ""
    for graph in graphs:
        if failure:
            log("That is too far; trying another quantisation")
        passed: dict[Path, _Drifts] = {path: {} for path in paths}
        for path, runtime, preset, drift in _measure(graph, paths, check, limit.views):
            log(failure := f"{path.name} on {runtime}, preset {preset}: {drift}")
            if not drift.within(limit):
                break
            passed[path][runtime, preset] = drift
        else:
            return passed
    raise InsulatorError(
        f"{failure}. It may lose {limit.map50:g} mAP50 and must agree on {limit.agreement:g}%, "
        f"so it was not written{'. Use the FP32 export' if precision == 'int8' else ''}"
    )


def _measure(
    graph: onnx.ModelProto, paths: Sequence[Path], check: DriftCheck, views: int
) -> Iterator[tuple[Path, str, str, Drift]]:
    """OpenVINO usually makes the very same network of both formats, which is then measured once."""
    spec, measured = check.presets["default"], {}
    side = -(-spec.size // spec.stride) * spec.stride
    noise = np.random.default_rng(0).integers(0, 256, (1, side, side, 3), np.uint8)
    for path in paths:
        _save(graph, path)
        for runtime in runtimes_for(path):
            for preset in check.presets:
                loaded = load_exported(path, preset, runtime=runtime, callers=WORKERS)
                answer = b"".join(output.tobytes() for output in loaded.network(noise))
                if (key := (runtime, answer, preset)) not in measured:
                    measured[key] = check.measure(loaded.network, preset, views, loaded.examiner)
                yield path, runtime, preset, measured[key]


def _save(graph: onnx.ModelProto, path: Path) -> None:
    if path.suffix == ".onnx":
        onnx.save(graph, path)
        return
    model = shared_core().read_model(graph.SerializeToString())
    import openvino  # after the core, which switches its telemetry off

    openvino.save_model(model, path, compress_to_fp16=False)
