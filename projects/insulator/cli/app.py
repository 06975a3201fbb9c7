"""`insulator app`."""

import argparse
import json
import threading
import webbrowser
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from insulator.app.launcher import write_launchers
from insulator.core.errors import InsulatorError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--sample", action="store_true", help="start with a small rendered flight filled in")
    add("--launcher", action="store_true", help="only put a launcher for the app on the desktop")
    add("--model", type=Path, metavar="FILE", help="an export to inspect with (default: the shipped model)")
    add("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    add("--no-browser", action="store_true", help="only print the page's address")


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.port < 65536:
        raise InsulatorError(f"--port {args.port}: give a number up to 65535")
    if (model := args.model and args.model.absolute()) and not model.is_file():
        raise InsulatorError(f"{args.model}: no such model")
    home = user_data_path("insulator", appauthor=False, ensure_exists=True)
    if args.launcher:
        print(*(f"Wrote {path}" for path in write_launchers(model)), sep="\n")
        return
    from insulator.app.server import AppServer  # before the lock, so that the address follows that at once

    def show(url: str, more: str) -> threading.Thread:
        url += "#sample" * args.sample
        print(f"Insulator is at {url}\n{more}", flush=True)
        opening = threading.Thread(target=lambda: args.no_browser or webbrowser.open(url), daemon=True)
        opening.start()  # some browsers block
        return opening

    memo, lock = home / "app.json", FileLock(home / "app.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        url, running = json.loads(memo.read_text())
        if model and running != str(model):
            raise InsulatorError("the app is running with another model. Press Quit in its page first") from None
        show(url, "It was running already.").join(10)
        return
    try:
        server = AppServer(home, model, args.port)
        memo.touch(0o600)
        memo.write_text(json.dumps([server.url, str(model)]))
        show(server.url, "When you are done, press Quit in the page, or Ctrl-C here.")
        server.run()
    finally:
        lock.release()
