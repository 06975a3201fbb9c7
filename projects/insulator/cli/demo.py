"""insulator demo"""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="a new or empty folder (default: work_dirs/demo)")
    parser.add_argument("--epochs", type=int, metavar="N", help="train for this long instead")


def run(args: Namespace) -> None:
    from insulator.demo import run_demo

    run_demo(args.work_dir, args.epochs)
