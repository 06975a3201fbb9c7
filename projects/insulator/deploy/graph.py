"""From a PyTorch detector to an ONNX graph that takes RGB bytes and gives boxes and scores before NMS."""

import io
import warnings
from collections import Counter
from collections.abc import Mapping

import onnx
import torch
from torch import nn

from insulator.core.exported import describe
from insulator.core.runtimes import METADATA_KEY
from insulator.core.spec import ModelSpec

_OPSET = 17


def trace(network: nn.Module, presets: Mapping[str, ModelSpec]) -> onnx.ModelProto:
    """The graph takes one image, of any size unless every preset gives it the same square."""
    side = -(-presets["default"].size // presets["default"].stride) * presets["default"].stride
    fixed = all(spec.square and spec.size == side for spec in presets.values())
    axes = {"pixels": {1: "height", 2: "width"}, "boxes": {1: "anchors"}, "scores": {1: "anchors"}}
    stream = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # they guess at what tracing may get wrong, which the drift check measures
        torch.onnx.export(
            network,
            (torch.zeros(1, side, side, 3, dtype=torch.uint8),),
            stream,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=["boxes", "scores"],
            dynamic_axes=None if fixed else axes,
            opset_version=_OPSET,
            dynamo=False,
        )
    graph = onnx.load_from_string(stream.getvalue())
    onnx.helper.set_model_props(graph, {METADATA_KEY: describe(presets)})
    return graph


def last_nodes(graph: onnx.ModelProto, convolutions: int) -> list[str]:
    """The last so many convolutions on the way to the outputs, with all that follows them, such as box decoding."""
    ahead: Counter[str] = Counter()  # for each tensor, the most convolutions between it and an output
    names = []
    for node in reversed(graph.graph.node):
        after = max(ahead[name] for name in node.output)
        if after < convolutions:
            names.append(node.name)
        for name in filter(None, node.input):
            ahead[name] = max(ahead[name], after + (node.op_type == "Conv"))
    return names
