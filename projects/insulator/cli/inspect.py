"""`insulator inspect`."""

import argparse
import csv
import ctypes
import platform
import shlex
import sys
from pathlib import Path

from insulator.inference.exported import SHIPPED
from insulator.inference.runtimes import RUNTIMES
from insulator.inspection.api import FRAME_INTERVAL, TOWER_DISTANCE, inspect
from insulator.inspection.reports import DEFAULT_FORMATS, FORMATS

SOME_SKIPPED = 3  # the exit status when the reports are complete but some files could not be read

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="photos, videos, or folders to search for them")
    add("--out", type=Path, default=Path("report"), metavar="DIR", help="for the reports (default: report)")
    add("--towers", type=Path, metavar="FILE", help="a tower list: CSV, XLSX, or a GIS file such as KMZ or SHP")
    add("--tower-id", type=_names, default=(), metavar="A,B", help="the list's column or columns that name a tower")
    add("--tower-position", type=_names, default=(), metavar="LAT,LON", help="its columns of latitude and longitude")
    add("--tower-crs", metavar="CRS", help="the coordinate system of a list that states none, such as EPSG:25832")
    add("--previous", type=Path, metavar="DIR", help="an earlier flight's report, whose open defects are carried on")
    add(
        "--tower-distance",
        type=float,
        metavar="M",
        help=f"how many metres a photo may be from its tower (default: {TOWER_DISTANCE:g})",
    )
    add("--model", default=SHIPPED, metavar="FILE", help="an export or a .pth (default: the shipped model)")
    add("--preset", default="default", help="one that the model carries; the shipped one has default and fast")
    add("--score", type=float, metavar="T", help="one threshold in place of the model's own for each class")
    add("--severity", type=_names, metavar="A,B", help="defect classes, worst first (default: the model's order)")
    add("--urgency", type=Path, metavar="FILE", help="a CSV table of urgency by discs lost (default: our own)")
    add(
        "--format",
        type=_names,
        default=DEFAULT_FORMATS,
        dest="formats",
        metavar="A,B",
        help=f"any of {','.join(FORMATS)}, or all (default: {','.join(DEFAULT_FORMATS)})",
    )
    add(
        "--frame-interval",
        type=float,
        default=FRAME_INTERVAL,
        metavar="S",
        help="seconds between the frames taken from a video (default: %(default)g)",
    )
    add("--runtime", choices=["auto", *RUNTIMES], default="auto", help="default: the fastest on this machine")
    add("--workers", type=int, metavar="N", help="photos examined at once (default: one for each core, up to 4)")


def _return_freed_photos() -> None:
    """Left to itself, glibc keeps freed blocks of up to 32 MB in each thread's heap, and reserves 64 MB for
    each of the runtime's many threads. This holds for the process.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 2_000_000)
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 4)


def run(args: argparse.Namespace) -> int:
    _return_freed_photos()
    options = {name: value for name, value in vars(args).items() if name != "run"}
    if "all" in args.formats:
        options["formats"] = list(FORMATS)
    try:
        flight = inspect(**options, progress=True)
    except KeyboardInterrupt:
        print("Interrupted. Run the same command again to resume.", file=sys.stderr)
        raise
    print(flight.summary())
    print(f"The reports are in {args.out}. To go through the photos: insulator review {shlex.quote(str(args.out))}")
    return SOME_SKIPPED if flight.skipped else 0


def _names(text: str) -> list[str]:
    """One that has a comma is written in double quotes."""
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row if name.strip()]
