"""What we write, read by Datumaro in the way that CVAT's importers call it.

CVAT runs its own fork of Datumaro, which is not on PyPI. For YOLO the fork takes a photo's size from the task, where
this one needs the photo, and it is stricter about paths: `cvat_item` holds its rule.
"""

import json
import shutil
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
import yaml
from PIL import Image

from insulator.datasets.read import read
from insulator.datasets.write import write_dataset
from insulator.inspection import inspect

datumaro = pytest.importorskip("datumaro")


def imported(path, format):
    """{(subset, photo without its extension): [(class, x1, y1, x2, y2), ...]}, with the boxes sorted."""
    dataset = datumaro.Dataset.import_from(str(path), format)
    classes = dataset.categories()[datumaro.AnnotationType.label]
    assert all(isinstance(shape, datumaro.Bbox) for item in dataset for shape in item.annotations)
    return {
        (item.subset, item.id): sorted((classes[box.label].name, *box.points) for box in item.annotations)
        for item in dataset
    }


def about(*boxes):
    return [pytest.approx(box, abs=0.02) for box in sorted(boxes)]


def cvat_item(listed):
    """The name that CVAT looks for in its task, and the label file, of a photo in a YOLO list."""
    top, subset, *name = PurePosixPath(listed).with_suffix("").parts
    assert top == "images" and name, f"CVAT needs images/SUBSET/NAME, not {listed}"
    return "/".join(name), f"labels/{subset}/{'/'.join(name)}.txt"


@pytest.mark.parametrize(("layout", "format"), [("coco", "coco_instances"), ("yolo", "yolo")])
def test_a_converted_dataset(tmp_path, layout, format):
    rows = {"train/a": "1 .3 .5 .4 .2\n0 .5 .5 1 1", "train/sky": "", "val/b": "0 .3 .5 .4 .2"}
    for seed, (name, text) in enumerate(rows.items()):
        (photo := tmp_path / f"in/{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (50, 100, 3), np.uint8)).save(photo)
        photo.with_suffix(".txt").write_text(text)
    (tmp_path / "in/classes.txt").write_text("no\n破损", "utf-8")
    write_dataset(read(tmp_path / "in").dataset(), tmp_path / "out", layout=layout)
    assert format in datumaro.Environment().detect_dataset(str(tmp_path / "out"))
    assert imported(tmp_path / "out", format) == {
        ("train", "a"): about(("破损", 10, 20, 50, 30), ("no", 0, 0, 100, 50)),
        ("train", "sky"): [],
        ("val", "b"): about(("no", 10, 20, 50, 30)),
    }


@pytest.fixture(scope="module")
def inspected(tmp_path_factory):
    """The folder with `card` and `out`, and each photo's boxes as the inspection gave them."""
    folder = tmp_path_factory.mktemp("flight")
    (folder / "card").mkdir()
    shutil.copy(Path(__file__).parent / "released/synthetic.jpg", folder / "card/a.jpg")
    Image.new("RGB", (96, 64), "grey").save(folder / "card/sky.jpg")
    flight = inspect(folder / "card", folder / "out", formats=["coco", "yolo"])
    boxes = {shot.name.removesuffix(".jpg"): shot.standing for shot in flight.shots}
    assert boxes["a"] and not boxes["sky"]
    return folder, {name: about(*((box.label, *box.corners) for box in each)) for name, each in boxes.items()}


def test_coco_prelabels_import_as_one_file(inspected, tmp_path):
    folder, expected = inspected
    for name in ("annotations", "images"):  # the fork takes a file from anywhere
        (tmp_path / name).mkdir()
    upload = Path(shutil.copy(folder / "out/prelabels.coco.json", tmp_path / "annotations"))
    assert {name: boxes for (_, name), boxes in imported(upload, "coco_instances").items()} == expected
    # The fork refuses a box without this, where PyPI's Datumaro only warns.
    assert all(box["segmentation"] == [] for box in json.loads(upload.read_bytes())["annotations"])


def test_yolo_prelabels_import_for_a_task_that_has_the_photos(inspected, tmp_path):
    folder, expected = inspected
    upload = shutil.copytree(folder / "out/prelabels_yolo", tmp_path / "upload")
    description = yaml.safe_load((upload / "data.yaml").read_bytes())
    for listed in (upload / description["train"]).read_text("utf-8").splitlines():
        name, label = cvat_item(listed)
        assert (upload / label).is_file()
        (upload / listed).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / f"card/{name}.jpg", upload / listed)
    assert {name: boxes for (_, name), boxes in imported(upload, "yolo").items()} == expected
