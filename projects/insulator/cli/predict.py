"""insulator predict"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from insulator.cli.inspect import SOME_SKIPPED
from insulator.viewers import predict


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a .pth from training, an export, or `default` or `fast` for the shipped model")
    add("photos", nargs="+", type=Path, metavar="PHOTO", help="photos, or folders to search for them")
    add("--out", type=Path, default=Path("predicted"), metavar="DIR", help="default: predicted")
    add("--preset", default="default", help="which of the model's presets to run")
    add("--score", type=float, metavar="T", help="one threshold in place of the model's own for each class")
    add("--config", metavar="CONFIG", help="for a .pth with a module of your own, or from release 0.1")


def run(args: Namespace) -> int:
    found = predict(
        args.model, args.photos, args.out, preset=args.preset, score=args.score, config=args.config, progress=True
    )
    counts = ", ".join(f"{n} {label}" for label, n in Counter(row["label"] for row in found.detections).items())
    print(f"Photos: {len(found.photos)}. Found: {counts or 'nothing'}.\nPictures and detections.json: {args.out}")
    name_skipped(found.set_aside)
    return name_skipped(found.skipped)


def name_skipped(causes: Mapping[str, str]) -> int:
    """Returns the exit status."""
    for name, cause in causes.items():
        print(f"skipped {name}: {cause}", file=sys.stderr)
    return SOME_SKIPPED if causes else 0
