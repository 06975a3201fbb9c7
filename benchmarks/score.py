"""Score any detector's boxes on a dataset's split, as `insulator test` scores ours, and print the figures as JSON.

DETECTIONS is a list of {"image", "label", "box", "score"}, as `insulator inspect` and `peer.py detect` write it.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from insulator.datasets.read import read
from insulator.evaluation.metrics import average_precision
from insulator.inference.boxes import Detections


def score(root: Path, split: str, detections: list[dict[str, Any]]) -> dict[str, float]:
    dataset = read(root).dataset()
    if split not in dataset.splits:
        sys.exit(f"error: {root} has no {split} split, only {', '.join(dataset.splits)}")
    records, classes = dataset.splits[split], dataset.classes
    by_photo: dict[str, list[dict[str, Any]]] = {record.path.name: [] for record in records}
    if len(by_photo) < len(records):
        sys.exit(f"error: photos of {root} share a name: `insulator data convert` writes a copy in which none do")
    unlabelled = Counter(each["label"] for each in detections if each["label"] not in classes)
    for label, count in unlabelled.items():
        print(f"note: {count} boxes of {label!r} are left out, as {root} has no such class", file=sys.stderr)
    for each in (each for each in detections if each["label"] in classes):
        if (name := Path(each["image"]).name) not in by_photo:
            sys.exit(f"error: {name} is not in the {split} split of {root}")
        by_photo[name].append(each)
    found = [
        Detections(
            np.float32([each["box"] for each in boxes]).reshape(-1, 4),
            np.float32([each["score"] for each in boxes]),
            np.int64([classes.index(each["label"]) for each in boxes]),
        )
        for boxes in by_photo.values()
    ]
    return {name: round(value, 1) for name, value in average_precision(records, found, classes).items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("split")
    parser.add_argument("detections", type=Path, metavar="DETECTIONS")
    args = parser.parse_args()
    print(json.dumps(score(args.dataset, args.split, json.loads(args.detections.read_bytes()))))
