import json

import numpy as np
import pytest
from PIL import Image

from insulator.cli.main import main
from insulator.datasets.read import read


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setattr("insulator.datasets.leaks.cache.user_cache_path", lambda _: folder)
    return folder


class Builder:
    """Writes a dataset file by file. Each photo is 100×50 noise, unlike any other."""

    def __init__(self, root):
        self.root = root
        self._rng = np.random.default_rng(0)

    def path(self, name):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def photo(self, name, orientation=1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        Image.fromarray(self._rng.integers(0, 256, (50, 100, 3), np.uint8)).save(self.path(name), exif=exif)

    def text(self, name, content):
        self.path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def json(self, name, content):
        self.text(name, json.dumps(content))

    def yolo(self, stem, rows="0 0.3 0.5 0.4 0.2\n", orientation=1):
        """By default the box (10, 20, 50, 30)."""
        self.photo(f"images/{stem}.jpg", orientation)
        self.text(f"labels/{stem}.txt", rows)

    def voc(self, name, objects=(("a", 10, 20, 50, 30),), size=(100, 50)):
        rows = [
            f"<object><name>{label}</name><bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax>"
            "</bndbox></object>"
            for label, x1, y1, x2, y2 in objects
        ]
        stated = f"<size><width>{size[0]}</width><height>{size[1]}</height></size>"
        self.text(name, "\n".join(["<annotation>", stated, *rows, "</annotation>"]))

    def labelme(self, name, shapes=(("a", "rectangle", [[10, 20], [50, 30]]),), size=(100, 50)):
        shapes = [{"label": label, "shape_type": kind, "points": points} for label, kind, points in shapes]
        self.json(name, {"shapes": shapes, "imagePath": "..\\old.jpg", "imageWidth": size[0], "imageHeight": size[1]})

    def boxes(self, root=None, **options):
        """{"split/photo's name": [(class, x1, y1, x2, y2), ...]} of a dataset with no problems."""
        dataset = read(root or self.root, **options).dataset()
        return {
            f"{split}/{record.path.name}": [
                (dataset.classes[label], *box)
                for label, box in zip(record.labels, record.boxes.astype(float).round(2).tolist(), strict=True)
            ]
            for split, records in dataset.splits.items()
            for record in records
        }

    def problems(self):
        return [str(problem).replace(f"{self.root}/", "") for problem in read(self.root).remarks.problems]

    def notes(self):
        return "\n".join(read(self.root).remarks.summary()).replace(f"{self.root}/", "")


@pytest.fixture
def build(tmp_path):
    return Builder(tmp_path / "set")


@pytest.fixture
def data(capsys):
    """Run `insulator data ...`, and return its exit status and all that it printed."""

    def run(*arguments):
        status = main(["data", *map(str, arguments)])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
