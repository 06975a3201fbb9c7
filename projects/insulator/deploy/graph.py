"""From a PyTorch detector to an ONNX graph that takes RGB bytes and gives boxes and scores before NMS."""

import hashlib
import io
import warnings
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy

import numpy as np
import onnx
import torch
from onnx.helper import make_node
from onnx.numpy_helper import from_array, to_array
from torch import nn

from insulator.inference.exported import describe
from insulator.inference.runtimes import METADATA_KEY
from insulator.inference.search import WindowMaps
from insulator.inference.spec import ModelSpec

_OPSET = 17


def trace(
    network: nn.Module, presets: Mapping[str, ModelSpec], provenance: Mapping[str, object] | None = None
) -> onnx.ModelProto:
    """The graph takes one image, of any size unless every preset gives it the same square."""
    side = -(-presets["default"].size // presets["default"].stride) * presets["default"].stride
    fixed = all(spec.square and spec.size == side for spec in presets.values())
    axes = {"pixels": {1: "height", 2: "width"}, "boxes": {1: "anchors"}, "scores": {1: "anchors"}}
    axes["strings"] = {2: "rows", 3: "columns"}
    graph = _traced(network, side, ["boxes", "scores", "strings"], None if fixed else axes)
    _avoid_scalar_gathers(graph.graph)
    onnx.helper.set_model_props(graph, {METADATA_KEY: describe(presets, provenance)})
    return graph


def trace_examiner(examiner: nn.Module, side: int) -> tuple[onnx.ModelProto, str]:
    """The graph, which takes one window, and the mark by which its model knows it."""
    examiner = deepcopy(examiner)
    for name, layer in [*examiner.named_modules()]:
        if isinstance(layer, nn.Linear):
            examiner.set_submodule(name, _AsConvolution(layer))
    graph = _traced(examiner, side, list(WindowMaps._fields), None)
    mark = hashlib.sha256(graph.SerializeToString()).hexdigest()[:16]
    onnx.helper.set_model_props(graph, {METADATA_KEY: mark})
    return graph, mark


class _AsConvolution(nn.Module):
    """A dense layer over (B, N, C) tokens. Without VNNI, OpenVINO's INT8 is fast only in convolutions."""

    def __init__(self, dense: nn.Linear) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(dense.weight[..., None, None]), dense.bias

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return torch.conv2d(tokens[:, None].permute(0, 3, 1, 2), self.weight, self.bias).permute(0, 2, 3, 1)[:, 0]


def _traced(network: nn.Module, side: int, names: list[str], axes: dict[str, dict[int, str]] | None) -> onnx.ModelProto:
    blank, stream = torch.zeros(1, side, side, 3, dtype=torch.uint8), io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # they guess at what tracing may get wrong, which the drift check measures
        outputs = names[: len(network(blank))]
        torch.onnx.export(
            network,
            (blank,),
            stream,  # type: ignore[arg-type]
            input_names=["pixels"],
            output_names=outputs,
            dynamic_axes=axes and {name: axes[name] for name in ("pixels", *outputs)},
            opset_version=_OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(stream.getvalue())


def _avoid_scalar_gathers(graph: onnx.GraphProto) -> None:
    """Rewrite `x[..., i]` as `x[..., [i]].squeeze(-1)`.

    At a fixed input size, OpenVINO 2026 mis-simplifies `stack([a[..., 0] - b[..., 0], ...])`, which is how mmdet
    decodes boxes, and then cannot compile the model.
    """
    makers, nodes = {name: node for node in graph.node for name in node.output}, []
    for node in graph.node:
        data, index = map(makers.get, node.input) if node.op_type == "Gather" else (None, None)
        if not data or not index or data.op_type == "Shape" or index.op_type != "Constant" or index.attribute[0].t.dims:
            nodes.append(node)
            continue
        axis = next((each.i for each in node.attribute if each.name == "axis"), 0)
        indices, axes, kept = (f"{node.name}/{part}" for part in ("indices", "axes", "kept"))
        nodes += [
            make_node("Constant", [], [indices], indices, value=from_array(to_array(index.attribute[0].t)[None])),
            make_node("Constant", [], [axes], axes, value=from_array(np.array([axis], np.int64))),
            make_node("Gather", [node.input[0], indices], [kept], kept, axis=axis),
            make_node("Squeeze", [kept, axes], node.output, node.name),
        ]
    del graph.node[:]
    used = {name for node in nodes for name in node.input} | {output.name for output in graph.output}
    graph.node.extend(node for node in nodes if not used.isdisjoint(node.output))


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


def fragile_nodes(graph: onnx.ModelProto) -> list[str]:
    """The first convolution with what precedes it, and the depthwise ones: few operations, and much rounding error."""
    nodes = graph.graph.node
    first = next((index for index, node in enumerate(nodes) if node.op_type == "Conv"), -1)
    grouped = [node for node in nodes if any(each.name == "group" and each.i > 1 for each in node.attribute)]
    return [node.name for node in (*nodes[: first + 1], *grouped)]
