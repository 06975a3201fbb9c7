"""`insulator review`."""

import argparse
import getpass
import threading
import webbrowser
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inspection.api import review
from insulator.inspection.media import REVIEWED
from insulator.inspection.reports import reviewed_shots


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("report", type=Path, help="the folder that `insulator inspect` wrote")
    add("verdicts", type=Path, nargs="*", metavar="FILE", help="saved verdicts or other reports' folders, to merge")
    add("--author", metavar="NAME", help="whom the page's edits are signed by (default: your login name)")
    add("--port", type=int, metavar="N", help="on 127.0.0.1 (default: a free one)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add("--no-page", action="store_true", help="only write the reports again")
    add("--no-dataset", action="store_true", help="do not copy the reviewed photos into a dataset")


def run(args: argparse.Namespace) -> None:
    if args.port is not None and not 0 <= args.port < 65536:
        raise InsulatorError(f"--port {args.port}: give a number up to 65535")
    if not (args.verdicts or args.no_page):
        from insulator.inspection.serving import serve

        server = serve(args.report, args.author or getpass.getuser(), args.port)
        print(
            f"The review is at {server.url}\nEach edit is saved as you make it. Press Ctrl-C here when you are done.",
            flush=True,
        )
        if not args.no_browser:
            threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()  # some browsers block
        server.run()
        print("\nWriting the reports")
    flight = review(args.report, args.verdicts, dataset=not args.no_dataset)
    print(flight.summary())
    print(f"Work order: {flight.folder / 'work_order.pdf'} and .xlsx")
    if args.no_dataset:
        return
    if shots := reviewed_shots(flight):
        print(f"Dataset of the fully reviewed photos ({len(shots):,}): {flight.folder / REVIEWED}")
    else:
        print("No dataset yet: a photo joins it once each of its findings has a verdict")
