"""`insulator learn`."""

import argparse
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inspection.api import folder_of


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reports", nargs="+", type=Path, metavar="REPORT", help="folders that `insulator review` has been used on")
    add("--out", type=Path, metavar="DIR", help="a new folder for the model (default: work_dirs/learn)")
    add("--start", default="insulator_rt", metavar="FILE", help="an earlier model.pth (default: the shipped model)")
    add("--steps", type=int, metavar="N", help="train for this long instead")


def run(args: argparse.Namespace) -> None:
    if args.steps is not None and args.steps < 1:
        raise InsulatorError("--steps must be at least 1")
    reports = [folder_of(report) for report in args.reports]
    from insulator.learn import learn

    learn(reports, args.out, start=args.start, steps=args.steps)
