"""MMEngine's own keys, and configs, checkpoints and calls as someone from MMDetection writes them."""

import json
import math
import shutil
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
import torch
from mmdet.apis import DetInferencer, inference_detector, init_detector
from mmengine import Config, ConfigDict, MessageHub
from mmengine.runner import Runner, save_checkpoint
from mmyolo.registry import MODELS

from insulator import apis
from insulator.compat.bf16 import prepare_for_bf16
from insulator.config.data import dataset_of
from insulator.config.expand import resolve
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.core.labels import coco_document
from insulator.core.photo import Photo
from insulator.engine.loading import build_model
from insulator.engine.transfer import transfer

YOLOV5 = "mmyolo::yolov5/yolov5_n-v61_syncbn_fast_8xb16-300e_coco.py"
RTMDET = "mmyolo::rtmdet/rtmdet_tiny_syncbn_fast_8xb32-300e_coco.py"
YOLOX = "mmyolo::yolox/yolox_nano_fast_8xb8-300e_coco.py"
RETINANET = "mmdet::retinanet/retinanet_r18_fpn_1x_coco.py"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("insulator.evaluation.timing._MOST_CALLS", 1)


@pytest.fixture
def resolved(scenes):
    def run(path, **overrides):
        config = load_config(path, {"data_root": scenes, **overrides})
        return resolve(config, dataset_of(config))

    return run


@pytest.mark.parametrize(
    ("standard", "short", "value"),
    [
        ("train_dataloader.batch_size", "batch_size", 3),
        ("train_cfg.max_epochs", "epochs", 7),
        ("train_cfg.val_interval", "val_interval", 3),
        ("randomness.seed", "seed", 5),
        ("optim_wrapper.optimizer.lr", "optimizer.lr", 0.5),
        ("optim_wrapper.clip_grad.max_norm", "schedule.clip_norm", 2),
    ],
)
def test_a_standard_key_is_its_short_name(tiny, standard, short, value):
    assert load_config(tiny, {standard: value}).to_dict() == load_config(tiny, {short: value}).to_dict()
    with pytest.raises(InsulatorError, match="are one setting, and differ in the flags"):
        load_config(tiny, {standard: value, short: value + 1})


def test_the_nearer_of_two_names_counts(child):
    parent = child("train_dataloader = dict(batch_size=2)", name="parent")
    assert load_config(parent).batch_size == 2
    assert load_config(parent, {"batch_size": 4}).batch_size == 4
    assert load_config(child("batch_size = 8", base=parent)).batch_size == 8
    adamw = child("optim_wrapper = dict(type='AmpOptimWrapper', optimizer=dict(type='AdamW', lr=0.1))")
    assert (load_config(adamw).optimizer, load_config(adamw).precision) == (dict(type="AdamW", lr=0.1), "bf16")
    assert load_config(adamw, {"optimizer.lr": 0.2}).optimizer == dict(type="AdamW", lr=0.2)


def test_amp_kept_epochs_and_mmdets_metrics(train, child):
    config = child("val_evaluator = [dict(type='CocoMetric'), dict(type='mmdet.VOCMetric', eval_mode='area')]")
    options = ("default_hooks.checkpoint.max_keep_ckpts=2", "default_hooks.checkpoint.save_best=coco/bbox_mAP_50")
    run = train(Path("run"), "--amp", "--launcher", "none", "train_dataloader.num_workers=2", *options, config=config)
    assert sorted(path.name for path in run.folder.glob("epoch_*")) == ["epoch_3.pth", "epoch_4.pth"]
    assert Config.fromfile(run / "config.py").optim_wrapper.precision == "bf16"
    assert run.history[-1]["coco/bbox_mAP_50"] == pytest.approx(run.history[-1]["mAP50"] / 100, abs=1e-3)
    assert "pascal_voc/mAP" in run.history[-1]


def test_accumulation_steps_after_so_many_batches_and_at_each_epochs_end(train):
    options = ("optim_wrapper.optimizer.type=Adam", "optim_wrapper.accumulative_counts=3", "batch_size=2", "epochs=2")
    assert train(Path("run"), *options).checkpoint()["training"]["optimizer"]["state"][0]["step"] == 4  # of 8 batches


def test_early_stopping_ends_a_run_and_resuming_does_not_undo_it(train, child):
    hook = "dict(type='EarlyStoppingHook', monitor='mAP50', patience=2, min_delta=100)"
    config = child(f"custom_hooks = [{hook}]\nval_interval = 1")
    assert len(train(Path("run"), config=config).history) == 3
    assert len(train(Path("run"), "--resume", config=config).history) == 3


@pytest.mark.parametrize("base", [YOLOV5, RTMDET, YOLOX, RETINANET], ids=["YOLOv5", "RTMDet", "YOLOX", "RetinaNet"])
def test_a_whole_library_config_takes_our_flags(train, child, scenes, base):
    config = child("model = dict(backbone=dict(init_cfg=None))", base=base)
    run = train(Path("run"), "--epochs", "1", "--size", "64", "--batch-size", "4", config=config)
    [epoch] = run.history
    assert 0 < epoch["loss"] < math.inf
    detector = apis.load_detector(run / "best.pth")
    assert (detector.spec.size, detector.spec.classes) == (64, ("insulator", "broken"))
    # The library's own preprocessing and decoding find the box that ours do.
    pixels = Photo(next(scenes.glob("images/val/*"))).pixels()[:64, :64].copy()
    model = init_detector(str(run / "config.py"), str(run / "best.pth"), device="cpu")
    theirs, (ours,) = inference_detector(model, pixels[..., ::-1].copy()).pred_instances, detector([Photo(pixels)], 0)
    assert len(theirs) or ours.scores.max(initial=0) < 0.001
    assert float(max(theirs.scores, default=0)) == pytest.approx(ours.scores.max(initial=0), rel=0.01, abs=1e-3)
    shutil.rmtree(run.folder)


@pytest.mark.parametrize("base", [YOLOV5, RTMDET, YOLOX], ids=["RGB", "BGR", "not normalised"])
def test_a_librarys_network_gets_the_input_that_its_own_preprocessor_makes(child, base):
    path, rgb = child("", base=base), torch.randint(256, (3, 32, 32), dtype=torch.uint8)
    ours = build_model(load_config(path), 2).data_preprocessor
    theirs = MODELS.build(Config.fromfile(path).model.data_preprocessor)({"inputs": [rgb.flip(0)]})["inputs"]
    torch.testing.assert_close(ours.normalise(rgb[None].float()), theirs)


def test_yolov6s_stem_does_not_crash_the_cpu():
    stem, pixels = torch.nn.Conv2d(3, 16, 1, 2), torch.rand(2, 3, 128, 128)
    expected = stem(pixels)
    prepare_for_bf16(stem.to(memory_format=torch.channels_last))
    for _ in range(20):
        (found := stem(pixels.contiguous(memory_format=torch.channels_last))).sum().backward()
    torch.testing.assert_close(found, expected)


def test_a_librarys_schedule_and_loss_weights_follow_the_run(resolved, child):
    config = resolved(child("", base=RETINANET), epochs=6, **{"model.backbone.init_cfg": None})  # 4 steps an epoch
    warmup, decay = config.param_scheduler
    assert (warmup.end, decay.milestones, decay.end, decay.by_epoch) == (2, [16, 22], 24, False)  # from 8 and 11 of 12
    head = resolved(child("", base=YOLOV5), image_size=320).model.bbox_head
    assert (head.loss_cls.loss_weight, head.loss_obj.loss_weight) == pytest.approx((0.5 * 2 / 80, 0.25))
    with pytest.raises(InsulatorError, match="max_epochs is not a setting"):
        load_config(child("max_epochs = 2", base=YOLOV5))  # a variable of the base, which nothing reads any more


def test_a_config_in_the_manner_of_mmyolos_tutorial(train, child, command, refusal, tiny, scenes):
    dataset = dataset_of(load_config(tiny, {"data_root": scenes}))
    shutil.copytree(scenes / "images", "cats/images", ignore=shutil.ignore_patterns("test"))
    Path("cats/annotations").mkdir()
    for split in ("train", "val"):
        document = coco_document({f"{split}/{r.path.name}": r for r in dataset.splits[split]}, dataset.classes)
        Path(f"cats/annotations/{split}.json").write_text(json.dumps(document))
    text = """
data_root = "cats/"
metainfo = dict(classes=("insulator", "broken"))
max_epochs = 2
image_size = 64
model = dict(backbone=dict(frozen_stages=4), bbox_head=dict(head_module=dict(num_classes=2)))
_files = dict(data_root=data_root, metainfo=metainfo, data_prefix=dict(img="images/"))
train_dataloader = dict(batch_size=4, num_workers=1, dataset=dict(_files, ann_file="annotations/train.json"))
val_dataloader = dict(dataset=dict(_files, ann_file="annotations/val.json"))
test_dataloader = val_dataloader
_base_.optim_wrapper.optimizer.batch_size_per_gpu = 4
val_evaluator = dict(ann_file=data_root + "annotations/val.json")
default_hooks = dict(
    checkpoint=dict(interval=2, max_keep_ckpts=2, save_best="auto"),
    param_scheduler=dict(max_epochs=max_epochs, warmup_mim_iter=10),
    logger=dict(type="LoggerHook", interval=5),
)
train_cfg = dict(max_epochs=max_epochs, val_interval=2)
"""
    history = (apis.train(child(text, base=YOLOV5)) / "history.jsonl").read_text().splitlines()
    assert [json.loads(row)["lr"] for row in history] == pytest.approx([0.001, 0.003], rel=0.6)  # warming up
    swapped = child(text.replace('ann_file="annotations/train', 'ann_file="annotations/val'), base=YOLOV5)
    assert "has other train photos" in refusal(["train", swapped])


def test_a_module_beside_the_config_is_found_but_a_checkpoint_does_not_import_it(train, child, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "her_neck.py").write_text(
        "from mmyolo.models import YOLOv5PAFPN\nfrom mmyolo.registry import MODELS\n"
        "@MODELS.register_module()\nclass HerNeck(YOLOv5PAFPN): pass"
    )
    text = "custom_imports = dict(imports=['her_neck'])\nmodel = dict(neck=dict(type='HerNeck'))\nepochs = 1"
    run = train(tmp_path / "run", config=child(text))
    del MODELS.module_dict["HerNeck"], sys.modules["her_neck"], sys.path[-1]
    with pytest.raises(InsulatorError, match="type='HerNeck', which is not built in"):
        apis.load_detector(run / "best.pth")
    assert apis.load_detector(run / "best.pth", config=run / "config.py").spec.size == 64


def test_a_runs_own_config_tests_and_trains_again(train, finished):
    assert (
        apis.test(finished / "best.pth", finished / "config.py")["metrics"]
        == apis.test(finished / "best.pth")["metrics"]
    )
    train(Path("again"), config=finished / "config.py").assert_equals(finished)


@pytest.mark.filterwarnings("ignore:palette", "ignore:Failed to add", "ignore:.*out of bounds")
def test_mmdets_calls_work_on_a_run(finished, scenes):
    config, weights = str(finished / "config.py"), str(finished / "best.pth")
    photo = next(scenes.glob("images/test/*"))
    model = init_detector(config, weights, device="cpu")
    assert model.dataset_meta["classes"] == ("insulator", "broken")
    found = inference_detector(model, str(photo)).pred_instances
    [predicted] = DetInferencer(config, weights, device="cpu", show_progress=False)(str(photo))["predictions"]
    assert len(found) > 0
    np.testing.assert_allclose(predicted["bboxes"], found.bboxes, atol=0.01)
    expected = apis.test(weights)["metrics"]["mAP50"]
    for load_from in (weights, None):
        loaded = Config.fromfile(config)
        loaded.load_from, loaded.experiment_name = load_from, f"test {bool(load_from)}"
        assert Runner.from_cfg(loaded).test()["mAP50"] == pytest.approx(expected)


def test_load_from_takes_mmengines_checkpoint_and_lists_what_it_skips(tiny, child, capsys):
    theirs = build_model(load_config(child("", base=YOLOV5)), 3)
    hub = MessageHub("theirs")
    hub.update_scalar("train/loss", np.float32(1))
    hub.update_info("mean", np.mean([1.0]))
    meta = dict(dataset_meta=ConfigDict(classes=("cat", "broken", "dog")), cfg="print('never')")
    save_checkpoint(dict(state_dict=theirs.state_dict(), meta=meta, message_hub=hub.state_dict()), "theirs.pth")
    wide = {"model.backbone.widen_factor": 0.25, "model.backbone.deepen_factor": 0.33}
    ours = build_model(load_config(tiny, wide), 2)  # with a shallower neck
    assert transfer(ours, ["insulator", "broken"], Path("theirs.pth")) == ["broken"]
    assert torch.equal(ours.backbone.stem.conv.weight, theirs.backbone.stem.conv.weight)
    before, after = (model.bbox_head.head_module.convs_pred[0].weight.unflatten(0, (3, -1)) for model in (theirs, ours))
    assert torch.equal(after[:, 6], before[:, 6])
    torch.save({f"module.{name}": value for name, value in ours.state_dict().items() if "neck" not in name}, "bare.pth")
    transfer(ours, ["insulator", "broken"], Path("bare.pth"))
    assert "Started afresh, as it lacks them: neck\n" in capsys.readouterr().out


def test_load_from_downloads_an_address_and_takes_a_changed_model(train, finished, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=finished.folder)) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()  # once only
        address = f"http://127.0.0.1:{server.server_port}/best.pth"
        train(Path("run"), "--load-from", address, "epochs=1", "model.backbone.deepen_factor=0.34")
    assert "Started afresh, as it lacks them: backbone.stage2.1.blocks.1, backbone.stage3" in capsys.readouterr().out
