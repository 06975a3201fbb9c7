import shutil

import pytest

from insulator.core.errors import InsulatorError
from insulator.datasets.load import load_dataset
from insulator.datasets.read import read

BOX = (10, 20, 50, 30)


@pytest.mark.parametrize(
    "rows",
    [
        "1 0.3 0.5 0.4 0.2",
        "1 0.3 0.5 0.4 0.2\r\n",
        "1 0.3 0.5 0.4 0.2\r",
        "\ufeff1 0.3 0.5 0.4 0.2\n",
        "1\t0.3\t0.5\t0.4\t0.2\t\n",
        "\n\n  1  0.3 0.5 0.4 0.2 \n \n",
        "1.0 3e-1 .5 0.4 0.2\n",
        "1 0.1 0.4 0.5 0.45 0.2 0.6\n",
        "1 0.1 0.4 0.5 0.45 0.2 0.6 0.87\n",
    ],
)
def test_ordinary_rows_give_the_same_box(build, rows):
    build.yolo("train/a", rows)
    assert build.boxes() == {"train/a.jpg": [("1", *BOX)]}
    assert build.notes() == ""


def test_a_sixth_column_may_be_an_angle_so_it_is_named(build):
    build.yolo("a", "1 0.3 0.5 0.4 0.2 0.87")
    assert build.boxes() == {"train/a.jpg": [("1", *BOX)]}
    assert build.notes() == "labels/a.txt:1: a sixth column was ignored, as a confidence and not an angle"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.yaml", "names: [no, 绝缘子]"),
        ("data.yaml", "\ufeffnc: 2\r\nnames:\r\n  1: 绝缘子\r\n  0: no\r\n"),
        ("line7.yml", "train: images/train\ntest:\nnames: {'0': 'no', '1': 绝缘子}"),
        ("classes.txt", "\ufeffno\r\n绝缘子 \r\n\r\n"),
        ("labels/train/classes.txt", "no\n绝缘子"),
        ("obj.names", "no\n绝缘子"),
    ],
)
def test_class_names(build, name, content):
    build.yolo("train/塔 1.5", "1 0.3 0.5 0.4 0.2")
    build.text(name, content)
    assert read(build.root).classes == ("no", "绝缘子")
    assert build.boxes() == {"train/塔 1.5.jpg": [("绝缘子", *BOX)]}


@pytest.mark.parametrize(
    "description",
    [
        None,
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images",
        "path: /home/someone/set\ntrain: train/images\nvalid: valid/images",
        "train: C:\\Users\\x\\set\\train\\images\nval: /content/set-3/valid/images",
        "train: [train/images]\nval: val.txt",
    ],
)
def test_split_folders_are_found(build, description):
    for split in ("train", "valid"):
        build.photo(f"{split}/images/a.JPG")
        build.text(f"{split}/labels/a.txt", f"{int(split == 'valid')} 0.3 0.5 0.4 0.2")
    build.text("README.roboflow.txt", "2 images were exported")
    if description:
        build.text("data.yaml", description)
        build.text("val.txt", "/elsewhere/valid/images/a.JPG\n")
    assert build.boxes() == {"train/a.JPG": [("0", *BOX)], "val/a.JPG": [("1", *BOX)]}


def test_a_copied_dataset_uses_its_own_photos(build, tmp_path):
    build.yolo("train/a")
    build.text("data.yaml", f"path: {build.root}\ntrain: images/train\nnames: [a]")
    copy = shutil.copytree(build.root, tmp_path / "copy")
    assert read(copy).splits["train"][0].path == copy / "images/train/a.jpg"


def test_a_description_may_lie_apart_from_its_photos(build):
    build.yolo("train/a")
    build.text("configs/line.yaml", "path: ..\ntrain: images/train\nnames: [a]")
    for root in (build.root, build.root / "configs/line.yaml"):
        assert build.boxes(root) == {"train/a.jpg": [("a", *BOX)]}


def test_cvat_export(build):
    build.photo("obj_train_data/a.png")
    build.text("obj_train_data/a.txt", "0 0.3 0.5 0.4 0.2")
    build.text("train.txt", "data/obj_train_data/a.png\n")
    build.text("obj.names", "a\n")
    assert build.boxes() == {"train/a.png": [("a", *BOX)]}


def test_each_labelimg_folder_has_its_own_class_order(build):
    for split, names in (("train", "a\nb"), ("val", "b\na")):
        build.yolo(f"{split}/x")
        build.text(f"labels/{split}/classes.txt", names)
    assert build.boxes() == {"train/x.jpg": [("a", *BOX)], "val/x.jpg": [("b", *BOX)]}


def test_names_match_across_unicode_forms_and_macos_litter(build):
    build.photo("images/pylo\u0302ne.jpg")
    build.text("labels/pyl\u00f4ne.txt", "0 0.3 0.5 0.4 0.2")
    build.text("images/._a.jpg", "litter")
    build.text("__MACOSX/labels/a.txt", "0 0.3 0.5 0.4 0.2")
    assert list(build.boxes().values()) == [[("0", *BOX)]]


def test_a_rotated_photo_is_measured_upright(build):
    build.yolo("a", orientation=6)
    assert build.boxes() == {"train/a.jpg": [("0", 5, 40, 25, 60)]}


def test_every_change_is_noted(build):
    build.yolo("train/a", "0 0.95 0.5 0.2 0.2\n0 0.5 0.5 0 0.2\n")
    build.yolo("train/empty", "")
    build.photo("images/train/bare.jpg")
    build.photo("preview.png")
    assert build.boxes() == {"train/a.jpg": [("0", 85, 20, 100, 30)], "train/bare.jpg": [], "train/empty.jpg": []}
    assert sorted(build.notes().splitlines()) == [
        "images/train/bare.jpg: no label file, so taken as background",
        "labels/train/a.txt:1: a box past the photo's edge was clipped",
        "labels/train/a.txt:2: a box with no area was dropped",
        "preview.png: left out, since it is in no split and nothing in its folder is labelled",
    ]


def test_masks_and_another_trainers_plots_are_not_background(build):
    build.yolo("train/a")
    for name in ("masks/train/a.png", "runs/detect/train/results.png", "images/train/sky/b.jpg"):
        build.photo(name)
    assert build.boxes() == {"train/a.jpg": [("0", *BOX)], "train/b.jpg": []}
    assert "masks/train/a.png: left out" in build.notes()


def test_all_problems_come_in_one_list(build):
    build.text("data.yaml", "names: [a, b]")
    rows = ["0 .3 .5 .4 .2", "0 30 25 40 10", "", "2 .3 .5 .4 .2", "0 .3 .5 .4", "0 nan .5 .4 .2", "0 0,3 0,5 0,4 0,2"]
    build.yolo("train/a", "\n".join([*rows, "0 .3 .5 -.4 .2", "0 1.5 .5 .2 .2", "0.5 .3 .5 .4 .2", "0 .3 .5 .4 .2 7"]))
    build.text("labels/train/orphan.txt", rows[0])
    build.yolo("train/cut")
    build.text("images/train/cut.jpg", build.path("images/train/cut.jpg").read_bytes()[:1500])
    build.yolo("train/wide", rows[0].encode("utf-16"))
    build.photo("images/val/orphan.jpg")
    expected = [
        "images/train/cut.jpg: unreadable photo",
        "images/val: the val split has no labels at all",
        "labels/train/a.txt:2: pixel coordinates",
        "labels/train/a.txt:4: unknown class 2",
        "labels/train/a.txt:5: 4 columns",
        "labels/train/a.txt:6: 'nan' is not a number",
        "labels/train/a.txt:7: '0,3' is not a number",
        "labels/train/a.txt:8: the box has a negative width",
        "labels/train/a.txt:9: the box (140, 20, 160, 30) is far outside the 100×50 photo",
        "labels/train/a.txt:10: unknown class 0.5",
        "labels/train/a.txt:11: the last column, 7, is not a confidence",
        "labels/train/orphan.txt: a label with no photo",
        "labels/train/wide.txt: not UTF-8",
    ]
    problems = build.problems()
    assert [problem[: len(start)] for problem, start in zip(problems, expected, strict=True)] == expected
    with pytest.raises(InsulatorError, match="13 problems") as raised:
        load_dataset(build.root)
    assert len(str(raised.value).splitlines()) == 14


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("data.yaml", "names: [a\ntrain: x", "not valid YAML"),
        ("data.yaml", "nc: 3\nnames: [a]", "`nc` disagrees"),
        ("data.yaml", "names: {0: a, 2: b}", "without a gap"),
        ("data.yaml", "train: images/train\nval: images/vla", "the val split, 'images/vla', does not exist"),
        ("labels/val/b.txt", "1000000 .3 .5 .4 .2", "unknown class"),
        ("images/val/b.png", "", "fits two photos"),
    ],
)
def test_what_is_ambiguous_is_named(build, name, content, cause):
    build.yolo("train/a")
    build.yolo("val/b")
    build.text(name, content)
    assert cause in "\n".join(build.problems())


def test_two_class_lists_must_agree(build):
    build.yolo("a")
    build.text("data.yaml", "names: [a, b]")
    build.text("labels/classes.txt", "b\na")
    assert build.problems() == ["labels/classes.txt: the classes are in another order than in data.yaml"]


def test_a_folder_of_datasets_is_refused(build):
    for name in ("one", "two"):
        build.text(f"{name}/data.yaml", "names: [a]")
    with pytest.raises(InsulatorError, match="several datasets"):
        read(build.root)


def test_links_are_followed_but_not_in_circles(build, tmp_path):
    build.yolo("train/a")
    (build.root / "images").rename(tmp_path / "disk")
    (build.root / "images").symlink_to(tmp_path / "disk")
    (build.root / "labels/up").symlink_to(build.root)
    assert build.boxes() == {"train/a.jpg": [("0", *BOX)]}


def test_too_many_files_are_refused(build, monkeypatch):
    monkeypatch.setattr("insulator.datasets.formats.folder.MAX_FILES", 3)
    build.yolo("a")
    with pytest.raises(InsulatorError, match="more than 3 files"):
        read(build.root)
