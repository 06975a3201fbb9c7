"""LabelMe, X-AnyLabeling, CVAT's XML, and rotated boxes. The upright boxes are worked by hand."""

import math

import pytest

from insulator.datasets.read import read

BOX = (10, 20, 50, 30)
# A 30×10 box about (50, 25), turned by the angle whose cosine is 0.8 and whose sine is 0.6, spans 30×26.
ANGLE = math.atan2(0.6, 0.8)
CORNERS = [[41, 12], [65, 30], [59, 38], [35, 20]]
TURNED = (35, 12, 65, 38)
BNDBOX = "<bndbox><xmin>35</xmin><ymin>20</ymin><xmax>65</xmax><ymax>30</ymax></bndbox>"


def cvat(*images, meta=""):
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', f"<annotations><meta>{meta}</meta>", *images]) + (
        "</annotations>"
    )


def image(name, *shapes, subset=""):
    return "\n".join([f'<image name="{name}" subset="{subset}" width="100" height="50">', *shapes, "</image>"])


def voc(*inside):
    return "<annotation>" + "\n".join(f"<object><name>a</name>{each}</object>" for each in inside) + "</annotation>"


def coco(**fields):
    return {
        "images": [{"id": 1, "file_name": "a.jpg"}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": [35, 20, 30, 10], **fields}],
    }


@pytest.mark.parametrize(
    ("kind", "points", "box"),
    [
        ("rectangle", [[50, 20], [10, 30]], BOX),
        ("rectangle", [[10, 20], [50, 20], [50, 30], [10, 30]], BOX),
        ("polygon", [[10, 25], [50, 20], [30, 30]], BOX),
        (None, [[10, 25], [50, 20], [30, 30]], BOX),
        ("mask", [[10, 20], [50, 30]], BOX),
        ("rotation", CORNERS, TURNED),
        ("oriented_rectangle", CORNERS, TURNED),
        ("circle", [[20, 20], [23, 24]], (15, 15, 25, 25)),
    ],
)
def test_labelme_shapes(build, kind, points, box):
    build.photo("a.jpg")
    build.labelme("a.json", [("绝缘子", kind, points)])
    assert build.boxes() == {"train/a.jpg": [("绝缘子", *box)]}


def test_labelme_in_a_folder_of_its_own(build):
    for split in ("train", "val"):
        build.photo(f"{split}/images/a.jpg")
        build.labelme(f"{split}/json/a.json", [(split, "rectangle", [[10, 20], [50, 30]])])
    build.photo("val/images/sky.jpg")
    build.labelme("val/json/sky.json", [])
    assert build.boxes() == {"train/a.jpg": [("train", *BOX)], "val/a.jpg": [("val", *BOX)], "val/sky.jpg": []}
    assert build.notes() == ""


def test_a_shape_with_no_box_stops_the_work_until_its_class_is_dropped(build):
    build.photo("a.jpg")
    build.labelme("a.json", [("a", "rectangle", [[10, 20], [50, 30]]), ("wire", "line", [[1, 2], [30, 40]])])
    (problem,) = build.problems()
    assert problem.startswith("a.json: shapes[1]: a line is not read") and problem.endswith("--rename wire=")
    assert build.boxes(rename={"wire": None}) == {"train/a.jpg": [("a", *BOX)]}


@pytest.mark.parametrize("name", ["__ignore__", "_background_"])
def test_labelmes_names_for_no_object_are_no_classes(build, name):
    build.photo("a.jpg")
    build.labelme("a.json", [("a", "rectangle", [[10, 20], [50, 30]]), (name, "line", [[1, 2], [9, 9]])])
    assert build.boxes() == {"train/a.jpg": [("a", *BOX)]}
    assert f"{name!r} is a name for what is no object" in build.notes()


def test_labelme_problems(build):
    for stem in "abc":
        build.photo(f"{stem}.jpg")
    build.labelme("a.json", [("a", "circle", CORNERS), ("a", "rotation", CORNERS[:2]), ("a", "polygon", [1, 2, 3, 4])])
    build.labelme("b.json", size=(200, 100))
    build.text("c.json", '{"shapes": [')
    build.labelme("gone.json")
    assert build.problems() == [
        "a.json: shapes[0]: a circle needs two points: its centre, and one on its rim",
        "a.json: shapes[1]: a rotated box needs 4 points, not 2",
        "a.json: shapes[2]: a point needs two numbers",
        "b.json: labelled at 200×100, but b.jpg is 100×50",
        "c.json:1: not valid JSON: Expecting value",
        "gone.json: a label with no photo",
    ]


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        ('box xtl="10" ytl="20" xbr="50" ybr="30"', BOX),
        ('box xtl="35" ytl="20" xbr="65" ybr="30" rotation="270"', (45, 10, 55, 40)),
        (f'box xtl="35" ytl="20" xbr="65" ybr="30" rotation="{math.degrees(ANGLE)}"', TURNED),
        ('polygon points="10.00,25.00;50.00,20.00;30.00,30.00"', BOX),
        ('mask rle="0, 400" left="10" top="20" width="40" height="10"', BOX),
        ('ellipse cx="30" cy="25" rx="20" ry="5"', BOX),
        ('ellipse cx="30" cy="25" rx="7" ry="1" rotation="45"', (25, 20, 35, 30)),  # √((49 + 1) / 2) each way
    ],
)
def test_cvat_shapes(build, shape, box):
    build.photo("images/a.jpg")
    build.text("annotations.xml", cvat(image("a.jpg", f'<{shape} label="a"/>')))
    assert build.boxes() == {"train/a.jpg": [("a", *box)]}


def test_cvat_subsets_and_classes(build):
    labels = "".join(f"<label><name>{name}</name><type>any</type></label>" for name in ("z", "unused", "a"))
    box = '<box label="{}" xtl="10" ytl="20" xbr="50" ybr="30"/>'
    for name in ("Train/x", "Validation/x", "line 7/y", "Train/sky"):
        build.photo(f"images/{name}.jpg")
    images = [
        image("x.jpg", box.format("a"), subset="Train"),
        image("x.jpg", box.format("z"), subset="Validation"),
        image("y.jpg", box.format("z"), '<tag label="night"/>', subset="line 7"),
        image("sky.jpg", subset="Train"),
    ]
    build.text("annotations.xml", cvat(*images, meta=f"<project><labels>{labels}</labels></project>"))
    assert read(build.root).classes == ("z", "unused", "a")
    assert build.boxes() == {
        "train/x.jpg": [("a", *BOX)],
        "val/x.jpg": [("z", *BOX)],
        "train/y.jpg": [("z", *BOX)],
        "train/sky.jpg": [],
    }
    assert "the subset 'line 7' is not train, val or test" in build.notes()
    assert "annotations.xml:11: a tag on the whole photo was not read" in build.notes()


def test_cvat_tasks_state_their_subset_once(build):
    box = '<box label="a" xtl="10" ytl="20" xbr="50" ybr="30"/>'
    for task, subset in (("one", "Train"), ("two", "Test")):
        build.photo(f"{task}/images/frame_000000.PNG")
        meta = f"<task><subset>{subset}</subset></task>"
        build.text(f"{task}/annotations.xml", cvat(image("frame_000000", box), meta=meta))
    splits = read(build.root).dataset().splits
    assert {split: record.path.parts[-3] for split, (record,) in splits.items()} == {"train": "one", "test": "two"}


def test_cvat_problems(build):
    build.photo("a.jpg")
    shapes = ['<polyline label="wire" points="1,2;3,4"/>', '<box label="a" xtl="1"/>']
    build.text("annotations.xml", cvat(image("a.jpg", *shapes), image("gone.jpg"), '<track label="a"/>'))
    assert [problem.split(": ")[:2] for problem in build.problems()] == [
        ["annotations.xml:4", "a polyline is not read"],
        ["annotations.xml:5", "'ytl' is missing"],
        ["annotations.xml:7", "a label with no photo"],
        ["annotations.xml:9", "tracks are not read"],
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", voc(f"<robndbox><cx>50</cx><cy>25</cy><w>30</w><h>10</h><angle>{ANGLE}</angle></robndbox>")),
        (
            "a.xml",
            voc(
                f"{BNDBOX}<attributes><attribute><name>rotation</name><value>{360 - math.degrees(ANGLE)}</value>"
                "</attribute></attributes>"
            ),
        ),
        ("labels.json", coco(segmentation=[], attributes={"rotation": math.degrees(ANGLE)})),
        ("labelTxt/a.txt", "41 12 65 30 59 38 35 20 a 0"),
        ("labelTxt/a.txt", "\ufeffimagesource:drone\r\ngsd:null\r\n41.0 12.0 65 30 59 38 35 20 a\r\n"),
    ],
)
def test_a_rotated_box_becomes_the_upright_box_around_it(build, name, content):
    build.photo("images/a.jpg")
    (build.text if isinstance(content, str) else build.json)(name, content)
    assert build.boxes() == {"train/a.jpg": [("a", *TURNED)]}
    assert build.notes().endswith("a rotated box was read as the upright box around it")


def test_yolo_obb(build):
    build.yolo("a", "0 " + " ".join(f"{x / 100} {y / 50}" for x, y in CORNERS))
    assert build.boxes() == {"train/a.jpg": [("0", *TURNED)]}


def test_the_mask_of_a_rotated_ellipse_is_not_turned_twice(build):
    build.photo("a.jpg")
    build.json("labels.json", coco(segmentation={"counts": [], "size": [50, 100]}, attributes={"rotation": 90}))
    assert build.boxes() == {"train/a.jpg": [("a", 35, 20, 65, 30)]}


@pytest.mark.parametrize(("name", "content"), [("a.xml", voc(f"{BNDBOX}<angle>1</angle>")), ("b.json", coco(angle=1))])
def test_an_angle_of_unknown_unit_is_refused(build, name, content):
    build.photo("a.jpg")
    (build.text if isinstance(content, str) else build.json)(name, content)
    assert "its 'angle' has no known unit" in build.problems()[-1]


def test_dota_as_roboflow_exports_it(build):
    build.text("data.yaml", "train: train/images\nval: valid/images\nnames: [broken disc]")
    for split in ("train", "valid"):
        build.photo(f"{split}/images/a.jpg")
        build.text(f"{split}/labelTxt/a.txt", "10 20 50 20 50 30 10 30 broken disc 1")
    build.photo("train/images/sky.jpg")
    build.text("train/labelTxt/sky.txt", "")
    box = [("broken disc", *BOX)]
    assert build.boxes() == {"train/a.jpg": box, "train/sky.jpg": [], "val/a.jpg": box}
    build.text("train/labelTxt/sky.txt", "10 20 50 30 a\n10 20 50 20 50 30 10 x a 0")
    assert build.problems() == [
        "train/labelTxt/sky.txt:1: 5 columns, where DOTA needs four corners and a class",
        "train/labelTxt/sky.txt:2: 'x' is not a number",
    ]
