"""A network with hand-set weights, which finds red and blue cells of a 16-pixel grid."""

from dataclasses import replace

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from torch import nn

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.record import Dataset, Record
from insulator.deploy.drift import LIMITS, DriftCheck, turned
from insulator.deploy.writing import export_network
from insulator.inference.exported import load_exported
from insulator.inference.letterbox import Enhancement
from insulator.inference.spec import ModelSpec

SPEC = ModelSpec(("red", "blue"), size=128, thresholds={"red": 0.5, "blue": 0.6})
PRESETS = {"default": SPEC, "fast": replace(SPEC, enhancement=Enhancement(), nms_iou=0.3)}


class CellFinder(nn.Module):
    def __init__(self, outlier_at=None):
        """`outlier_at` is a layer that blows up the unused green channel, which takes INT8's levels from the others."""
        super().__init__()
        self.mean, self.head = nn.Conv2d(3, 3, 16, 16, bias=False), nn.Conv2d(3, 2, 1)
        self.mean.weight.data = torch.eye(3)[..., None, None].repeat(1, 1, 16, 16) / 256
        self.head.weight.data = torch.tensor([[10.0, 0, -10], [-10, 0, 10]])[..., None, None]
        self.head.bias.data.fill_(-4)
        self.layers = nn.Sequential(*(nn.Conv2d(3, 3, 1, bias=False) for _ in range(6)))
        for index, layer in enumerate(self.layers):
            green = {index: 3000, index - 1: 1 / 3000}.get(outlier_at, 1)
            layer.weight.data = torch.diag(torch.tensor([1.0, green, 1.0]))[..., None, None]

    def columns(self, logits):
        return torch.arange(logits.shape[3])

    def forward(self, pixels):
        logits = self.head(self.layers(self.mean(pixels.permute(0, 3, 1, 2).float() / 255).relu()))
        y, x = torch.meshgrid(torch.arange(logits.shape[2]), self.columns(logits), indexing="ij")
        boxes = 16.0 * torch.stack([x, y, x + 1, y + 1], -1).reshape(1, -1, 4)
        return boxes, logits.flatten(2).transpose(1, 2).sigmoid()


class ShapeBaker(CellFinder):
    def columns(self, logits):
        return torch.arange(logits.shape[3]) + 8 - int(logits.shape[3])  # tracing freezes the int


class Shifted(CellFinder):
    def columns(self, logits):
        return torch.arange(logits.shape[3]) + int(torch.jit.is_tracing())


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("cells"), np.random.default_rng(0)

    def record(name):
        pixels = rng.integers(60, 120, (96, 128, 3), np.uint8)
        corners = 16 * np.stack(np.divmod(rng.choice(48, 4, replace=False), 6), axis=1)
        for index, (x, y) in enumerate(corners):
            pixels[y : y + 16, x : x + 16] = np.roll([rng.integers(200, 256), 0, 0], 2 * (index % 2))
        Image.fromarray(pixels).save(folder / name)
        return Record(folder / name, 128, 96, np.float32(np.hstack([corners, corners + 16])), np.arange(4) % 2)

    splits = {split: [record(f"{split}{index}.png") for index in range(3)] for split in ("train", "val", "test")}
    for unseen in splits["test"]:
        unseen.path.unlink()  # so that any look at the test split fails
    return Dataset(SPEC.classes, splits)


@pytest.fixture(scope="module")
def exports(tmp_path_factory, dataset):
    return export_network(CellFinder().eval(), PRESETS, dataset, tmp_path_factory.mktemp("out") / "v1.2")


def test_every_file_carries_its_presets_and_finds_the_cells(exports, dataset):
    assert [each.path.name for each in exports] == ["v1.2.onnx", "v1.2.xml", "v1.2.int8.onnx", "v1.2.int8.xml"]
    record = dataset.splits["val"][0]
    for each in exports:
        assert all((drift.views, round(drift.exported)) == (24, 100) for drift in each.drifts.values())
        for runtime, preset in each.drifts:
            detector = load_exported(each.path, preset, runtime=runtime)
            assert detector.spec == PRESETS[preset]
            (found,) = detector([Photo(record.path)], 0.5)
            assert sorted(np.c_[found.boxes, found.labels].tolist()) == sorted(
                np.c_[record.boxes, record.labels].tolist()
            )
    assert {runtime for runtime, _ in exports[2].drifts} >= {"openvino", "onnxruntime"}


def test_int8_rounds_all_convolutions_but_the_first_and_last_and_nothing_after_it(exports):
    nodes = onnx.load(exports[2].path).graph.node
    rounded = {node.output[0] for node in nodes if node.op_type == "DequantizeLinear"}
    assert [set(node.input[:2]) <= rounded for node in nodes if node.op_type == "Conv"] == [
        False,
        *[True] * 6,
        False,
    ]
    last = max(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    assert not [node.name for node in nodes[last:] if rounded & set(node.input)]


def test_int8_weights_leave_room_for_processors_without_vnni(exports):
    constants = map(onnx.numpy_helper.to_array, onnx.load(exports[2].path).graph.initializer)
    weights = [each.astype(int) for each in constants if each.ndim == 4 and each.dtype == np.int8]
    assert 63 <= max(np.abs(each).max() for each in weights) <= 64


def test_fp32_is_not_computed_in_bf16(exports, dataset):
    pixels = Photo(dataset.splits["val"][0].path).pixels()[None].copy()
    expected = CellFinder()(torch.from_numpy(pixels))[1].detach()
    np.testing.assert_allclose(load_exported(exports[1].path).network(pixels)[1], expected, rtol=1e-4)


@pytest.mark.parametrize("network", [Shifted(), ShapeBaker()])
def test_a_wrong_trace_is_not_written(tmp_path, dataset, network):
    with pytest.raises(InsulatorError, match=r"a\.onnx on openvino.* not written"):
        export_network(network.eval(), PRESETS, dataset, tmp_path / "a")
    assert not list(tmp_path.iterdir())


def test_a_network_that_int8_ruins_keeps_only_its_fp32_file(tmp_path, dataset):
    with pytest.raises(InsulatorError, match=r"a\.int8\.onnx .* Use the FP32 export"):
        export_network(CellFinder(outlier_at=0).eval(), PRESETS, dataset, tmp_path / "a", formats=["onnx"])
    assert [path.name for path in tmp_path.iterdir()] == ["a.onnx"]


def test_sensitive_last_layers_are_left_in_floating_point(tmp_path, dataset):
    lines, network = [], CellFinder(outlier_at=4).eval()
    (done,) = export_network(
        network, PRESETS, dataset, tmp_path / "a", precisions=["int8"], formats=["onnx"], log=lines.append
    )
    assert sum("trying another" in line for line in lines) == 2
    assert round(done.drifts["openvino", "default"].exported) == 100
    # OpenVINO's own streams got this model wrong at an unusual shape, in about every other load.
    pixels = np.random.default_rng(0).integers(0, 256, (1, 128, 96, 3), np.uint8)
    alone, *shared = (load_exported(done.path, runtime="openvino", callers=n).network(pixels)[1] for n in (1, *[2] * 8))
    np.testing.assert_allclose(shared, [alone] * 8, atol=1e-4)


def test_classes_go_by_name_and_training_photos_stand_in_for_absent_validation(tmp_path, dataset):
    train = [replace(record, labels=2 - record.labels) for record in dataset.splits["train"]]
    pooled = Dataset(("rust", "blue", "red"), {"train": train, "val": []})
    (done,) = export_network(
        CellFinder().eval(), PRESETS, pooled, tmp_path / "a", precisions=["fp32"], formats=["onnx"]
    )
    assert {(drift.views, round(drift.exported)) for drift in done.drifts.values()} == {(8, 100)}
    with pytest.raises(InsulatorError, match="no validation photo has a label of red, blue"):
        export_network(CellFinder().eval(), PRESETS, replace(dataset, classes=("a", "b")), tmp_path / "b")


def test_scores_that_all_fall_pass_map_but_not_the_check(exports, dataset):
    network = load_exported(exports[0].path, runtime="onnxruntime").network
    check = DriftCheck(network, PRESETS, dataset.splits["val"])
    drift = check.measure(lambda pixels: (network(pixels)[0], network(pixels)[1] / 2), "default", 8)
    assert (drift.exported, drift.agreement, drift.within(LIMITS["int8"])) == (drift.reference, 0, False)


def test_labels_turn_with_the_photo(dataset):
    record = replace(dataset.splits["val"][0], boxes=np.float32([[0, 16, 32, 24]]))
    record, photo = turned(record, np.zeros((48, 64, 3), np.uint8), (True, False, True))
    assert (photo.width, photo.height, record.boxes.tolist()) == (48, 64, [[8, 48, 12, 64]])
