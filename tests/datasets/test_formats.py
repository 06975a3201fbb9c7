import numpy as np
import pytest
from PIL import Image, ImageOps

from insulator.datasets.check import report
from insulator.datasets.read import read

BOX = (10, 20, 50, 30)


def coco(photos, categories, boxes):
    return {
        "images": [{"id": id, "file_name": name, "width": 100, "height": 50} for id, name in enumerate(photos)],
        "categories": [{"id": id, "name": name} for id, name in categories.items()],
        "annotations": [{"image_id": photo, "category_id": id, "bbox": [10, 20, 40, 10]} for photo, id in boxes],
    }


def test_voc_joins_a_folder_for_each_class(build):
    for part in ("Defective", "Normal"):
        build.photo(f"{part}/images/0.jpg")
    build.voc("Defective/labels/insulator/0.xml", [("insulator", *BOX)])
    build.voc("Defective/labels/defect/0.xml", [("defect", 12, 21, 15.5, 25)], size=(0, 0))
    build.voc("Normal/labels/0.xml", [("insulator", 1, 2, 3, 4)])
    defective, normal = read(build.root).dataset().splits["train"]
    assert (defective.boxes.tolist(), defective.labels.tolist()) == ([[12, 21, 15.5, 25], list(BOX)], [0, 1])
    assert normal.boxes.tolist() == [[1, 2, 3, 4]]


def test_two_versions_of_a_label_are_not_merged(build):
    build.photo("images/a.jpg")
    build.voc("first_try/a.xml")
    build.text("settings.json", "not JSON, and no label")
    assert build.boxes() == {"train/a.jpg": [("a", *BOX)]}
    build.voc("second_try/a.xml")
    assert build.problems() == ["second_try/a.xml: a second label file for its photo, after first_try/a.xml"]


def test_voc_image_sets(build):
    for stem in ("a", "b", "c.1"):
        build.photo(f"VOC2007/JPEGImages/{stem}.jpg")
        build.voc(f"VOC2007/Annotations/{stem}.xml")
    build.photo("VOC2007/SegmentationClass/a.png")
    for name, stems in {"trainval": "a\r\nb\r\n", "val": "b", "test": "c.1", "a_train": "a -1"}.items():
        build.text(f"VOC2007/ImageSets/Main/{name}.txt", stems)
    assert build.boxes() == {name: [("a", *BOX)] for name in ("train/a.jpg", "val/b.jpg", "test/c.1.jpg")}


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_the_stored_pixels_turn_with_the_photo(build, orientation):
    pixels = np.zeros((50, 100), np.uint8)
    pixels[5:15, 10:50] = 255
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(pixels).save(build.path("a.png"), exif=exif)
    build.voc("a.xml", [("a", 10, 5, 50, 15)])
    with Image.open(build.path("a.png")) as image:
        assert build.boxes() == {"train/a.png": [("a", *ImageOps.exif_transpose(image).getbbox())]}
    assert "turned upright" in build.notes()


@pytest.mark.parametrize("size", [(50, 100), (0, 0), (100, 50)])
def test_boxes_drawn_on_the_upright_photo_stay(build, size):
    build.photo("a.jpg", orientation=6)
    build.voc("a.xml", [("a", 10, 60, 30, 90)], size)
    assert build.boxes() == {"train/a.jpg": [("a", 10, 60, 30, 90)]}


def test_voc_problems(build):
    for stem in "abcde":
        build.photo(f"{stem}.jpg")
    build.text("classes.txt", "a")
    build.voc("a.xml", [("a", *BOX), ("a", 1, "", 3, 4), ("typo", *BOX), ("a", 0.1, 0.2, 0.5, 0.6)])
    build.voc("b.xml", size=(200, 100))
    build.text("c.xml", "<annotation>\n<object>")
    build.text("d.txt", "0 0.3 0.5 0.4 0.2")
    build.voc("gone.xml")
    assert build.problems() == [
        "a.xml:4: '' is not a number",
        "a.xml:5: unknown class 'typo': the class list lacks it",
        "a.xml:6: the box is in fractions of the photo, where this format needs pixels",
        "b.xml: labelled at 200×100, but b.jpg is 100×50",
        "c.xml:2: not valid XML: no element found: line 2, column 8",
        "d.txt: its photo's only label, but the rest of the dataset is read as VOC",
        "gone.xml: a label with no photo",
    ]


@pytest.mark.parametrize(
    ("labels", "photos"),
    [
        ("{}/_annotations.coco.json", "{}/x.jpg"),
        ("annotations/instances_{}2017.json", "{}2017/x.jpg"),
        ("annotations/line7_{}.json", "images/{}/x.jpg"),
    ],
)
def test_coco_categories_go_by_name(build, labels, photos):
    for split, categories in (("train", {1: "a", 2: "b"}), ("valid", {1: "b", 7: "a"})):
        build.photo(photos.format(split))
        build.json(labels.format(split), coco(["x.jpg"], categories, [(0, 1)]))
    assert read(build.root).classes == ("a", "b")
    assert build.boxes() == {"train/x.jpg": [("a", *BOX)], "val/x.jpg": [("b", *BOX)]}


def test_coco_splits_may_share_a_folder(build):
    for stem in "abcd":
        build.photo(f"images/{stem}.jpg")
    build.json("all.json", coco(["a.jpg", "b.jpg", "c.jpg"], {1: "a"}, [(0, 1), (2, 1)]))
    build.json("train.json", coco(["D:\\set\\a.jpg", "b.jpg"], {1: "a"}, [(0, 1)]))
    build.json("val.json", coco(["images/c.jpg"], {1: "a"}, [(0, 1)]))
    assert build.boxes() == {"train/a.jpg": [("a", *BOX)], "train/b.jpg": [], "val/c.jpg": [("a", *BOX)]}
    assert "images/d.jpg: left out" in build.notes()


def test_coco_problems(build):
    for name in ("train/a.jpg", "valid/gone.jpg", "test/c.jpg"):
        build.photo(name)
    document = coco(["a.jpg", "gone.jpg"], {1: "a"}, [(0, 1), (0, 2), (9, 1), (0, 1), (0, 1)])
    document["annotations"][3]["bbox"] = [1, 2, 3]
    del document["annotations"][4]["bbox"]
    build.json("train/labels.json", document)
    build.text("valid/labels.json", '{\n"images": [')
    assert build.problems() == [
        "test: the test split has no labels at all",
        "train/labels.json: annotations[1]: unknown class: no category has id 2",
        "train/labels.json: annotations[2]: a label with no photo: no image has id 9",
        "train/labels.json: annotations[3]: a bbox needs 4 numbers, not 3",
        "train/labels.json: annotations[4]: 'bbox' is missing",
        "train/labels.json: images[1]: a label with no photo: 'gone.jpg' was not found",
        "valid: the val split has no labels at all",
        "valid/labels.json:2: not valid JSON: Expecting value",
    ]


def test_supervisely(build):
    build.photo("project/ds0/img/a.jpg")
    objects = [
        {"classTitle": "b", "geometryType": "rectangle", "points": {"exterior": [[10, 20], [50, 30]]}},
        {"classTitle": "a", "geometryType": "polygon", "points": {"exterior": [[10, 25], [50, 20], [30, 30]]}},
    ]
    build.json("project/ds0/ann/a.jpg.json", {"size": {"width": 100, "height": 50}, "objects": objects})
    assert build.boxes() == {"train/a.jpg": [("b", *BOX), ("a", *BOX)]}
    build.json("project/meta.json", {"classes": [{"title": "a"}]})
    assert build.problems() == ["project/ds0/ann/a.jpg.json: objects[0]: unknown class 'b': meta.json lacks it"]


def test_epri_matches_whole_conditions(build):
    build.photo("Train/Images/1.JPEG")
    build.photo("Test/Images/2.JPG")
    conditions = [
        {"shell": "Broken"},
        {"notbroken-notflashed": "notbroken-notflashed"},
        {"No issues": "No issues"},
        {"glaze": "Flashover damage", "shell": "Broken"},
    ]
    objects = [{"string": 1}, *({"string": 0, "conditions": condition} for condition in conditions)]
    document = [{"filename": "1.jpeg", "Labels": {"objects": [{"bbox": [10, 20, 40, 10], **it} for it in objects]}}]
    build.json("Train/labels_v1.2.json", document)
    names = ("insulator", "broken", "intact", "intact", "broken", "flashover")
    assert build.boxes() == {"train/1.JPEG": [(name, *BOX) for name in names]}
    assert "Test/Images/2.JPG: left out" in build.notes()
    conditions[0]["shell"] = "Cracked"
    build.json("Train/labels_v1.2.json", document)
    assert "1.jpeg, objects[1]: unknown class" in build.problems()[0]


@pytest.mark.parametrize(
    ("name", "classes", "photos"),
    [
        ("cplid-voc", ["defect", "insulator"], {"train": 6}),
        ("sfid", ["0", "1"], {"train": 10, "test": 5}),
        ("roboflow-coco", ["defect", "insulator"], {"train": 6, "val": 2, "test": 2}),
        ("supervisely", ["broken", "insulator", "pollution-flashover"], {"train": 23, "val": 12}),
    ],
)
def test_real_downloads(shared, name, classes, photos):
    found = report(read(shared / "data/samples" / name))
    assert (found["classes"], found["problems"]) == (classes, [])
    assert {split: counts["photos"] for split, counts in found["splits"].items()} == photos
