"""Configs, flags, and the one line that a mistake in them gets."""

import codecs
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from insulator.cli.main import main
from insulator.config.data import dataset_of
from insulator.config.expand import resolve
from insulator.config.load import CONFIGS, load_config

PIPELINE = "train_pipeline = [dict(type='LoadImageFromFile'), dict(type='mmdet.PackDetInputs')]"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("max_epochs=2", "max_epochs is not a setting, so it would do nothing; did you mean epochs?"),
        (
            "train_cfg.max_epoch=2",
            "train_cfg.max_epoch is not a setting, so it would do nothing; did you mean max_epochs?",
        ),
        ("train_dataloader.batchsize=2", "did you mean batch_size?"),
        ("train_dataloader.batch_size=0", "batch_size must be a positive whole number"),
        ("optim_wrapper.optimiser.lr=1", "did you mean optimizer?"),
        ("default_hooks.checkpoint.save_best=coco/bbox_mAP", "validation gives no coco/bbox_mAP"),
        ("optim_wrapper.paramwise_cfg.norm_decay=0", "did you mean norm_decay_mult?"),
        ("default_hooks.loger.interval=1", "did you mean logger?"),
        ("auto_scale_lr.enable=True", "needs base_batch_size"),
        ("launcher=pytorch", "needs torchrun"),
        ("inference.defects.insulator=1", "which is the string class"),
        ("_size=2", "_size is not a setting"),
        ("augment.mosiac=0", "did you mean mosaic?"),
        ("inference.enhancement.strenght=1", "did you mean strength?"),
        ("presets.fast.sise=64", "presets.fast.sise is not a setting"),
        ("model.backbone.widen=1", "model.backbone.widen"),
        ("model.bbox_head.num_classes=5", "num_classes is 5, but the data has 2"),
        ("schedule.steps=9", "schedule.steps would do nothing while epochs is set"),
        ("data.shares=[1]", "would do nothing with one dataset"),
        ("default_hooks.checkpoint.intervall=5", "did you mean interval?"),
        ("distillation.weight=2", "distillation has no teacher"),
        ("distillation.checkpoint=none.pth", "none.pth: no such checkpoint"),
        ("distillation.teacher.backbone.widht=1", "model.backbone.widht"),
        ("load_from=none.pth", "none.pth: no such checkpoint"),
        ("epochs=0", "epochs must be a positive whole number"),
        ("epochs=None", "set epochs"),
        ("epochs.x=1", "epochs"),
        ("batch_size=True", "batch_size must be a positive whole number"),
        ("image_size=100", "multiple of 32"),
        ("seed=-1", "seed must be"),
        ("tensorboard=no", "tensorboard must be True or False, not 'no'"),
        ("cache_gb=nan", "cache_gb must be a number"),
        ("precision=fp16", "one of auto, bf16, fp32"),
        ("augment=3", "augment must be a dict"),
        ("augment.mosaic=50", "augment.mosaic must be a number from 0 to 1, not 50"),
        ("augment.zoom=2", "augment.zoom must be two positive numbers"),
        ("augment.zoom=(0,1)", "augment.zoom must be two positive numbers"),
        ("augment.zoom=(1,2", "brackets do not match"),
        ("schedule.warmup=1000", "schedule.warmup must be a number from 0 to 1"),
        ("schedule=None", "does not set schedule"),
        ("optimizer.lr=fast", "optimizer.lr must be a positive number"),
        ("optimizer.type=Adamw", "there is no optimiser 'Adamw'"),
        ("optimizer.type=AdamW", "optimizer._delete_=True"),
        ("optimizer.momentum=-1", "optimizer: Invalid momentum"),
        ("data.fold=3", "data.fold must be (k, n)"),
        ("data.fold=(3,3)", "k from 0 to n - 1"),
        ("data.rename=broken", "data.rename must be a dict"),
        ("inference.thresholds.borken=0.5", "names the class 'borken', but the classes are insulator, broken"),
        ("inference.string_class=string", "names the class 'string'"),
        ("inference.thresholds.broken=50", "inference.thresholds must be"),
    ],
)
def test_a_mistake_in_a_flag_gets_one_line_and_makes_no_folder(command, refusal, option, message):
    assert message in refusal(command(None, option))
    assert not Path("work_dirs").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("max_epochs = 2", "did you mean epochs?"),
        ("num_classes = 2", "start a variable of your own with _"),
        ("augment = dict(mixup=0.1)", "augment.mixup is not a setting"),
        ("schedule = dict(steps=100)", "schedule.steps would do nothing while epochs is set"),
        ("schedule = {'final': 0.5}\nparam_scheduler = dict(type='ConstantLR')", "schedule.final would do nothing"),
        (f"augment = dict(flip=0)\n{PIPELINE}", "augment would do nothing while train_pipeline is set"),
        ("compile = True\ncuda_graph = False", "compile would do nothing"),
        ("epochs = 2\ntrain_cfg = dict(max_epochs=3)", "train_cfg.max_epochs and epochs are one setting, and differ"),
        ("custom_hooks = [dict(type='EarlyStoppingHook', monitor='mAP')]", "validation gives no mAP,"),
        ("epochs = ", "SyntaxError"),
        ("epochs = many", "name 'many' is not defined"),
        ("custom_imports = dict(imports=['no_such_module'])", "no_such_module"),
        ("custom_hooks = [dict(type='NoSuchHook')]", "NoSuchHook"),
        ("train_pipeline = [dict(type='NoSuchTransform')]", "NoSuchTransform"),
        ("param_scheduler = [dict(type='NoSuchLR')]", "NoSuchLR"),
    ],
)
def test_a_mistake_in_a_child_config_gets_one_line(command, refusal, child, text, message):
    assert message in refusal(command(None, config=child(text)))


def test_wrong_paths_get_one_line(command, refusal, child, tiny, scenes):
    assert "no such config; did you mean yolov5s?" in refusal(command(None, config="yolo5s"))
    assert "no such config" in refusal(command(None, config="."))
    assert "missing.py" in refusal(command(None, config=child("", base="missing.py")))
    assert "does not set" in refusal(command(None, config=CONFIGS / "_base_" / "models" / "yolov5s.py"))
    assert "nowhere" in refusal(command(None, data="nowhere"))
    assert "insulator data get" in refusal(["train", "insulator_yolo_sfid"])
    assert "is a file" in refusal(command(child("")))
    assert "no such checkpoint" in refusal(["test", tiny, "none.pth", "--data", scenes])
    assert "KEY=VALUE" in refusal(command(None, "--cfg-options", "epochs"))


def test_a_teacher_of_other_classes_or_of_another_head_gets_one_line(command, refusal, unbroken):
    options = (f"distillation.checkpoint={unbroken / 'best.pth'}", "data.rename.broken=None")
    assert "but the data has ['insulator']" in refusal(command(None, *options))
    assert "needs a PaddedYOLOv5Head" in refusal(command(None, options[0], config="demo"))


def test_a_config_saved_on_windows_reads_the_same(command, refusal, child):
    path, clean = child("epochs = 3  # époques", name="parent"), load_config(child("epochs = 3")).to_dict()
    text = path.read_text("utf-8").replace("\n", "\r\n")
    path.write_bytes(codecs.BOM_UTF8 + text.encode())
    assert load_config(path).to_dict() == load_config(child("", base=path)).to_dict() == clean
    path.write_text(text, "utf-16")
    assert "is not UTF-8 text" in refusal(command(None, config=path))


def test_inherited_settings_may_lie_idle_and_own_variables_are_free(child):
    assert load_config("insulator_rt", {"epochs": 2, "data_root": "one"}).epochs == 2
    assert load_config(child(f"_n = 3\nepochs = _n\n{PIPELINE}")).epochs == 3
    assert load_config(child("epochs = 2", base="insulator::insulator_rt.py")).epochs == 2


def test_all_that_is_derived_follows_one_line(child, scenes):
    config = load_config(child("epochs = 40\nimage_size = 96\nbatch_size = 2"), {"data_root": str(scenes)})
    config.data.rename["broken"] = None
    resolved = resolve(config, dataset_of(config), Path())
    assert resolved.model.bbox_head.num_classes == 1
    assert [(each.begin, each.end) for each in resolved.param_scheduler] == [(0, 48), (48, 160)]  # 4 steps an epoch
    assert (resolved.train_dataloader.collate_fn.side, resolved.train_dataloader.collate_fn.plain_from) == (96, 30)
    assert resolved.val_cfg.spec.size == resolved.model.data_preprocessor.size == 96


def test_a_packaged_rename_that_does_not_apply_is_silent_but_a_users_is_not(scenes, tmp_path):
    def notes(config, **more):
        return [note for note in dataset_of(load_config(config, more)).notes if "rename" in note]

    for config in ("yolov5s", "insulator_rt", "insulator_yolo_sfid", "ml_yolov5_idid"):
        assert notes(config, data_root=str(scenes)) == []
    assert notes("insulator_rt", data_root=[str(scenes), str(shutil.copytree(scenes, tmp_path / "copy"))]) == []
    [note] = notes("yolov5s", data_root=str(scenes), **{"data.rename.borken": "x"})
    assert "'borken'" in note


def test_inherited_shares_do_not_apply_to_datasets_that_the_user_names(child):
    three = {"data_root": ["a", "b", "c"]}
    assert load_config("insulator_rt").data.shares == [7, 3]
    assert "shares" not in load_config("insulator_rt", three).data
    assert "shares" not in load_config(child("data_root = ['a', 'b']", base="insulator::insulator_rt.py")).data
    assert load_config("insulator_rt", three | {"data.shares": [1, 2, 3]}).data.shares == [1, 2, 3]


def test_mistakes_in_configs_and_paths_are_reported_without_torch(tiny, scenes):
    commands = [
        ["train", "yolov5s", "--cfg-options", "train_cfg.max_epoch=2"],
        ["train", "baselines/retinanet", "--data", "nowhere"],
        ["train", str(tiny), "--data", str(scenes), "--load-from", "none.pth"],
        ["test", "none.pth"],
        ["test", "insulator_rt", "--data", "nowhere", "insulator_rt"],
        ["export", "yolo5s", "none.pth"],
    ]
    script = f"""
import sys
from dataclasses import is_dataclass
from insulator.apis import load_detector
from insulator.cli.main import main
assert [main(command) for command in {commands}] == [1] * 6
assert load_detector(preset="fast", runtime="onnxruntime").preset == "fast"
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_insulator_yolo_trains_and_tests_on_sfid_as_downloaded(command, shared):
    config, data = str(CONFIGS / "insulator_yolo_sfid.py"), str(shared / "data" / "samples" / "sfid")
    assert main(command("run", "--epochs", "1", "--size", "64", config=config, data=data)) == 0
    assert main(["test", config, "run/best.pth", "--data", data, "--work-dir", "tested"]) == 0
    report = json.loads(Path("tested/metrics.json").read_text())
    assert (report["size"], report["split"], list(report["thresholds"])) == (64, "test", ["insulator", "broken"])


def test_validating_on_the_test_photos_gets_a_note(child, scenes):
    Path("held_out.txt").write_text("\n".join(path.name for path in scenes.glob("images/test/*")))
    files = "dataset=dict(data_root='.', ann_file='held_out.txt')"
    dataset = dataset_of(load_config(child(f"data_root = {str(scenes)!r}\nval_dataloader = dict({files})")))
    assert "whose photos are the test split" in dataset.notes[-1]
    assert {record.path.parent.name for record in dataset.splits["val"]} == {"val"}
