"""`insulator data`: get, check, split, convert, fog or render a dataset."""

import argparse
import io
import json
import math
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from insulator.datasets.get.sources import SOURCES

if TYPE_CHECKING:
    from insulator.datasets.read import Reading
    from insulator.datasets.record import Dataset

_PAPER_RATIO = "7:2:1"  # ML-YOLOv5 states it as train, test, val


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(required=True, metavar="ACTION")
    commands = {}
    for action, summary in (
        (_get, "download a public dataset, or take its archive, and make it ready to train on"),
        (_check, "count photos and boxes, and find problems and leaks"),
        (_split, "write a new seeded, stratified split that keeps copies of a photo together"),
        (_convert, "write a copy as YOLO or COCO"),
        (_fog, "write a copy with SFID's fog"),
        (_render, "write a dataset of synthetic photos of strings, with and without defects"),
    ):
        name = action.__name__.lstrip("_")
        commands[name] = actions.add_parser(name, help=summary, description=summary)
        commands[name].set_defaults(action=action)
    get, check, split, convert, fog, render = commands.values()

    get.add_argument("name", choices=SOURCES, help="the dataset")
    get.add_argument("--out", type=Path, metavar="DIR", help="default: data/NAME")
    origin = get.add_mutually_exclusive_group()
    origin.add_argument("--archive", type=Path, metavar="FILE", help="a zip or tar file that you already have")
    origin.add_argument("--url", help="download from this link instead")

    for command in (check, split, convert, fog):
        command.add_argument("roots", nargs="+", type=Path, metavar="DIR", help="a dataset; several are joined")
        command.add_argument(
            "--rename",
            action="append",
            type=_renaming,
            default=[],
            metavar="OLD=NEW",
            help="rename or merge a class, or drop it with OLD=; may be repeated",
        )
    check.add_argument("--json", action="store_true", help="print the whole report as JSON")
    check.add_argument(
        "--sheet",
        type=Path,
        metavar="FILE",
        help="the contact sheet (default: work_dirs/check/NAME.jpg, and none with --json)",
    )
    for command in (split, convert, fog):
        command.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
        command.add_argument("--format", "--to", choices=("yolo", "coco"), default="yolo", help="default: yolo")
    split.add_argument(
        "--ratios",
        type=_shares,
        default="70/15/15",
        metavar="TRAIN/VAL/TEST",
        help=f"default: 70/15/15. {_PAPER_RATIO} is ML-YOLOv5's, which means 70/10/20",
    )
    render.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    render.add_argument(
        "--backgrounds",
        type=Path,
        nargs="+",
        default=[],
        metavar="DIR",
        help="datasets, of whose training photos the parts with no box become backgrounds",
    )
    render.add_argument(
        "--empty", type=Path, metavar="DIR", help="a folder of photos with no insulator, which become backgrounds too"
    )
    render.add_argument("--count", type=_within(2, 1_000_000), default=1000, help="default: 1000; a tenth are val")
    render.add_argument("--size", type=_within(64, 2048), default=512, metavar="PX", help="of a square; default: 512")
    render.add_argument("--no-marks", action="store_true", help="missing discs only: no fractures, chips or burns")
    for command in (split, fog, render):
        command.add_argument("--seed", type=_seed, default=0, help="default: 0")
    fog.add_argument(
        "--with-clear", action="store_true", help="keep each clear photo beside its fogged copy, as in SFID"
    )


def run(args: argparse.Namespace) -> int | None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a file's name need not fit the terminal's encoding
    return args.action(args)


def _renaming(text: str) -> tuple[str, str | None]:
    old, equals, new = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not OLD=NEW")
    return old, new or None


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number, 0 or more")
    return int(text)


def _within(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {least} to {most:,}")
        return int(text)

    return parse


def _shares(text: str) -> dict[str, float]:
    try:
        shares = [float(share) for share in re.split("[/:,]", "7/1/2" if text == _PAPER_RATIO else text)]
    except ValueError:
        shares = []
    if len(shares) not in (2, 3) or not all(0 <= share < math.inf for share in shares) or not shares[0]:
        raise argparse.ArgumentTypeError(f"{text!r} is not like 70/15/15 or 85/15")
    return {split: share for split, share in zip(("train", "val", "test"), shares, strict=False) if share}


def _get(args: argparse.Namespace) -> int:
    from insulator.datasets.check import print_report
    from insulator.datasets.get.fetch import credit, fetch
    from insulator.datasets.read import read

    out = args.out or Path("data", args.name)
    print(credit(SOURCES[args.name]), flush=True)
    for note in fetch(args.name, out, archive=args.archive, url=args.url):
        print(f"note: {note}")
    reading = read(out)  # this also fills the cache that training reads
    print_report(reading)
    print(f"Wrote {out}")
    return int(bool(reading.remarks.problems))


def _check(args: argparse.Namespace) -> int:
    from insulator.datasets.check import print_report, report
    from insulator.datasets.read import read
    from insulator.datasets.sheet import check_sheet_path, write_sheet

    sheet = args.sheet or (None if args.json else Path("work_dirs", "check", f"{args.roots[0].resolve().stem}.jpg"))
    if args.sheet:
        check_sheet_path(args.sheet, args.roots)
    reading = read(args.roots, dict(args.rename))
    if args.json:
        print(json.dumps(report(reading), indent=1))
    else:
        print_report(reading)
    if sheet and reading.splits:
        write_sheet(reading.splits, reading.classes, sheet)
        if not args.json:
            print(f"Contact sheet: {sheet}")
    return int(bool(reading.remarks.problems))


def _split(args: argparse.Namespace) -> None:
    from insulator.datasets.split import resplit
    from insulator.datasets.write import write_dataset

    _tell(write_dataset(resplit(_source(args), args.ratios, args.seed), args.out, layout=args.format), args.out)


def _convert(args: argparse.Namespace) -> None:
    from insulator.datasets.write import write_dataset

    _tell(write_dataset(_source(args).dataset(), args.out, layout=args.format), args.out)


def _fog(args: argparse.Namespace) -> None:
    from insulator.datasets.fog import fogged
    from insulator.datasets.write import write_dataset

    outputs = partial(fogged, seed=args.seed, with_clear=args.with_clear)
    _tell(write_dataset(_source(args).dataset(), args.out, layout=args.format, outputs=outputs), args.out)


def _render(args: argparse.Namespace) -> None:
    from insulator.datasets.load import load_dataset
    from insulator.datasets.synthetic import Style, write_scenes
    from insulator.datasets.synthetic.surroundings import backdrops_of, photos_in
    from insulator.datasets.write import check_destination

    check_destination(args.out, [*args.backgrounds, *filter(None, [args.empty])])
    records = load_dataset(args.backgrounds).splits["train"] if args.backgrounds else []
    backdrops = backdrops_of([*records, *(photos_in(args.empty) if args.empty else [])])
    if not backdrops:
        cause = "the boxes leave too little of any photo free" if records else "no --backgrounds were named"
        print(f"note: {cause}, so the ground is drawn too, and teaches less")
    held = max(1, args.count // 10)
    counts, style = {"train": args.count - held, "val": held}, Style(marks=not args.no_marks)
    write_scenes(args.out, counts=counts, size=(args.size,) * 2, style=style, backdrops=backdrops, seed=args.seed)
    print(f"Wrote {args.count:,} synthetic photos to {args.out}")


def _source(args: argparse.Namespace) -> Reading:
    from insulator.datasets.read import read
    from insulator.datasets.write import check_destination

    check_destination(args.out, args.roots)
    return read(args.roots, dict(args.rename))


def _tell(dataset: Dataset, out: Path) -> None:
    from insulator.datasets.check import print_counts

    print_counts(dataset.splits, dataset.classes)
    for note in dataset.notes:
        print(f"note: {note}")
    if dataset.leaky:
        print("note: the splits share copies of photos, as in the source; `insulator data split` would end that")
    print(f"Wrote {out}")
