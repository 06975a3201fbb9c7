"""Whatever a reader does not understand is named."""

import json
import os
from itertools import permutations

import pytest

from insulator.datasets.read import read

BOX = (10, 20, 50, 30)
NOT_UTF8 = "not UTF-8 text: save it as UTF-8"
VOC = (
    "<annotation><object><name>破损</name><bndbox><xmin>10</xmin><ymin>20</ymin><xmax>50</xmax><ymax>30</ymax></bndbox>"
    "</object></annotation>"
)


def label(build, format, stems):
    """Write a photo with one box for each stem, and return the name of the last label file."""
    for stem in stems:
        build.photo(f"{stem}.jpg")
        if format == "VOC":
            build.voc(name := f"{stem}.xml")
        elif format == "LabelMe":
            build.labelme(name := f"{stem}.json")
        elif format in ("YOLO", "DOTA"):
            build.text(name := f"{stem}.txt", "0 .3 .5 .4 .2" if format == "YOLO" else "10 20 50 20 50 30 10 30 a 0")
    if format == "COCO":
        document = {
            "images": [{"id": stem, "file_name": f"{stem}.jpg"} for stem in stems],
            "categories": [{"id": 1, "name": "a"}],
            "annotations": [{"image_id": stem, "category_id": 1, "bbox": [10, 20, 40, 10]} for stem in stems],
        }
        build.json(name := "labels.json", document)
    elif format == "CVAT":
        images = (f'<image name="{s}.jpg"><box label="a" xtl="10" ytl="20" xbr="50" ybr="30"/></image>' for s in stems)
        build.text(name := "labels.xml", f"<annotations>{''.join(images)}</annotations>")
    return name


def splits(build):
    return {
        split: "".join(r.path.stem for r in records) for split, records in read(build.root).dataset().splits.items()
    }


@pytest.mark.parametrize(("most", "odd"), list(permutations(("VOC", "LabelMe", "YOLO", "DOTA", "COCO", "CVAT"), 2)))
def test_one_label_of_another_format_is_the_problem(build, most, odd):
    label(build, most, "abc")
    name = label(build, odd, "d")
    (problem,) = build.problems()
    assert problem.startswith(f"{name}:")
    assert "background" not in build.notes()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("b.json", json.dumps([{"image": "b.jpg", "annotations": [{"label": "a"}]}]), "may be its photo's only label"),
        ("labels/b.txt", "a 0 0 0 10 20 50 30 0 0 0 0 0 0 0", "may be its photo's only label"),
        ("b.jpg.json", '{"shapes": [', "not valid JSON"),
        ("b.json", '{"shapes": [{"label": "破损"}]}'.encode("gbk"), NOT_UTF8),
    ],
)
def test_a_label_that_cannot_be_read_does_not_make_background(build, name, content, cause):
    label(build, "VOC", "a")
    build.photo("b.jpg")
    build.text(name, content)
    (problem,) = build.problems()
    assert problem.startswith(name) and cause in problem
    build.voc("b.xml", [])
    assert build.boxes()["train/b.jpg"] == []
    assert f"{name}: not read" in build.notes()


def test_an_empty_label_does_not_hide_boxes_in_another_format(build):
    label(build, "YOLO", "ab")
    label(build, "VOC", "c")
    build.text("c.txt", "")
    assert build.problems()[0].startswith("c.xml: has boxes for a photo with an empty label")


def test_labels_that_were_converted_are_only_noted(build):
    label(build, "LabelMe", ["raw/a", "raw/b"])
    label(build, "VOC", ["set/a", "set/b"])
    assert splits(build) == {"train": "ab"}
    assert "2 × not read, since the dataset is read as VOC: raw/a.json, raw/b.json" in build.notes()


@pytest.mark.parametrize("format", ["VOC", "LabelMe", "YOLO", "DOTA", "COCO", "CVAT"])
def test_split_lists_apply_to_every_format(build, format):
    label(build, format, "abcd")
    for name, stems in {"train": "a\nb", "trainval": "a\nb\nc\nd", "val": "c", "test": "d"}.items():
        build.text(f"ImageSets/{name}.txt", stems)
    assert splits(build) == {"train": "ab", "val": "c", "test": "d"}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("meta/splits/test.txt", "./b.jpg"),
        ("2007_test.txt", "D:\\set\\b.jpg"),
        ("test_list.txt", "b.jpg b.xml"),
        ("lists/testlist.lst", "# held out\nb"),
        ("splits/test/list.txt", "b"),
        ("line7_test.txt", "b"),
        ("test.csv", 'file,tower\n"b.jpg",T1'),
    ],
)
def test_split_lists_are_found_wherever_they_lie(build, name, content):
    label(build, "VOC", "ab")
    build.text(name, content)
    assert splits(build) == {"train": "a", "test": "b"}


def test_a_list_that_data_yaml_forgets_still_holds_photos_out(build):
    for stem in ("train/a", "train/b", "val/c"):
        build.yolo(stem)
    build.text("data.yaml", "train: images/train\nval: images/val\nnames: [a]")
    build.text("test.txt", "images/train/b.jpg")
    assert splits(build) == {"train": "a", "val": "c", "test": "b"}
    assert "put in test by test.txt" in build.notes()


def test_what_only_looks_like_a_list_is_named(build):
    label(build, "VOC", "ab")
    others = {"ImageSets/Segmentation/val.txt": "a", "logs/train.txt": "loss 3", "holdout.txt": "a", "folds.json": "{}"}
    for name, content in (others | {"ImageSets/Main/test.txt": "b"}).items():
        build.text(name, content)
    assert splits(build) == {"train": "a", "test": "b"}
    unread = {note.file for note in read(build.root).remarks.notes if note.cause.startswith("not read")}
    assert unread == {build.root / name for name in others}


def test_lists_that_disagree_are_a_problem(build):
    label(build, "VOC", "ab")
    build.text("fold1/train.txt", "a\nb")
    build.text("fold2/val.txt", "a\nb")
    assert build.problems() == ["fold2/val.txt: shares photos with fold1/train.txt: keep one set of split lists"]


def test_a_list_must_agree_with_a_label_file_of_one_split(build):
    (build.root / label(build, "COCO", "ab")).rename(build.root / "train.json")
    build.text("test.txt", "b")
    assert build.problems() == ["test.txt: lists photos that train.json puts in train: correct or remove the list"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("insulator.yaml", "# 训练集\nnames: [a]".encode("gbk")),
        ("insulator.yml", "names: [défaut]".encode("cp1252")),
        ("classes.txt", "défaut".encode("cp1252")),
        ("splits/val.txt", "é".encode("cp1252")),
        ("a.txt", "0 .3 .5 .4 .2".encode("utf-16-le")),
    ],
)
def test_text_beside_the_labels_that_is_not_utf8(build, name, content):
    label(build, "YOLO", "a")
    build.text(name, content)
    assert build.problems() == [f"{name}: {NOT_UTF8}"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", VOC),
        ("a.xml", f'<?xml version="1.0" encoding="UTF-8"?>{VOC}'),
        ("a.json", '{"shapes": [{"label": "破损"}]}'),
        ("a.txt", "10 20 50 20 50 30 10 30 破损 0"),
        ("labels.xml", '<annotations><image name="a.jpg"><box label="破损"/></image></annotations>'),
        ("labels.json", '{"images": [], "categories": [{"name": "破损"}]}'),
    ],
)
def test_a_label_that_is_not_utf8_gets_one_message(build, name, content):
    build.photo("a.jpg")
    build.text(name, content.encode("gbk"))
    assert build.problems() == [f"{name}: {NOT_UTF8}"]


@pytest.mark.parametrize("encoding", ["GBK", "utf8", "UTF-16"])
def test_xml_is_read_by_the_encoding_that_it_declares(build, encoding):
    build.photo("a.jpg")
    build.text("a.xml", f'<?xml version="1.0" encoding="{encoding}"?>{VOC}'.encode(encoding))
    assert build.boxes() == {"train/a.jpg": [("破损", *BOX)]}


def test_a_broken_yaml_of_any_name_is_a_problem_unless_a_sound_one_comes_first(build):
    label(build, "YOLO", "a")
    build.text("configs/line.yml", "names: [a\ntrain: x")
    assert build.problems()[0].startswith("configs/line.yml:2: not valid YAML")
    build.text("data.yaml", "names: [b]")
    assert build.boxes() == {"train/a.jpg": [("b", *BOX)]}
    assert build.notes().startswith("configs/line.yml: not read")


@pytest.mark.parametrize("format", ["VOC", "LabelMe", "YOLO", "COCO", "CVAT"])
def test_photos_that_cannot_be_decoded_are_named(build, format):
    label(build, format, "ab")
    build.text("a.DNG", "raw")
    assert build.notes() == "a.DNG: left out, since .dng cannot be decoded: convert it to JPEG"
    (build.root / "b.jpg").rename(build.root / "b.HEIC")
    (problem,) = build.problems()
    assert problem.endswith("b.HEIC cannot be decoded, so convert it to JPEG")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no such files")
def test_a_pipe_is_never_opened(build):
    label(build, "YOLO", "ab")
    (build.root / "b.txt").unlink()
    os.mkfifo(build.root / "b.txt")
    assert build.problems() == ["b.txt: not an ordinary file"]
