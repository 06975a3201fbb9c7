"""`insulator review`."""

import argparse
from pathlib import Path

from insulator.inspection.api import review
from insulator.inspection.reviewed import reviewed_shots
from insulator.inspection.sources import REVIEWED


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("report", type=Path, help="the folder that `insulator inspect` wrote")
    parser.add_argument("verdicts", type=Path, nargs="+", help="files saved from the page; later ones overrule")
    parser.add_argument("--no-dataset", action="store_true", help="do not copy the reviewed photos into a dataset")


def run(args: argparse.Namespace) -> None:
    flight = review(args.report, args.verdicts, dataset=not args.no_dataset)
    print(flight.summary())
    if args.no_dataset:
        return
    if shots := reviewed_shots(flight):
        print(f"Dataset of the fully reviewed photos ({len(shots):,}): {flight.folder / REVIEWED}")
    else:
        print("No dataset yet: a photo joins it once each of its findings has a verdict")
