"""The real architectures, untrained."""

import numpy as np
import onnx
import pytest
import torch

from insulator.cli.main import main
from insulator.config.load import CONFIGS, load_config
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.synthetic import CLASSES, write_scenes
from insulator.deploy.export import export
from insulator.deploy.graph import trace
from insulator.engine.checkpoint import write_checkpoint
from insulator.engine.loading import build_model
from insulator.inference.exported import load_exported
from insulator.inference.spec import ModelSpec
from insulator.models.network import DenseNetwork


def untrained(name):
    torch.manual_seed(0)
    model = build_model(load_config(CONFIGS / f"{name}.py"), len(CLASSES))
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        model.train().extract_feat(torch.rand(2, 3, 160, 160))  # fresh statistics would let the maps fade to nothing
    return model.eval()


@pytest.mark.parametrize(
    "name", ["insulator_yolo_sfid", "ml_yolov5_cplid", "baselines/yolov7_tiny", "baselines/yolov8s"]
)
def test_both_runtimes_give_pytorchs_boxes_at_another_shape(tmp_path, name):
    network = DenseNetwork(untrained(name)).eval()
    onnx.save(trace(network, {"default": ModelSpec(CLASSES, size=64)}), tmp_path / "a.onnx")
    pixels = np.random.default_rng(0).integers(0, 256, (1, 96, 160, 3), np.uint8)
    with torch.no_grad():
        boxes, scores = network(torch.from_numpy(pixels))
    for runtime in ("openvino", "onnxruntime"):
        found = load_exported(tmp_path / "a.onnx", runtime=runtime).network(pixels)
        np.testing.assert_allclose(found[0], boxes, atol=0.2, rtol=0.005)
        np.testing.assert_allclose(found[1], scores, rtol=0.02)


def test_a_graph_of_fixed_size_compiles(tmp_path):
    network = DenseNetwork(untrained("insulator_rt")).eval()
    onnx.save(trace(network, {"default": ModelSpec(CLASSES, size=96, square=True)}), tmp_path / "a.onnx")
    pixels = np.random.default_rng(0).integers(0, 256, (1, 96, 96, 3), np.uint8)
    boxes, *_ = load_exported(tmp_path / "a.onnx", runtime="openvino").network(pixels)
    np.testing.assert_allclose(boxes, network(torch.from_numpy(pixels))[0].detach(), atol=0.2, rtol=0.005)


def test_the_command_writes_what_inspection_loads(tmp_path):
    data = write_scenes(tmp_path / "data", counts={"train": 2, "val": 1})
    thresholds = {"default": {"insulator": 0.7, "broken": 0.8}, "fast": {"insulator": 0.6, "broken": 0.9}}
    meta = {"classes": list(CLASSES), "thresholds": thresholds, "size": 96, "size_from_flag": True}
    write_checkpoint(tmp_path / "best.pth", state_dict=untrained("insulator_rt").state_dict(), meta=meta)
    options = ["--data", str(data), "--format", "openvino", "--precision", "fp32"]
    assert main(["export", "insulator_rt", str(tmp_path / "best.pth"), *options]) == 0
    detector = load_exported(tmp_path / "best.xml")
    assert {name: spec.thresholds for name, spec in detector.presets.items()} == thresholds
    assert (detector.spec.size, detector.presets["fast"].size) == (96, 512)
    assert len(detector([Photo(next(data.glob("images/val/*")))])[0])


def test_a_detector_that_chooses_its_own_boxes_is_refused(tmp_path):
    with pytest.raises(InsulatorError, match="YOLO baselines"):
        export(build_model(load_config(CONFIGS / "baselines/centernet.py"), 2), {}, None, tmp_path / "a")
