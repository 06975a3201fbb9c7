"""Exported models: what they carry, and loading one as a `Detector`. No torch."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.core.photo import Photo
from insulator.inference.detector import Detector
from insulator.inference.letterbox import whole_view
from insulator.inference.runtimes import METADATA_KEY, Runtime, start_fastest, start_runtime
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Examiner, Strips

FORMAT_VERSION = 4  # version 1 has no string map, version 2 no roles, and version 3 no stages and no examiner
SUFFIXES = (".onnx", ".xml")
SHIPPED = Path(__file__).parents[1] / "weights" / "insulator_rt.int8.onnx"
SHIPPED_PRESETS = ("default", "fast")
_UNTUNED_THRESHOLD = 0.25


class ExportedDetector(Detector):
    def __init__(self, runtime: Runtime, path: Path, preset: str, callers: int) -> None:
        self.path, self.preset, self.runtime, self.callers = path, preset, runtime.name, callers
        self.presets = _presets(path, runtime)
        self.description = json.loads(runtime.metadata or "{}")
        if preset not in self.presets:
            raise InsulatorError(f"{path} has no preset {preset!r}, only {', '.join(self.presets)}")
        runtime.usual_shapes = frozenset(shape for spec in self.presets.values() for shape in _usual_shapes(spec))
        self.files, examiner = _files(path), None
        if self.presets[preset].stage(Examiner):
            examiner = self._start_examiner(examiner_of(path))
        if path == SHIPPED:  # users' own models come and go, and would fill the disk
            with suppress(OSError):
                (cache := user_cache_path("insulator") / "compiled").mkdir(parents=True, exist_ok=True)
                runtime.cache = cache if os.access(cache, os.W_OK) else None
        super().__init__(runtime, self.presets[preset], examiner)

    def _start_examiner(self, path: Path) -> Runtime:
        if not path.exists():
            raise InsulatorError(f"{self.path} needs its examiner beside it, as {path.name}: copy or rename both")
        examiner = start_runtime(path, self.runtime, self.callers)
        if examiner.metadata != self.description.get("examiner"):
            raise InsulatorError(f"{path} was not exported with {self.path.name}: copy or rename both")
        self.files = [*self.files, *_files(path)]
        return examiner


def examiner_of(path: Path) -> Path:
    """An examiner is a second file, beside its model."""
    return path.with_suffix(f".examiner{path.suffix}")


def _files(path: Path) -> list[Path]:
    return [path, path.with_suffix(".bin")] if path.suffix.lower() == ".xml" else [path]


def load_exported(
    path: Path | str = SHIPPED, preset: str = "default", *, runtime: str = "auto", callers: int = 1
) -> ExportedDetector:
    """`path` is an .onnx or .xml file from `insulator export`, or the name of one of the shipped model's presets.

    `callers` is the number of threads that will use the detector at once. One caller gets every core.
    """
    if path in SHIPPED_PRESETS:
        path, preset = SHIPPED, str(path) if preset == "default" else preset
    file = Path(path)
    if not file.exists():
        raise InsulatorError(f"{file}: no such model")
    if file.suffix.lower() not in SUFFIXES:
        raise InsulatorError(f"{file}: not an .onnx or .xml file; `insulator export CHECKPOINT` writes those")
    if runtime == "auto":
        started = start_fastest(file, callers, lambda candidate: _presets(file, candidate)["default"].size)
    else:
        started = start_runtime(file, runtime, callers)
    return ExportedDetector(started, file, preset, callers)


def thresholds_of(spec: ModelSpec) -> dict[str, float]:
    """The least score that makes a finding, for every class in order."""
    return {name: spec.thresholds.get(name, _UNTUNED_THRESHOLD) for name in spec.classes}


def describe(presets: Mapping[str, ModelSpec], provenance: Mapping[str, object] | None = None) -> str:
    """The text that an export carries."""
    specs = {name: spec.to_dict() for name, spec in presets.items()}
    return json.dumps({"version": FORMAT_VERSION, "presets": specs, **(provenance or {})})


def write_with(detector: ExportedDetector, presets: Mapping[str, ModelSpec], path: Path) -> None:
    """Copy an ONNX model and its examiner, with other presets. It needs no `onnx`, which the light install lacks."""

    def field(number: int, content: bytes) -> bytes:
        """As Protocol Buffers write text or a message: a tag, its length in digits of seven bits, and itself."""
        digits = [len(content) >> shift & 127 for shift in range(0, len(content).bit_length(), 7)]
        return bytes([number << 3 | 2, *(digit | 128 for digit in digits[:-1]), digits[-1]]) + content

    def entry(description: str) -> bytes:
        return field(14, field(1, METADATA_KEY.encode()) + field(2, description.encode()))  # ModelProto.metadata_props

    provenance = {key: value for key, value in detector.description.items() if key not in ("version", "presets")}
    before, old, after = detector.path.read_bytes().partition(entry(json.dumps(detector.description)))
    if not old:
        raise InsulatorError(f"{detector.path} was changed after `insulator export` wrote it; export it again")
    path.parent.mkdir(parents=True, exist_ok=True)
    examiner_of(detector.path).copy(examiner_of(path))
    with replacing(path) as file:
        file.write(before + entry(describe(presets, provenance)) + after)


def _usual_shapes(spec: ModelSpec) -> list[tuple[int, int]]:
    """The strips, and the first look at cameras' photos, which are 16:9, 3:2 or 4:3. Each takes tens of megabytes."""
    blanks = [Photo(np.zeros((height, 144, 3), np.uint8)) for height in (81, 96, 108)]
    wholes = [whole_view(blank, spec.first_size, replace(spec, enhancement=None)).pixels.shape[:2] for blank in blanks]
    return [*wholes, *(strips.cutter.shapes if (strips := spec.stage(Strips)) else ())]


def _presets(path: Path, runtime: Runtime) -> dict[str, ModelSpec]:
    if runtime.metadata is None:
        raise InsulatorError(f"{path}: it carries no classes or thresholds; `insulator export` did not write it")
    try:
        carried = json.loads(runtime.metadata)
        if carried["version"] > FORMAT_VERSION:
            raise InsulatorError(f"{path}: export format {carried['version']} needs a newer version of Insulator")
        return {name: ModelSpec.from_dict(values) for name, values in carried["presets"].items()}
    except (ValueError, KeyError, TypeError) as error:
        raise InsulatorError(f"{path}: its description cannot be read ({error}); export it again") from error
