"""INT8 by post-training quantisation, as one ONNX graph that both runtimes take."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from insulator.core.photo import Photo
from insulator.core.telemetry import silence
from insulator.datasets.record import Record
from insulator.deploy.graph import fragile_nodes, last_nodes
from insulator.inference.detector import Detector, Network
from insulator.inference.runtimes import OpenVino, start_runtime
from insulator.inference.spec import ModelSpec

# How NNCF sets an activation's range. The mean of each input's extremes gives finer steps, but it clips the rare
# strong responses, and those are the defects. The overall extremes clip nothing.
_RANGES = ("MEAN_MINMAX", "MINMAX")
# How many of the last convolutions stay in floating point. Box decoding always does: 256 levels across an image would
# be several pixels apart.
_FLOAT_LAYERS = (1, 4)


def calibration_inputs(
    network: Network, presets: Mapping[str, ModelSpec], records: Sequence[Record], count: int
) -> list[np.ndarray]:
    """What detection really feeds the network for these photos: whole frames and second-pass crops, for each preset."""
    inputs: list[np.ndarray] = []

    def recording(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        inputs.extend(pixels)
        return network(pixels)

    for record in random.Random(0).sample(records, len(records)):
        photo = Photo(record.path)
        for spec in presets.values():
            Detector(recording, spec)([photo])
        if len(inputs) >= count:
            break
    return inputs


def candidates(graph: onnx.ModelProto, inputs: Sequence[np.ndarray], scratch: Path) -> Iterator[onnx.ModelProto]:
    """Quantised graphs to try in turn: the closer to FP32 on `inputs` first, and the slower ones last."""

    def scores(model: onnx.ModelProto) -> np.ndarray:
        onnx.save(model, path := scratch / "candidate.onnx")
        network = start_runtime(path, OpenVino.name, callers=1)
        return np.concatenate([network(pixels[None])[1][0] for pixels in inputs])

    def error(model: onnx.ModelProto) -> float:
        """Relative to each class's own scores, or strings would drown out the rare defects."""
        return float((np.square(scores(model) - exact).sum(axis=0) / (np.square(exact).sum(axis=0) + 1e-9)).mean())

    exact = scores(graph)
    for float_layers in _FLOAT_LAYERS:
        yield from sorted((quantise(graph, inputs, ranges, float_layers) for ranges in _RANGES), key=error)


def quantise(graph: onnx.ModelProto, inputs: Sequence[np.ndarray], ranges: str, float_layers: int) -> onnx.ModelProto:
    silence()
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    nncf.set_log_level(logging.ERROR)
    unquantised = sorted({*fragile_nodes(graph), *last_nodes(graph, float_layers)})
    quantised = nncf.quantize(
        graph,
        nncf.Dataset([{"pixels": pixels[None]} for pixels in inputs]),
        subset_size=len(inputs),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.Scope(names=unquantised, validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            activations_range_estimator_params=getattr(RangeEstimatorParametersSet, ranges),
            # Weights of 7 bits. With 8, sums saturate on CPUs without VNNI, and most defects are lost there.
            overflow_fix=nncf.OverflowFix.ENABLE,
        ),
    )
    onnx.helper.set_model_props(quantised, {each.key: each.value for each in graph.metadata_props})
    return quantised
