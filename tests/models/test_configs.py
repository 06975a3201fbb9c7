"""Every row of the papers' tables trains and predicts, and is the network that its name says."""

import json
import math
import shutil

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from insulator.config.load import CONFIGS, load_config, without_pretraining
from insulator.config.model import resolve_model
from insulator.datasets.synthetic import write_scenes
from insulator.engine.earlier import keep_scratch_start
from insulator.engine.loading import build_model, load_trained
from insulator.engine.training import train

ROWS = sorted([*CONFIGS.glob("ablations/*.py"), *CONFIGS.glob("baselines/*.py"), CONFIGS / "yolov5s.py"])
SIZE = 64


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), counts={"train": 2, "val": 1}, size=(128, 96))


@pytest.mark.parametrize("path", ROWS, ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_row_trains_and_predicts_without_a_download(path, scenes, tmp_path, monkeypatch):
    monkeypatch.setattr("insulator.engine.hooks.checkpoints.plot_history", lambda *given: None)  # a third of the time
    config = load_config(path, dict(data_root=str(scenes), image_size=SIZE, epochs=1, batch_size=2))
    config.model = without_pretraining(config.model)
    work_dir = train(config, tmp_path / "run")
    (epoch,) = map(json.loads, (work_dir / "history.jsonl").read_text().splitlines())
    assert 0 < epoch["loss"] < math.inf
    trained = load_trained(config, work_dir / "last.pth")
    shutil.rmtree(work_dir)  # together, the checkpoints would take gigabytes
    assert all(torch.isfinite(weight).all() for weight in trained.model.parameters())
    boxes, scores = trained.detector().network(
        np.random.default_rng(0).integers(256, size=(1, SIZE, SIZE, 3), dtype="u1")
    )
    assert boxes.shape[1] > 0
    assert scores.shape == (*boxes.shape[:2], 2)
    assert np.isfinite(boxes).all()
    assert 0 < scores.max() <= 1


def resolved(name, changes=None):
    config = load_config(CONFIGS / f"{name}.py")
    config.merge_from_dict(dict(model=changes or {}))
    return resolve_model(config.model, num_classes=2, image_size=640)


@pytest.mark.parametrize(
    ("row", "paper"), [("insulator_yolo", "insulator_yolo_sfid"), ("ml_yolov5", "ml_yolov5_cplid")]
)
def test_the_last_rows_are_the_papers_models(row, paper):
    row, paper = load_config(CONFIGS / f"ablations/{row}.py"), load_config(CONFIGS / f"{paper}.py")
    for key in ("model", "inference", "distillation"):
        assert row.get(key) == paper.get(key)


def test_the_teacher_is_its_row():
    teacher = load_config(CONFIGS / "ablations/ml_yolov5.py").distillation.teacher
    assert resolved("ablations/m_yolov5s", teacher) == resolved("ablations/m_yolov5m")


def test_table_4_builds_up_to_insulator_yolo():
    built_up, whole = resolved("ablations/ghostnetv2_se_cbam_bifpn"), resolved("ablations/insulator_yolo")
    assert [key for key in whole if whole[key] != built_up[key]] == ["bbox_head"]


@pytest.mark.parametrize("described", [True, False])
@pytest.mark.parametrize("name", ["faster_rcnn", "retinanet", "efficientdet"])
@pytest.mark.slow
def test_a_baseline_that_was_trained_from_scratch_keeps_its_inputs_and_anchors(name, described):
    config = load_config(name)
    old = dict(
        rpn_head=dict(anchor_generator=dict(scales=[8])), bbox_head=dict(anchor_generator=dict(octave_base_scale=4))
    )
    model = keep_scratch_start(config, dict(model=old) if described else {}).model
    assert dict(model.data_preprocessor).items() >= dict(mean=None, std=None).items()
    anchors = model.get("rpn_head", model.get("bbox_head")).anchor_generator
    assert anchors.get("scales", anchors.get("octave_base_scale")) in ([8], 4)
    assert keep_scratch_start(config, dict(model=config.model)).model == config.model


@pytest.mark.slow
def test_mmdets_backbones_take_timms_weights_from_the_hub_or_from_a_file(tmp_path, monkeypatch):
    weights = timm.create_model("resnet18").state_dict()
    save_file(weights, tmp_path / "model.safetensors")
    hub = {"timm/resnet18.tv_in1k": weights}
    monkeypatch.setattr("insulator.models.backbones.timm.load_state_dict_from_hf", lambda name, **_: hub[name])
    for changes in ({}, {"model.backbone.init_cfg.checkpoint": str(tmp_path / "model.safetensors")}):
        backbone = build_model(load_config("centernet", changes), 2).backbone
        backbone.init_weights()
        assert all(torch.equal(weight, weights[key]) for key, weight in backbone.state_dict().items())
