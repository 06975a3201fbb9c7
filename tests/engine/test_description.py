"""A checkpoint says what its model is, how to run it, and what it was trained on."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from insulator import apis
from insulator.cli.main import main
from insulator.config.data import dataset_of
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.engine import thresholds
from insulator.engine.checkpoint import thresholds_in


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("insulator.evaluation.timing._MOST_CALLS", 1)


def test_a_checkpoint_alone_is_tested_exported_and_shared_by_threads(finished, scenes):
    weights = str(finished / "best.pth")
    assert main(["test", weights, "--work-dir", "tested"]) == 0
    report = json.loads(Path("tested/metrics.json").read_text())
    assert (report["data"], report["size"], report["notes"]) == ([str(scenes)], 64, [])
    assert main(["export", weights, "--precision", "fp32", "--format", "onnx"]) == 0
    detector, exported = apis.load_detector(weights), apis.load_detector(finished / "best.onnx")
    assert (detector.path, detector.preset, detector.runtime) == (Path(weights), "default", "pytorch")
    assert detector.spec.thresholds == exported.spec.thresholds == report["thresholds"]
    assert str(scenes) not in json.dumps(exported.description)
    photos = [[Photo(path)] for path in scenes.glob("images/val/*")]
    with ThreadPoolExecutor(3) as pool:
        for (together,), (alone,) in zip(pool.map(detector, photos), map(detector, photos), strict=True):
            np.testing.assert_array_equal(together.boxes, alone.boxes)


def test_other_settings_than_trainings_are_named(finished, tiny, scenes):
    other = {"model.data_preprocessor.mean": (9, 9, 9), "inference.nms_iou": 0.3}
    [note] = apis.test(finished / "best.pth", tiny, {"data_root": scenes, **other})["notes"]
    assert "model.data_preprocessor.mean is (9, 9, 9), but was unset; inference.nms_iou is 0.3, but was 0.6" in note
    [note] = apis.test(finished / "best.pth", overrides={"image_size": 96})["notes"]
    assert "inference.size is 96, but was 64" in note
    with pytest.raises(InsulatorError, match="needs a config"):
        apis.test(finished / "best.pth", overrides=other)


@pytest.mark.parametrize(
    "part",
    [
        {"neck": dict(type="os.mkdir", path="ran")},
        {"neck": dict(type="mmengine.mkdir_or_exist", dir_name="ran")},
        {"test_cfg": dict(nms=dict(type="open('ran', 'w')"))},
        {"_scope_": "elsewhere"},
    ],
)
def test_a_stored_model_names_only_registered_parts(finished, part):
    content = finished.checkpoint("best.pth")
    content["meta"]["model"] |= part
    torch.save(content, "changed.pth")
    with pytest.raises(InsulatorError, match="never imports code"):
        apis.load_detector("changed.pth")
    assert not Path("ran").exists()


def test_with_no_insulator_class_training_asks_which_is_the_string(train, command, refusal, tiny, monkeypatch, capsys):
    options = ("data.rename.insulator=glass", "data.rename.broken=damper", "epochs=1")
    assert "inference.string_class=NAME, or =None" in refusal(command(None, *options))
    train(Path("none"), *options, "inference.string_class=None", "inference.defects.glass=2")
    assert "String: none. Defects, the worst first: glass. Neither: damper." in capsys.readouterr().out
    answers = iter(["glas", "glass"])
    with monkeypatch.context() as terminal:
        terminal.setattr("builtins.input", lambda prompt: next(answers))
        for stream in (sys.stdin, sys.stdout):
            terminal.setattr(stream, "isatty", lambda: True)
        run = train(Path("asked"), *options)
    train(run.folder, "--resume", *options)  # neither of these asks again
    tuned = train(Path("tuned"), "--load-from", run / "best.pth", *options)
    for config in (None, tiny):
        assert apis.load_detector(tuned / "best.pth", config=config).spec.roles == ("glass", {}, ("damper",))


def test_fine_tuning_keeps_thresholds_that_validation_says_little_about(train, finished, child, monkeypatch, capsys):
    content = finished.checkpoint("best.pth")
    content["meta"]["presets"]["default"]["thresholds"] = {"insulator": 0.123, "broken": 0.456}
    torch.save(content, "start.pth")
    monkeypatch.setattr(thresholds, "LEAST_BOXES", 5)  # there are five photos, each with a string
    monkeypatch.setattr(thresholds, "LEAST_PHOTOS", 5)
    run = train(
        Path("run"), "--load-from", "start.pth", config=child("epochs = 1\npresets = dict(small=dict(size=32))")
    )
    assert "broken keeps its threshold of 0.456 from start.pth" in capsys.readouterr().out
    for kept in thresholds_in(run.checkpoint("best.pth")["meta"]).values():
        assert kept["broken"] == 0.456
        assert kept["insulator"] != 0.123


def test_a_class_with_no_validation_box_gets_a_note(tiny, scenes):
    data = shutil.copytree(scenes, "data")
    for path in Path("data/labels/val").iterdir():
        path.write_text("".join(line for line in path.read_text().splitlines(True) if line.startswith("0")))
    config = load_config(tiny, {"data_root": data, "inference": {}})
    _, [note] = thresholds.kept_thresholds(config, dataset_of(config), {})
    assert "no validation photo has a box of broken" in note


def test_testing_leaves_out_copies_of_photos_that_the_weights_have_seen(train, finished, scenes):
    shutil.copytree(scenes, "other")
    for kind in ("images", "labels"):
        shutil.rmtree(f"other/{kind}/train")
        Path(f"other/{kind}/val").rename(f"other/{kind}/train")
    seen = next(scenes.glob("images/train/*"))
    ImageOps.mirror(Image.open(seen)).resize((192, 160)).save("other/images/test/copy.jpg")
    shutil.copy(scenes / "labels/train" / f"{seen.stem}.txt", "other/labels/test/copy.txt")
    Path("other/data.yaml").write_text("train: images/train\ntest: images/test\nnames: [insulator, broken]")
    tuned = train(Path("tuned"), "--load-from", finished / "best.pth", "epochs=1", data="other")
    [exported] = apis.export(tuned / "best.pth", precisions=["fp32"], formats=["onnx"], views=2)
    for model in (tuned / "best.pth", exported):
        report = apis.test(model, overrides={"data_root": "other"})
        assert (report["photos"], report["leaky"]) == (2, False)
        assert "was trained on 1 of the 3 test photos" in report["notes"][-1]
    report = apis.test(tuned / "best.pth", overrides={"data.keep_split": True})
    assert (report["photos"], report["leaky"]) == (3, True)
