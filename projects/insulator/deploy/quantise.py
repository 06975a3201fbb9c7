"""INT8 by post-training quantisation, as one ONNX graph that both runtimes take."""

import logging
import random
from collections.abc import Mapping, Sequence

import numpy as np
import onnx

from insulator.core.detector import Detector, Network
from insulator.core.photo import Photo
from insulator.core.spec import ModelSpec
from insulator.core.telemetry import silence
from insulator.datasets.record import Record
from insulator.deploy.graph import decoding_nodes


def calibration_inputs(
    network: Network, presets: Mapping[str, ModelSpec], records: Sequence[Record], count: int
) -> list[np.ndarray]:
    """What detection really feeds the network for these photos: whole frames and second-pass crops, for each preset."""
    inputs: list[np.ndarray] = []

    def recording(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inputs.extend(pixels)
        return network(pixels)

    for record in random.Random(0).sample(records, len(records)):
        photo = Photo(record.path)
        for spec in presets.values():
            Detector(recording, spec)([photo])
        if len(inputs) >= count:
            break
    return inputs


def quantise(graph: onnx.ModelProto, inputs: Sequence[np.ndarray]) -> onnx.ModelProto:
    """Box decoding stays in floating point: 256 levels across an image would be several pixels apart."""
    silence()
    import nncf

    nncf.set_log_level(logging.ERROR)
    quantised = nncf.quantize(
        graph,
        nncf.Dataset([{"pixels": pixels[None]} for pixels in inputs]),
        subset_size=len(inputs),
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.IgnoredScope(names=decoding_nodes(graph), validate=False),
    )
    onnx.helper.set_model_props(quantised, {each.key: each.value for each in graph.metadata_props})
    return quantised
