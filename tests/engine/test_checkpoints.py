"""What a checkpoint holds, that opening one runs nothing, and starting from one."""

import json
import pickle
from pathlib import Path

import mmengine.device.utils
import pytest
import timm
import torch

from insulator.cli.main import main
from insulator.config.load import load_config, without_pretraining
from insulator.engine.checkpoint import read_checkpoint, thresholds_in, write_checkpoint
from insulator.engine.loading import build_model, load_trained
from insulator.engine.transfer import transfer

ANCHOR_FREE = """
model = dict(
    backbone=dict(_delete_=True, type="TimmBackbone", name="test_efficientnet", pretrained=False),
    neck=dict(_delete_=True, type="LightNeck", channels=8),
    bbox_head=dict(_delete_=True, type="AnchorFreeHead"),
)
epochs = 1
"""


class Payload:
    """Unpickling this freely makes a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.fixture
def ways_in(command, tiny, scenes, finished, tmp_path, monkeypatch):
    """Every command that opens the checkpoint `finished / "last.pth"`."""
    monkeypatch.chdir(tmp_path)
    path = finished / "last.pth"
    return [
        ["test", str(tiny), str(path), "--data", str(scenes)],
        command(tmp_path / "tuned", "--load-from", path, "epochs=1"),
        command(tmp_path / "taught", f"distillation.checkpoint={path}", "epochs=1"),
        command(finished.folder, "--resume"),
    ]


@pytest.mark.parametrize("save", [torch.save, lambda content, path: path.write_bytes(pickle.dumps(content, 2))])
def test_a_pickled_payload_is_refused_and_not_run(ways_in, refusal, finished, tmp_path, save):
    save({**finished.checkpoint(), "extra": Payload(tmp_path / "ran")}, finished / "last.pth")
    for arguments in ways_in:
        assert "unsafe to load" in refusal(arguments)
    assert not (tmp_path / "ran").exists()
    pickle.loads(pickle.dumps(Payload(tmp_path / "ran")))
    assert (tmp_path / "ran").exists()


def test_a_stored_config_is_never_run(ways_in, finished, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
    content = finished.checkpoint()
    content["meta"]["cfg"] = code  # where MMEngine keeps a config, and runs it on resuming
    torch.save(content, finished / "last.pth")
    (finished / "config.py").write_text(code)
    assert [main(arguments) for arguments in ways_in] == [0] * 4
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "is damaged"),
        (lambda path: path.write_bytes(b""), "is damaged"),
        (lambda path: path.write_text("hello"), "no checkpoint"),
        (lambda path: torch.save({"meta": {"format_version": 1}}, path), "it has no classes"),
        (lambda path: torch.save({"meta": {"format_version": 99}}, path), "needs a newer release"),
    ],
)
def test_a_bad_checkpoint_gets_one_line(ways_in, refusal, finished, spoil, message):
    spoil(finished / "last.pth")
    for arguments in ways_in:
        assert message in refusal(arguments)


def test_a_checkpoint_of_another_model_gets_one_line(ways_in, refusal):
    for arguments in ways_in[:3]:
        assert "is not the config's model" in refusal([*arguments, "--cfg-options", "model.backbone.widen_factor=0.25"])


def test_a_student_is_taught_and_holds_no_teacher(train, unbroken, run_in, tmp_path, capsys):
    student = train(tmp_path, "distillation.teacher.backbone.widen_factor=0.25")
    assert "the teacher is trained first" in capsys.readouterr().out
    assert all(row["loss_distill"] > 0 for row in student.history)
    assert student.history[-1]["loss_obj"] != unbroken.history[-1]["loss_obj"]
    for name in ("best.pth", "last.pth"):
        assert student.checkpoint(name)["state_dict"].keys() == unbroken.checkpoint(name)["state_dict"].keys()
        assert (student / name).stat().st_size == pytest.approx((unbroken / name).stat().st_size, rel=0.01)
    assert (student / "teacher" / "best.pth").stat().st_size > 5 * (student / "best.pth").stat().st_size


@pytest.mark.parametrize("text", ["", ANCHOR_FREE], ids=["YOLOv5's head", "the anchor-free head"])
@pytest.mark.slow
def test_classes_are_carried_over_by_name(child, tmp_path, text):
    config, path = load_config(child(text)), tmp_path / "old.pth"
    old, new = build_model(config, 3).eval(), build_model(config, 4).eval()
    meta = dict(classes=["a", "b", "c"], thresholds={}, size=64, size_from_flag=False)
    for parameter in old.bbox_head.parameters():
        torch.nn.init.normal_(parameter)
    write_checkpoint(path, state_dict=old.state_dict(), meta=meta)
    assert transfer(new, ["c", "x", "a", "y"], path) == ["c", "a"]
    images = torch.rand(1, 3, 64, 64)
    (old_classes, *old_rest), (new_classes, *new_rest) = (model(images, mode="tensor") for model in (old, new))
    torch.testing.assert_close(new_rest, old_rest)  # boxes, and objectness
    for before, after in zip(old_classes, new_classes, strict=True):
        before, after = before.unflatten(1, (-1, 3)), after.unflatten(1, (-1, 4))
        torch.testing.assert_close(after[:, :, [0, 2]], before[:, :, [2, 0]])
        assert not torch.allclose(after[:, :, 1], before[:, :, 1])


def test_fine_tuning_and_resuming_download_no_backbone(train, child, tmp_path, monkeypatch, capsys):
    config, create, asked = child(ANCHOR_FREE), timm.create_model, []
    monkeypatch.setattr(
        timm, "create_model", lambda name, pretrained=False, **rest: asked.append(pretrained) or create(name, **rest)
    )
    first = train(tmp_path / "first", "model.backbone.pretrained=True", config=config)
    assert asked.count(True) == 1
    train(first.folder, "model.backbone.pretrained=True", "--resume", config=config)
    options = ("model.backbone.pretrained=True", "data.rename.broken=cracked", "optimizer.lr=1e-9")
    tuned = train(tmp_path / "tuned", "--load-from", first / "best.pth", *options, config=config)
    assert asked.count(True) == 1
    assert "Classes that it knows: insulator." in capsys.readouterr().out
    name = "backbone.features.conv_stem.weight"
    torch.testing.assert_close(tuned.checkpoint()["state_dict"][name], first.checkpoint()["state_dict"][name])


def test_mmdets_way_to_name_pretrained_weights_is_dropped_too():
    backbone = dict(type="ResNet", init_cfg=dict(type="Pretrained", checkpoint="torchvision://resnet50"))
    neck = dict(init_cfg=dict(type="Xavier"))
    assert without_pretraining(dict(backbone=backbone, neck=neck)) == dict(backbone=dict(type="ResNet"), neck=neck)


def test_a_model_that_was_never_validated_is_tested_exported_and_run(train, child, scenes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = child("data = dict(train_on_val=True)\nepochs = 2\npresets = dict(fast=dict(size=32))")
    run = train(tmp_path / "run", config=config)
    assert thresholds_in(read_checkpoint(run / "best.pth")["meta"]) == {"default": {}, "fast": {}}
    assert (run / "curves.png").exists()
    model = [str(config), str(run / "best.pth"), "--data", str(scenes)]
    assert main(["test", *model, "--work-dir", "tested"]) == 0
    assert set(json.loads(Path("tested/metrics.json").read_text())["thresholds"]) == {"insulator", "broken"}
    assert main(["export", *model, "--out", "model", "--precision", "fp32", "--format", "onnx"]) == 0
    assert main(["inspect", str(scenes / "images" / "test"), "--out", "report", "--model", "model.onnx"]) == 0


def test_each_preset_gets_thresholds_and_a_size_flag_is_remembered(train, child, scenes, tmp_path):
    config = child("epochs = 1\npresets = dict(small=dict(size=32))")
    run = train(tmp_path / "run", "--size", "96", config=config)
    presets = load_trained(load_config(config), run / "best.pth").presets
    assert {name: spec.size for name, spec in presets.items()} == {"default": 96, "small": 32}
    assert set(thresholds_in(run.checkpoint("best.pth")["meta"])["small"]) == {"insulator", "broken"}
    assert load_trained(load_config(config, {"image_size": 128}), run / "best.pth").spec.size == 128


@pytest.mark.skipif(torch.cuda.is_available(), reason="a Mac has no CUDA")
def test_a_mac_uses_its_cpu(train, unbroken, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(mmengine.device.utils, "DEVICE", "mps")
    train(tmp_path).assert_equals(unbroken)
    monkeypatch.setattr(mmengine.device.utils, "DEVICE", "mps")
    assert next(load_trained(load_config(tiny), tmp_path / "best.pth").model.parameters()).device.type == "cpu"
