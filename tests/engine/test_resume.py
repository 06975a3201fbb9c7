"""A run that is killed and resumed ends as if nothing had happened."""

import json
import multiprocessing
import runpy
import shutil
import signal
import sys
from pathlib import Path

import pytest
import torch

from insulator.datasets.batches import collate

TEACHER = "distillation.teacher.backbone.widen_factor=0.125"
# AdamW, clipping, a cosine, bf16, and stochastic depth, which draws from torch's own generator.
OTHER_RECIPE = """
model = dict(
    backbone=dict(_delete_=True, type="TimmBackbone", name="test_efficientnet", drop_path=0.3),
    neck=dict(_delete_=True, type="LightNeck", channels=8),
    bbox_head=dict(_delete_=True, type="AnchorFreeHead"),
)
optimizer = dict(_delete_=True, type="AdamW", lr=0.002)
schedule = dict(curve="cosine", clip_norm=1.0, backbone_lr=0.5)
augment = dict(fog=0.5, far=0.3)
precision = "auto"
"""


@pytest.fixture(scope="module")
def kill():
    if sys.platform == "win32":
        pytest.skip("there is no SIGKILL")
    context = multiprocessing.get_context("forkserver")  # so that torch is imported once for all the victims
    context.set_forkserver_preload(["insulator.engine.training"])

    def run(arguments, *moment):
        script = str(Path(__file__).with_name("killed.py"))
        process = context.Process(target=runpy.run_path, args=(script, dict(ARGUMENTS=arguments, MOMENT=moment)))
        process.start()
        process.join(120)
        assert process.exitcode == -signal.SIGKILL

    return run


@pytest.mark.parametrize(
    ("moment", "saved"),
    [
        (("step", 4), 1),
        (("step", 8), 3),
        (("last.pth", 1), 0),
        (("last.pth", 2), 1),
        (("best.pth", 1), 1),
        (("last.pth", 4), 3),
    ],
    ids=["in the warm-up", "after the mosaics", "first save", "second save", "saving the best", "final save"],
)
def test_a_killed_run_ends_as_an_unbroken_one(kill, command, train, run_in, unbroken, tmp_path, moment, saved):
    kill(command(tmp_path), *moment)
    assert (run_in(tmp_path).checkpoint()["meta"]["epoch"] if (tmp_path / "last.pth").exists() else 0) == saved
    train(tmp_path, "--resume").assert_equals(unbroken)
    assert not list(tmp_path.glob("*.partial"))


def test_so_does_another_recipe_that_is_killed_again_and_again(kill, command, train, child, tmp_path):
    config, options = child(OTHER_RECIPE), ("--resume", "val_interval=1")
    for moment in (("last.pth", 1), ("step", 3), ("last.pth", 2)):
        kill(command(tmp_path / "killed", *options, config=config), *moment)
    train(tmp_path / "killed", *options, config=config).assert_equals(
        train(tmp_path / "whole", *options, config=config)
    )


def test_distillation_resumes_its_teacher_and_then_reuses_it(kill, command, train, run_in, tmp_path):
    whole, killed = train(tmp_path / "whole", TEACHER), tmp_path / "killed"
    kill(command(killed, TEACHER), "step", 5)
    assert not (killed / "last.pth").exists()
    kill(command(killed, TEACHER, "--resume"), "step", 4 + 5)
    assert run_in(killed).checkpoint()["meta"]["epoch"] == 2
    teacher = run_in(killed / "teacher")
    written = {path: path.stat().st_mtime_ns for path in teacher.files()}
    train(killed, TEACHER, "--resume").assert_equals(whole)
    teacher.assert_equals(run_in(whole / "teacher"))
    assert {path: path.stat().st_mtime_ns for path in teacher.files()} == written


def test_the_comparison_sees_the_seed_the_average_and_the_end_of_the_mosaics(train, unbroken, tmp_path, monkeypatch):
    chances, plan = [], collate.plan_mosaics
    monkeypatch.setattr(collate, "plan_mosaics", lambda *args, **more: chances.append(args[4].mosaic) or plan(*args))
    with pytest.raises(AssertionError):
        train(tmp_path, "seed=1").assert_equals(unbroken)
    assert chances == [1] * 6 + [0] * 2
    last, name = unbroken.checkpoint(), "backbone.stem.conv.weight"
    assert not torch.equal(last["state_dict"][name], last["training"]["weights"][name])


def test_resuming_a_finished_run_changes_nothing_even_if_the_data_has_moved(train, finished, scenes, tmp_path):
    before = finished.files()
    train(finished.folder, "--resume", "cache_gb=0", data=shutil.copytree(scenes, tmp_path / "moved"))
    assert finished.files() == before


def test_accumulated_gradients_resume_too(kill, command, train, tmp_path):
    options = ("optim_wrapper.accumulative_counts=3", "batch_size=2")  # four batches an epoch: steps after 3 and 4
    kill(command(tmp_path / "killed", *options), "step", 6)
    train(tmp_path / "killed", "--resume", *options).assert_equals(train(tmp_path / "whole", *options))


def test_changed_labels_are_refused_unless_an_earlier_release_began_the_run(
    command, refusal, train, finished, scenes, tmp_path
):
    data = shutil.copytree(scenes, tmp_path / "data")
    labels = next(data.glob("labels/train/*.txt"))
    labels.write_text(labels.read_text() + "\n1 0.5 0.5 0.1 0.1\n")
    assert "another set of labels" in refusal(command(finished.folder, "--resume", data=data))
    last = finished.checkpoint()
    del last["training"]["recipe"]["set of labels"]
    last["training"]["recipe"]["model"] = last["training"]["recipe"]["model"].replace('"_scope_": "mmyolo", ', "")
    photos = json.loads(last["training"]["recipe"]["choice of photos"])[0]
    last["training"]["recipe"]["choice of photos"] = json.dumps([photos, [7, 3]])  # shares that it had inherited
    last["meta"] = {key: last["meta"][key] for key in ("classes", "epoch", "iter")}
    last["meta"] |= dict(format_version=1, thresholds={"default": {}}, size=64, size_from_flag=False)
    torch.save(last, finished / "last.pth")
    train(finished.folder, "--resume", data=data)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("model.backbone.widen_factor=0.125", "model"),
        ("model.bbox_head.loss_box.ciou_share=0.5", "model"),
        ("schedule.curve=cosine", "schedule"),
        ("schedule.clip_norm=1", "schedule"),
        ("epochs=5", "number of epochs"),
        ("batch_size=5", "batch size"),
        ("augment.flip=0", "augmentation"),
        ("inference.enhancement.patch=3", "input pipeline"),
        ("optimizer.lr=0.1", "optimiser"),
        ("ema_window=None", "ema_window"),
        ("data.fold=(0,2)", "choice of photos"),
        ("seed=1", "seed"),
    ],
)
def test_resuming_with_another_recipe_is_refused(command, refusal, finished, change, named):
    before = finished.files()
    line = refusal(command(finished.folder, "--resume", change))
    assert named in line.partition("was trained with another")[2].partition(":")[0]
    assert finished.files() == before
