"""`insulator app`."""

import argparse
import threading
import webbrowser

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from insulator.app.launcher import write_launchers
from insulator.core.errors import InsulatorError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--sample", action="store_true", help="start with a small rendered flight filled in")
    add("--launcher", action="store_true", help="only put a launcher for the app on the desktop")
    add("--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: a free one)")
    add("--no-browser", action="store_true", help="only print the page's address")


def run(args: argparse.Namespace) -> None:
    if not 0 <= args.port < 65536:
        raise InsulatorError(f"--port {args.port}: give a number up to 65535")
    home = user_data_path("insulator", appauthor=False, ensure_exists=True)
    if args.launcher:
        print(*(f"Wrote {path}" for path in write_launchers()), sep="\n")
        return
    from insulator.app.server import AppServer

    def show(url: str, more: str) -> threading.Thread:
        url += "#sample" * args.sample
        print(f"Insulator is at {url}\n{more}", flush=True)
        opening = threading.Thread(target=lambda: args.no_browser or webbrowser.open(url), daemon=True)
        opening.start()  # some browsers block
        return opening

    address, lock = home / "app.url", FileLock(home / "app.lock")
    try:
        lock.acquire(timeout=1)  # by then, one that has just started has written its address
    except Timeout:
        show(address.read_text(), "It was running already.").join(10)
        return
    try:
        server = AppServer(home, args.port)
        address.touch(0o600)
        address.write_text(server.url)
        show(server.url, "When you are done, press Quit in the page, or Ctrl-C here.")
        server.run()
    finally:
        lock.release()
