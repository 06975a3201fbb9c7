"""INT8 by post-training quantisation, as one ONNX graph that both runtimes take."""

import logging
import random
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx

from insulator.core.errors import InsulatorError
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
_SMOOTHING = 0.7


def calibration_inputs(
    network: Network, examiner: Network | None, presets: Mapping[str, ModelSpec], records: Sequence[Record], count: int
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """What detection really feeds the network for these photos, with each preset, and what it feeds the examiner."""
    inputs: list[np.ndarray] = []
    windows: list[np.ndarray] = []

    def recording(called: Network, seen: list[np.ndarray]) -> Network:
        def call(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
            seen.extend(pixels)
            return called(pixels)

        return call

    for record in random.Random(0).sample(records, len(records)):
        photo = Photo(record.path)
        for spec in presets.values():
            Detector(recording(network, inputs), spec, examiner and recording(examiner, windows))([photo])
        if len(inputs) >= count and (windows or not examiner):
            return inputs, windows
    if examiner and not windows:
        raise InsulatorError(
            "the model finds no candidate in the training photos, so its examiner cannot be calibrated"
        )
    return inputs, windows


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
        unquantised = {*fragile_nodes(graph), *last_nodes(graph, float_layers)}
        yield from sorted((quantise(graph, inputs, ranges, unquantised) for ranges in _RANGES), key=error)


def quantise_examiner(graph: onnx.ModelProto, windows: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Only the blocks' dense layers, which `trace_examiner` writes as convolutions."""
    others = (node.name for node in graph.graph.node if node.op_type != "Conv")
    unquantised = {*others, *fragile_nodes(graph), *last_nodes(graph, 3)}
    return quantise(graph, windows, "MEAN_MINMAX", unquantised, transformer=True)


def quantise(
    graph: onnx.ModelProto, inputs: Sequence[np.ndarray], ranges: str, unquantised: set[str], transformer: bool = False
) -> onnx.ModelProto:
    silence()
    import nncf
    from nncf.quantization.range_estimator import RangeEstimatorParametersSet

    nncf.set_log_level(logging.ERROR)
    quantised = nncf.quantize(
        graph,
        nncf.Dataset([{"pixels": pixels[None]} for pixels in inputs]),
        subset_size=len(inputs),
        model_type=nncf.ModelType.TRANSFORMER if transformer else None,
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.Scope(names=sorted(unquantised), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(
            activations_range_estimator_params=getattr(RangeEstimatorParametersSet, ranges),
            # Weights of 7 bits. With 8, sums saturate on CPUs without VNNI, and most defects are lost there.
            overflow_fix=nncf.OverflowFix.ENABLE,
            # A few of a transformer's channels are far larger than the rest. This moves the difference to the weights.
            smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(convolution=_SMOOTHING),
        ),
    )
    onnx.helper.set_model_props(quantised, {each.key: each.value for each in graph.metadata_props})
    return quantised
