"""`insulator learn`."""

import argparse
from pathlib import Path

from insulator.inference.exported import SHIPPED
from insulator.learn import learn


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("reports", nargs="+", type=Path, metavar="REPORT", help="folders that `insulator review` has been used on")
    add("--out", type=Path, metavar="DIR", help="a new folder for the model (default: work_dirs/learn)")
    add("--start", default=SHIPPED, metavar="FILE", help="an earlier model.int8.onnx (default: the shipped model)")


def run(args: argparse.Namespace) -> None:
    learn(args.reports, args.out, start=args.start)
