"""The local server behind `insulator review`: it serves the report's page, stores edits, and cuts original pixels."""

import logging
import secrets
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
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
from insulator.review.template import PAGE, PICTURES, SIGNAL, flight_of_page

_HOST = "127.0.0.1"
_NOT_SERVED = b'<meta name="served" content="">'
_MOST_BYTES = 50_000_000  # of a request
_MOST_ADDRESSES = 8  # that are remembered for a flight
_PAUSE = 1.0  # seconds without an edit, after which the reports are written

# A JPEG of a region of the photo with that key, at most so wide; None if the original is gone.
type Cut = Callable[[str, tuple[int, int, int, int], int], bytes | None]
# For the page of the run with that number: by a defect's id, its score after what the edits in the log teach.
type Rescore = Callable[[int], dict[str, float]]


class ReviewServer:
    """`url` is ready once this is built, and `run` answers until it is interrupted."""

    def __init__(self, folder: Path, author: str, cut: Cut, rescore: Rescore, port: int | None = None) -> None:
        self._folder, self._author, self._log = folder.absolute(), author, Log(folder)
        self._cut, self._rescore, self._reports = cut, rescore, _Reports(self._folder)
        self._flight = flight_of_page(folder)
        listeners, self._token = _listen(str(self._flight), folder.resolve(), port)
        self._address, *self._others = [f"{_HOST}:{each.getsockname()[1]}" for each in listeners]
        self.url = f"http://{self._address}/{self._token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a sheet of strings asks for many pictures at once
        self._server = create_server(self._app(), sockets=listeners, threads=6, max_request_body_size=_MOST_BYTES)

    def run(self) -> None:
        try:
            self._server.run()  # returns on Ctrl-C
        finally:
            self._reports.stop()

    def _app(self) -> Flask:
        app, root = guarded(self._address, self._token, self._others), f"/{self._token}"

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

        @app.get(f"{root}/{SIGNAL}")
        def signal() -> Response:
            return send_from_directory(self._folder, SIGNAL)

        @app.get(f"{root}/work_order.<any(pdf, xlsx):kind>")
        def work_order(kind: str) -> Response:
            self._reports.finish(self._folder / f"work_order.{kind}")
            ours = max(self._folder.glob(f"work_order.new*.{kind}"), key=lambda path: len(path.name), default=None)
            return send_from_directory(self._folder, ours.name if ours else f"work_order.{kind}")

        @app.get(f"{root}/pixels/<key>/<int:x1>/<int:y1>/<int:x2>/<int:y2>/<int:width>")
        def pixels(key: str, x1: int, y1: int, x2: int, y2: int, width: int) -> Response:
            content = self._cut(key, (x1, y1, x2, y2), width)
            return Response(content, mimetype="image/jpeg") if content else Response(status=204)

        @app.get(f"{root}/scores")
        def scores() -> dict[str, float]:
            return self._rescore(request.args.get("run", 0, type=int))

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


def guarded(address: str, token: str, others: Sequence[str] = ()) -> Flask:
    """An application that answers only below its token, and only to its own pages. `others` are more addresses."""
    app, root = Flask(__name__, static_folder=None), f"/{token}"

    @app.before_request
    def only_our_page() -> None:
        """The host keeps out other sites' names for this address, and the origin their forms."""
        ours = secrets.compare_digest(request.path.encode()[: len(root)], root.encode())
        if not ours or request.host not in (address, *others) or request.origin not in (None, f"http://{request.host}"):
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


def _listen(flight: str, folder: Path, port: int | None) -> tuple[list[socket.socket], str]:
    """Take up the flight's earlier addresses too, so that a page that outlived its server can hand in its edits."""
    memo = user_cache_path("insulator") / "reviews" / flight
    token, folders = secrets.token_urlsafe(24), dict[int, str]()
    with suppress(OSError, ValueError):
        token, folders = msgspec.json.decode(memo.read_bytes(), type=tuple[str, dict[int, str]])
    listeners = [socket.create_server((_HOST, port))] if port else []
    for earlier, where in folders.items():
        with suppress(OSError):  # it is in use
            if where == str(folder) or flight_of_page(Path(where)) != flight:  # or else it is a copy's
                listeners.append(socket.create_server((_HOST, earlier)))
    listeners = listeners or [socket.create_server((_HOST, 0))]
    folders |= {each.getsockname()[1]: str(folder) for each in listeners}
    with suppress(OSError, ValueError):
        memo.parent.mkdir(parents=True, exist_ok=True)
        memo.touch(0o600)
        memo.write_bytes(msgspec.json.encode([token, dict(list(folders.items())[-_MOST_ADDRESSES:])]))
    return listeners, token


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
