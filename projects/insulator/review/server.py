"""The local server behind `insulator review`: it serves the report's page, stores edits, and cuts original pixels."""

import json
import logging
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from html import escape
from pathlib import Path

import msgspec
from flask import Flask, Response, abort, request, send_from_directory
from platformdirs import user_cache_path
from waitress import create_server

from insulator.core.errors import InsulatorError
from insulator.review.edits import parse_edits
from insulator.review.log import Log
from insulator.review.template import PAGE, PICTURES, flight_of_page

_HOST = "127.0.0.1"
_NOT_SERVED = b'<meta name="served" content="">'
_MOST_BYTES = 50_000_000  # of a request
_PAUSE = 1.0  # seconds without an edit, after which the reports are written

# A JPEG of a region of the photo with that key, at most so wide; None if the original is gone.
type Cut = Callable[[str, tuple[int, int, int, int], int], bytes | None]


class ReviewServer:
    """`url` is ready once this is built, and `run` answers until it is interrupted."""

    def __init__(self, folder: Path, author: str, cut: Cut, port: int | None = None) -> None:
        self._folder, self._author, self._log = folder.absolute(), author, Log(folder)
        self._cut, self._reports = cut, _Reports(self._folder)
        self._flight = flight_of_page(folder)
        listener, self._token = _listen(str(self._flight), port)
        self._address = f"{_HOST}:{listener.getsockname()[1]}"
        self.url = f"http://{self._address}/{self._token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a sheet of strings asks for many pictures at once
        self._server = create_server(self._app(), sockets=[listener], threads=6, max_request_body_size=_MOST_BYTES)

    def run(self) -> None:
        try:
            self._server.run()  # returns on Ctrl-C
        finally:
            self._reports.stop()

    def _app(self) -> Flask:
        app, root = guarded(self._address, self._token), f"/{self._token}"

        @app.before_request
        def only_our_flight() -> None:
            if flight_of_page(self._folder) != self._flight:
                raise InsulatorError(
                    f"{self._folder} no longer holds this flight. Start `insulator review` on its folder"
                )

        @app.get(f"{root}/")
        def page() -> bytes:
            served = f'<meta name="served" content="{escape(self._author)}">'.encode(errors="replace")
            return (self._folder / PAGE).read_bytes().replace(_NOT_SERVED, served, 1)

        @app.get(f"{root}/{PICTURES}/<string(length=1):part>/<name>.jpg")
        def picture(part: str, name: str) -> Response:
            return send_from_directory(self._folder / PICTURES, f"{part}/{name}.jpg")

        @app.get(f"{root}/work_order.<any(pdf, xlsx):kind>")
        def work_order(kind: str) -> Response:
            self._reports.finish(self._folder / f"work_order.{kind}")
            ours = max(self._folder.glob(f"work_order.new*.{kind}"), key=lambda path: len(path.name), default=None)
            return send_from_directory(self._folder, ours.name if ours else f"work_order.{kind}")

        @app.get(f"{root}/pixels/<key>/<int:x1>/<int:y1>/<int:x2>/<int:y2>/<int:width>")
        def pixels(key: str, x1: int, y1: int, x2: int, y2: int, width: int) -> Response:
            content = self._cut(key, (x1, y1, x2, y2), width)
            return Response(content, mimetype="image/jpeg") if content else Response(status=204)

        @app.get(f"{root}/edits")
        def later_edits() -> Response:
            edits, number = self._log.read(request.args.get("after", 0, type=int))
            answer = {"edits": edits, "number": number, "reports": self._reports.state}
            return Response(msgspec.json.encode(answer), mimetype="application/json")

        @app.post(f"{root}/edits")
        def add_edits() -> Response:
            saved = parse_edits(request.get_data(), "the page's request")
            if saved.flight not in (None, self._flight):
                raise InsulatorError("this page is of another flight than the server's")
            self._log.add(saved.edits)
            self._reports.fall_behind()
            return later_edits()

        return app


def guarded(address: str, token: str) -> Flask:
    """An application that answers only below its token, and only to its own pages."""
    app, root = Flask(__name__, static_folder=None), f"/{token}"

    @app.before_request
    def only_our_page() -> None:
        """The host keeps out other sites' names for this address, and the origin their forms."""
        ours = secrets.compare_digest(request.path.encode()[: len(root)], root.encode())
        if not ours or request.host != address or request.origin not in (None, f"http://{address}"):
            abort(403)

    @app.after_request
    def keep_private(response: Response) -> Response:
        response.headers.update(
            {"Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"}
        )
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["Cache-Control"] = "private, max-age=3600" if response.mimetype == "image/jpeg" else "no-store"
        return response

    @app.errorhandler(InsulatorError)
    def explain(error: InsulatorError) -> tuple[str, int, dict[str, str]]:
        return str(error), 409, {"Content-Type": "text/plain; charset=utf-8"}

    return app


def _listen(flight: str, port: int | None) -> tuple[socket.socket, str]:
    """A flight gets the address that it had before, so that a page that outlived its server can hand in its edits."""
    memo, taken = user_cache_path("insulator") / "reviews" / flight, False
    with suppress(OSError, ValueError):
        last, token = json.loads(memo.read_text())
        if taken := port in (None, last):
            return socket.create_server((_HOST, last)), token
    listener, token = socket.create_server((_HOST, port or 0)), secrets.token_urlsafe(24)
    if not taken:  # by a second server, whose pages will want it again
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.touch(0o600)
            memo.write_text(json.dumps([listener.getsockname()[1], token]))
    return listener, token


class _Reports:
    """Keeps the reports up with the edits. Another process writes them, so that the page is never kept waiting."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._turn = folder, threading.Lock()
        self._behind, self._problem = False, ""
        self._timer = threading.Timer(0, lambda: None)

    @property
    def state(self) -> dict[str, object]:
        return {"behind": self._behind or self._turn.locked(), "problem": self._problem}

    def fall_behind(self, pause: float = _PAUSE) -> None:
        self._behind = True
        self._timer.cancel()
        self._timer = threading.Timer(pause, self._write)
        self._timer.daemon = True
        self._timer.start()

    def finish(self, wanted: Path) -> None:
        self._behind |= not wanted.exists()
        self._write()
        if self._problem:
            raise InsulatorError(self._problem)

    def stop(self) -> None:
        self._timer.cancel()

    def _write(self) -> None:
        with self._turn:
            if not self._behind:
                return
            self._behind = False
            command = [
                sys.executable,
                "-P",
                "-m",
                "insulator",
                "review",
                "--no-dataset",
                "--no-page",
                str(self._folder),
            ]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
            self._problem = done.stderr.strip().rpartition("\n")[2].removeprefix("error: ") if done.returncode else ""
            if done.returncode:  # as when a spreadsheet holds one of the files open
                self.fall_behind(10 * _PAUSE)
