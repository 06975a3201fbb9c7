"""It stays MMEngine: its runner, hooks, schedulers, loggers and transforms work as users know them."""

import json
import math
from pathlib import Path

import pytest
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from insulator.config.data import dataset_of
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.core.labels import coco_document

LOAD = 'dict(type="LoadImageFromFile"), dict(type="LoadAnnotations", with_bbox=True)'
PIPELINES = {
    "mmdet": f"""[{LOAD}, dict(type="mmdet.Resize", scale=(64, 64), keep_ratio=True),
        dict(type="mmdet.RandomFlip", prob=0.5), dict(type="mmdet.PhotoMetricDistortion"),
        dict(type="mmdet.PackDetInputs")]""",
    "mmyolo": f"""[{LOAD}, dict(type="Mosaic", img_scale=(64, 64), pre_transform=[{LOAD}]),
        dict(type="YOLOv5RandomAffine", border=(-32, -32)), dict(type="mmdet.PackDetInputs")]""",
}


@HOOKS.register_module(force=True)
class NoteStepsHook(Hook):
    def __init__(self, path):
        self.path, self.steps = path, []

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        self.steps.append({"lr": runner.optim_wrapper.get_lr()["lr"][0]})

    def after_train_iter(self, runner, batch_idx, data_batch=None, outputs=None):
        self.steps[-1]["loss"] = outputs["loss"]

    def after_run(self, runner):
        Path(self.path).write_text(json.dumps(self.steps))


@pytest.fixture
def steps_of(train, child, tmp_path):
    def run(text):
        hooks = f"custom_hooks = [dict(type='NoteStepsHook', path={str(tmp_path / 'steps.json')!r})]"
        run = train(tmp_path / "run", config=child(f"{hooks}\n{text}"))
        return run, json.loads((tmp_path / "steps.json").read_text())

    return run


def test_a_custom_hook_sees_every_step_and_the_rate_worked_by_hand(steps_of, unbroken):
    run, steps = steps_of("")
    run.assert_equals(unbroken)
    assert (steps[0]["loss"] + steps[1]["loss"]) / 2 == pytest.approx(run.history[0]["loss"])
    # A warm-up of 0.3 × 8 = 2 steps, then six on a line from 0.01 to 0.0001.
    assert [step["lr"] for step in steps] == pytest.approx(
        [0.005, 0.01, 0.01, 0.00802, 0.00604, 0.00406, 0.00208, 1e-4]
    )


def test_a_param_scheduler_replaces_the_schedule(steps_of):
    _, steps = steps_of("param_scheduler = [dict(type='MultiStepLR', milestones=[3], gamma=0.1)]")
    assert [step["lr"] for step in steps] == pytest.approx([0.01] * 6 + [0.001] * 2)


def test_schedule_steps_sets_the_epochs(steps_of):
    run, steps = steps_of("epochs = None\nschedule = dict(steps=5)")
    assert (len(run.history), len(steps)) == (3, 6)


def test_tensorboard_gets_losses_and_metrics(train, tmp_path):
    run = train(tmp_path, "tensorboard=True", "default_hooks.logger.interval=1")
    [path] = tmp_path.rglob("events.out.tfevents.*")
    events = EventAccumulator(str(path)).Reload()
    assert len(events.Scalars("loss")) == 8
    assert events.Scalars("mAP50")[-1].value == pytest.approx(run.history[-1]["mAP50"])


def test_the_stock_runner_repeats_a_run_from_its_config_but_does_not_overwrite_it(finished, run_in, tmp_path):
    config = Config.fromfile(finished / "config.py")
    config.work_dir, config.experiment_name = str(tmp_path / "again"), "again"
    Runner.from_cfg(config).train()
    run_in(tmp_path / "again").assert_equals(finished)
    with pytest.raises(InsulatorError, match="holds a run already"):
        Runner.from_cfg(config).train()


@pytest.mark.parametrize("pipeline", PIPELINES)
def test_ordinary_transforms_train_and_repeat(train, child, tmp_path, pipeline):
    config = child(f"train_pipeline = {PIPELINES[pipeline]}\ninference = dict(enhancement=dict())\nepochs = 2")
    run = train(tmp_path / "run", config=config)
    assert all(0 < row["loss_bbox"] < math.inf for row in run.history)
    assert Config.fromfile(run / "config.py").train_dataloader.dataset.pipeline[-2].type == "Enhance"
    train(tmp_path / "again", config=config).assert_equals(run)


def test_workers_that_are_not_forked_read_a_pipeline(train, child, tmp_path):
    config = child(f"train_pipeline = {PIPELINES['mmyolo']}\nepochs = 2")
    run = train(tmp_path / "run", "train_dataloader.num_workers=1", "val_dataloader.num_workers=1", config=config)
    assert [0 < row["loss_bbox"] < math.inf for row in run.history] == [True, True]
    assert "mAP50" in run.history[-1]


def test_our_components_train_in_a_plain_mmyolo_config(tiny, scenes, tmp_path):
    dataset = dataset_of(load_config(tiny, {"data_root": str(scenes)}))
    photos = {str(record.path): record for record in dataset.splits["train"]}
    (tmp_path / "train.json").write_text(json.dumps(coco_document(photos, dataset.classes)))
    (tmp_path / "plain.py").write_text(f"""
custom_imports = dict(imports=["insulator.register"])
default_scope = "mmyolo"
work_dir = {str(tmp_path / "run")!r}
randomness = dict(seed=0)
model = dict(
    type="YOLODetector",
    data_preprocessor=dict(type="YOLOv5DetDataPreprocessor", mean=[0, 0, 0], std=[255, 255, 255]),
    backbone=dict(type="TimmBackbone", name="test_efficientnet", strides=(8, 16, 32)),
    neck=dict(type="WeightedBiFPN", in_channels=[32, 48, 64], out_channels=[32, 48, 64]),
    bbox_head=dict(
        type="PaddedYOLOv5Head",
        num_classes=2,
        in_channels=[32, 48, 64],
        loss_box=dict(type="CIoUNWDLoss", ciou_share=0.5),
        loss_obj=dict(type="SoftFocalLoss"),
    ),
)
train_dataloader = dict(
    batch_size=4,
    sampler=dict(type="DefaultSampler"),
    collate_fn=dict(type="yolov5_collate"),
    dataset=dict(
        type="YOLOv5CocoDataset",
        ann_file={str(tmp_path / "train.json")!r},
        data_prefix=dict(img=""),
        metainfo=dict(classes=("insulator", "broken")),
        pipeline=[{LOAD}, dict(type="mmdet.PackDetInputs")],
    ),
)
train_cfg = dict(by_epoch=True, max_epochs=6)
optim_wrapper = dict(optimizer=dict(type="Adam", lr=0.01))
custom_hooks = [dict(type="WeightAverageHook")]
""")
    runner = Runner.from_cfg(Config.fromfile(tmp_path / "plain.py"))
    runner.train()
    losses = runner.message_hub.get_scalar("train/loss").data[0]
    assert len(losses) == 12
    assert losses[-2:].sum() < losses[:2].sum()
    assert (tmp_path / "run" / "epoch_6.pth").exists()
