"""The model card's test figures: each preset on each test split, in fog, and in a larger frame."""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from insulator.core.photo import Photo
from insulator.datasets.fog import add_fog
from insulator.datasets.read import read
from insulator.evaluation.detect import score_split
from insulator.inference.exported import SHIPPED, load_exported
from insulator.inference.letterbox import GREY

NAMES = ("idid-1280", "idid", "idid-full-size", "cplid")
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
parser.add_argument("data", type=Path, help="a folder with any of idid, cplid, idid-1280 and idid-full-size")
parser.add_argument("--model", default=SHIPPED)
args = parser.parse_args()
datasets = {name: read(args.data / name).dataset() for name in NAMES if (args.data / name).exists()}
if not datasets:
    parser.error(f"{args.data} holds no dataset: run `insulator data get idid` and `insulator data get cplid`")
for name in (name for name in NAMES if name not in datasets):
    print(f"note: there is no {args.data / name}, so its figures are left out")
with tempfile.TemporaryDirectory() as folder:
    cases = {name: (dataset, dataset.splits["test"]) for name, dataset in datasets.items()}
    if idid := datasets.get("idid"):
        cases["idid, fog"] = idid, list(rewritten(idid.splits["test"], fogged, folder))
        cases["idid, 4× frame"] = idid, list(rewritten(idid.splits["test"], framed, folder))
    if idid and (full := datasets.get("idid-full-size")):
        # In idid, some of these photos are flipped, and their names end in h, v or d.
        originals = {record.path.stem for record in full.splits["test"]}
        same = [record for record in idid.splits["test"] if record.path.stem.rstrip("hvd") in originals]
        cases["idid, the photos of idid-full-size"] = idid, same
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
