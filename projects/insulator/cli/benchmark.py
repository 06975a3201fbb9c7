"""insulator benchmark"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from insulator.cli.options import add_override_options, overrides_from
from insulator.core.errors import InsulatorError


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tables", nargs="+", metavar="TABLE", help="a table file, or a packaged one such as headline or ml_yolov5_3")
    add_override_options(parser)
    add("--protocol", default="full", metavar="NAME", help="short, which a laptop can train, or full (the default)")
    add("--paper-recipe", action="store_true", help="train as the table's paper did, not on the recipe that all share")
    add("--epochs", type=int, metavar="N", help="train every row for this long")
    add("--seeds", type=int, default=1, metavar="N", help="train each row this many times")
    add("--rows", nargs="+", default=[], metavar="ROW", help="train only these; a config of your own is added as a row")
    add("--jobs", type=int, default=1, metavar="N", help="runs at a time on each GPU")
    stages = parser.add_mutually_exclusive_group()
    stages.add_argument("--no-train", action="store_true", help="use only the results that exist")
    stages.add_argument("--no-report", action="store_true", help="train and test, but write no timing or table")
    add("--no-estimate", action="store_true", help="start at once, with no estimate of the time")
    add("--retrain", action="store_true", help="train the rows from the start, even if they have a result")
    add("--keep-older", action="store_true", help="do not train a row again because your own modules have changed")
    add("--time-on", choices=("cpu", "cuda", "none"), default="cpu", help="where to measure latency (default: cpu)")
    add("--work-dir", type=Path, default=Path("work_dirs", "benchmark"), metavar="DIR", help="default: %(default)s")
    add("--results", type=Path, metavar="DIR", help="for each run's small result file (default: in the work folder)")
    add("--out", type=Path, metavar="DIR", help="for the tables and figures (default: in the work folder)")


def run(args: Namespace) -> None:
    from insulator.benchmark.command import Options, run_benchmark
    from insulator.benchmark.table import PROTOCOLS

    for name in ("seeds", "jobs"):
        if getattr(args, name) < 1:
            raise InsulatorError(f"--{name} must be at least 1")
    if args.no_report and not args.data:
        raise InsulatorError("--no-report leaves only training to do, and that needs --data")
    if args.retrain and (args.no_train or not args.data):
        raise InsulatorError("--retrain needs --data, and cannot go with --no-train")
    if args.protocol not in PROTOCOLS:
        raise InsulatorError(f"--protocol {args.protocol}: the protocols are {' and '.join(PROTOCOLS)}")
    options = Options(
        overrides=overrides_from(args),
        protocol=args.protocol,
        paper_recipe=args.paper_recipe,
        seeds=args.seeds,
        rows=args.rows,
        jobs=args.jobs,
        train=not args.no_train,
        retrain=args.retrain,
        keep_older=args.keep_older,
        estimate=not args.no_estimate,
        report=not args.no_report,
        time_on=None if args.time_on == "none" else args.time_on,
        work_dir=args.work_dir,
        results=args.results,
        out=args.out,
    )
    if failures := run_benchmark(args.tables, options):
        raise InsulatorError("; ".join(f"row {name} failed: {cause}" for name, cause in failures.items()))
