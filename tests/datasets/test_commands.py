import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from insulator.core.photo import Photo
from insulator.datasets.read import read
from insulator.datasets.synthetic import write_scenes


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_check_as_json(build, data):
    build.text("classes.txt", "a\nb")
    build.yolo("train/x", "0 0.3 0.5 0.4 0.2\n0 30 25 40 10")
    build.yolo("val/y")
    shutil.copy(build.path("images/train/x.jpg"), build.path("images/val/y.jpg"))
    status, printed = data("check", build.root, "--json")
    found = json.loads(printed)
    assert (status, found["different_photos"]) == (1, 1)
    assert found["splits"] == {split: {"photos": 1, "boxes": {"a": 1, "b": 0}} for split in ("train", "val")}
    assert found["box_sizes"]["a"]["median"] == [256, 64]
    assert found["leaks"] == [[str(build.path("images/train/x.jpg")), str(build.path("images/val/y.jpg"))]]
    assert [(it["file"], it["line"]) for it in found["problems"]] == [(str(build.path("labels/train/x.txt")), 2)]


def test_check_draws_the_boxes_and_leaves_the_data_alone(build, data, tmp_path):
    build.text("classes.txt", "[/red]")
    build.yolo("a")
    Image.new("RGB", (100, 50)).save(build.path("images/a.jpg"))
    before = contents(build.root)
    status, printed = data("check", build.root, "--sheet", tmp_path / "sheet.png")
    assert (status, "[/red] boxes" in printed, "No leaks" in printed) == (0, True, True)
    rows, columns = np.nonzero(np.ptp(np.asarray(Image.open(tmp_path / "sheet.png"))[40:], axis=2) > 200)
    assert (np.ptp(columns), np.ptp(rows)) == pytest.approx((40 * 3.84, 10 * 3.84), abs=1.5)
    assert data("check", build.root, "--sheet", build.path("images/a.jpg"))[0] == 1
    assert contents(build.root) == before


def test_a_round_trip_keeps_every_box(build, data, tmp_path):
    build.text("classes.txt", "unused\n绝缘子\nyes: no")
    build.yolo("train/a", "1 0.3 0.5 0.4 0.2\n2 0.5 0.5 1 1\n2 0.123 0.456 0.01 0.02", orientation=6)
    build.yolo("train/background", "")
    build.yolo("test/塔.1", "2 0.3 0.5 0.4 0.2")
    assert data("convert", build.root, "--format", "coco", "--out", tmp_path / "coco")[0] == 0
    assert data("convert", tmp_path / "coco", "--out", tmp_path / "yolo")[0] == 0
    assert build.boxes() == build.boxes(tmp_path / "coco") == build.boxes(tmp_path / "yolo")
    assert read(tmp_path / "yolo").classes == ("unused", "绝缘子", "yes: no")
    assert contents(tmp_path / "yolo/images") == contents(build.root / "images")
    (annotation,) = COCO(tmp_path / "coco/annotations/instances_test.json").anns.values()
    assert annotation["bbox"] == pytest.approx([10, 20, 40, 10])


def test_namesakes_do_not_overwrite_each_other(build, data, tmp_path):
    for label, stem in enumerate(("one/a", "two/A", "two/a_2")):
        build.yolo(stem, f"{label} 0.3 0.5 0.4 0.2")
    assert data("convert", build.root, "--out", tmp_path / "out")[0] == 0
    names = {name: boxes[0][0] for name, boxes in build.boxes(tmp_path / "out").items()}
    assert names == {"train/a.jpg": "0", "train/A_3.jpg": "1", "train/a_2.jpg": "2"}


def test_nothing_is_written_over_or_left_half_done(build, data, tmp_path, monkeypatch):
    build.yolo("a")
    assert "already exists" in data("convert", build.root, "--out", build.root)[1]
    assert "inside the dataset" in data("convert", build.root, "--out", build.root / "new")[1]

    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(shutil, "copyfile", full_disk)
    assert data("convert", build.root, "--out", tmp_path / "out")[0] == 1
    assert list(tmp_path.iterdir()) == [build.root]


@pytest.mark.parametrize(("ratios", "sizes"), [("70/15/15", [28, 6, 6]), ("7:2:1", [28, 4, 8]), ("80/20", [32, 8])])
def test_fog_then_split_keeps_each_pair_together(data, tmp_path, ratios, sizes):
    scenes = write_scenes(tmp_path / "scenes", counts={"train": 20}, size=(160, 120))
    assert data("fog", scenes, "--with-clear", "--out", tmp_path / "foggy")[0] == 0
    for out in ("split", "again"):
        assert data("split", tmp_path / "foggy", "--ratios", ratios, "--out", tmp_path / out)[0] == 0
    assert contents(tmp_path / "split") == contents(tmp_path / "again")
    splits = read(tmp_path / "split").splits.values()
    assert [len(records) for records in splits] == sizes
    assert sum(len({record.path.name.removeprefix("fogged_") for record in records}) for records in splits) == 20


def test_a_fogged_photo_is_paler_and_keeps_its_boxes(build, data, tmp_path):
    build.yolo("val/a", orientation=8)
    for out in ("foggy", "again"):
        assert data("fog", build.root, "--out", tmp_path / out)[0] == 0
    assert contents(tmp_path / "foggy") == contents(tmp_path / "again")
    assert build.boxes(tmp_path / "foggy") == {"val/fogged_a.jpg": build.boxes()["val/a.jpg"]}
    clear = Photo(build.path("images/val/a.jpg")).pixels().ravel()
    foggy = Photo(tmp_path / "foggy/images/val/fogged_a.jpg").pixels().ravel()
    assert np.corrcoef(clear, foggy)[0, 1] > 0.95
    assert foggy.std() < 0.9 * clear.std()
