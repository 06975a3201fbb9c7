"""The model card's test figures: each preset on each test split, in fog, and in a larger frame."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from insulator.core.photo import Photo
from insulator.datasets.fog import add_fog
from insulator.datasets.load import load_dataset
from insulator.evaluation.detect import score_split
from insulator.inference.exported import SHIPPED, load_exported
from insulator.inference.letterbox import GREY

rng = np.random.default_rng(0)


def fogged(record):
    return add_fog(Photo(record.path).pixels(), rng), record


def framed(record):
    """Anywhere in a grey frame four times as wide and high."""
    x, y = rng.integers(3 * record.width), rng.integers(3 * record.height)
    frame = np.full((4 * record.height, 4 * record.width, 3), GREY, np.uint8)
    frame[y : y + record.height, x : x + record.width] = Photo(record.path).pixels()
    boxes = record.boxes + np.float32([x, y, x, y])
    return frame, replace(record, boxes=boxes, width=4 * record.width, height=4 * record.height)


def rewritten(records, change, folder):
    for record in records:
        pixels, changed = change(record)
        path = Path(folder, f"{change.__name__}_{record.path.stem}.jpg")
        Image.fromarray(pixels).save(path, quality=95)
        yield replace(changed, path=path)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="the folder that holds idid, idid-1280, idid-full-size and cplid")
parser.add_argument("--model", default=SHIPPED)
args = parser.parse_args()
idid, true, full, cplid = (load_dataset(args.data / name) for name in ("idid", "idid-1280", "idid-full-size", "cplid"))
# In idid, some of these photos are flipped, and their names end in h, v or d.
originals = {record.path.stem for record in full.splits["test"]}
with tempfile.TemporaryDirectory() as folder:
    cases = {
        "idid-1280": (true, true.splits["test"]),
        "idid": (idid, idid.splits["test"]),
        "idid, fog": (idid, list(rewritten(idid.splits["test"], fogged, folder))),
        "idid, 4× frame": (idid, list(rewritten(idid.splits["test"], framed, folder))),
        "camera originals": (full, full.splits["test"]),
        "the same in idid": (
            idid,
            [record for record in idid.splits["test"] if record.path.stem.rstrip("hvd") in originals],
        ),
        "cplid": (cplid, cplid.splits["test"]),
    }
    for preset in ("default", "fast"):
        detector = load_exported(args.model, preset)
        for name, (dataset, records) in cases.items():
            figures = score_split(detector, replace(dataset, splits={"test": records}), "test").scored.summary()
            shown = [
                "{} {:.1f} [{:.1f}, {:.1f}]".format(key, figures["metrics"][key], *bounds)
                for key, bounds in figures["intervals"].items()
                if not key.startswith("AP50-95")
            ]
            shown += [f"{key} {share['part']}/{share['whole']}" for key, share in figures["defects"].items()]
            print(preset, name, *shown, sep=" | ", flush=True)
