"""`insulator demo`, cut short, and then `insulator test` on the model that it leaves."""

import json
import shutil

import pytest

from insulator.cli.main import main

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def short_timing():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("insulator.evaluation.timing._MOST_CALLS", 1)
        yield


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", "--work-dir", str(folder), "--epochs", "8"]) == 0
    return folder


def run(demo, model, *options):
    return main(["test", "demo", str(demo / model), "--data", str(demo / "scenes"), *map(str, options)])


def report(folder):
    return json.loads((folder / "metrics.json").read_text())


def test_the_demo_learns_and_ends_with_a_report(demo):
    assert report(demo / "test")["metrics"]["mAP50"] > 30
    assert len(list((demo / "test" / "pictures").iterdir())) == 16
    assert "T4" in (demo / "report" / "report.html").read_text()


def test_the_demo_overwrites_nothing(demo, capsys):
    assert main(["demo", "--work-dir", str(demo)]) == 1
    assert "is not empty" in capsys.readouterr().err


def test_an_export_scores_as_its_checkpoint_and_writes_only_where_asked(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = sorted(demo.rglob("*"))
    assert run(demo, "demo.onnx", "--out", "a/found.json", "--show-dir", "b") == 0
    assert sorted(demo.rglob("*")) == before
    [folder] = tmp_path.glob("work_dirs/test/*")
    exported, original = report(folder), report(demo / "test")
    assert exported["metrics"]["mAP50"] == pytest.approx(original["metrics"]["mAP50"], abs=0.1)
    assert exported["thresholds"] == original["thresholds"]
    assert exported["cost"]["parameters"] == original["cost"]["parameters"]
    photos = {path.name for path in demo.glob("scenes/images/test/*")}
    assert {row["image"] for row in json.loads((tmp_path / "a" / "found.json").read_text())} == photos
    assert {path.name.removesuffix(".found.jpg") for path in tmp_path.glob("b/*")} == photos


def test_val_scores_as_it_did_in_training(demo, tmp_path):
    assert run(demo, "train/last.pth", "--split", "val", "--work-dir", tmp_path) == 0
    last = json.loads((demo / "train" / "history.jsonl").read_text().splitlines()[-1])
    assert report(tmp_path)["metrics"]["mAP50-95"] == pytest.approx(last["mAP50-95"], abs=0.1)


def test_a_leaky_split_is_marked(demo, tmp_path, capsys):
    data = shutil.copytree(demo / "scenes", tmp_path / "leaky", ignore=shutil.ignore_patterns("*_0??[1-9].*"))
    for kind, suffix in (("images", "jpg"), ("labels", "txt")):
        shutil.copy(data / kind / "test" / f"synthetic_test_0000.{suffix}", data / kind / "train" / f"copy.{suffix}")
    options = ["--data", str(data), "--work-dir", str(tmp_path / "out"), "--cfg-options", "data.keep_split=True"]
    assert main(["test", "demo", str(demo / "train" / "best.pth"), *options]) == 0
    assert report(tmp_path / "out")["leaky"]
    assert "LEAKY" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("nothing.pth", [], "no such checkpoint"),
        ("demo.onnx", ["--split", "tset"], "no tset split"),
        ("demo.onnx", ["--show-dir", "scenes/images/test"], "inside the dataset"),
        ("demo.onnx", ["--out", "train/best.pth"], "a .json file"),
        ("demo.onnx", ["--cfg-options", "inference.nms_iou=0.3"], "would do nothing"),
        ("demo.onnx", ["--cfg-options", "data.rename.broken=x", "data.rename.insulator=y"], "no name in common"),
    ],
)
def test_a_mistake_gets_one_line(demo, monkeypatch, capsys, model, options, message):
    monkeypatch.chdir(demo)
    assert run(demo, model, *options) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
