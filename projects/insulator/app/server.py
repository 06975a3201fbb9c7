"""The app's server. It has the review's guards, and starts each flight's review at that flight's own address."""

import getpass
import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
from flask import Flask, Response, redirect, request, send_from_directory
from waitress import create_server
from werkzeug.datastructures import FileStorage

from insulator.app.choosing import Choices, in_the_pages_words, listing, path_of, preview
from insulator.app.flights import Entry, Recent, describe, headline, row_of
from insulator.app.running import Run
from insulator.core.errors import InsulatorError
from insulator.datasets.synthetic import write_flight
from insulator.inspection import load_flight, review
from insulator.inspection.media import JOURNAL
from insulator.inspection.serving import serve
from insulator.review import flight_of_page
from insulator.review.server import ReviewServer, guarded

_PAGE = Path(__file__).with_name("page")
_POLICY = "default-src 'self'; img-src 'self' data:; form-action 'none'; base-uri 'none'"
_MOST_BYTES = 200_000_000  # of a request, which may carry several files of verdicts

type Answer = dict[str, Any]


class AppServer:
    """`url` is ready once this is built. `home` is a folder for the list of recent flights and the sample."""

    def __init__(self, home: Path, model: Path | None = None, port: int = 0) -> None:
        self._home, self._recent, self._turn = home, Recent(home / "flights.json"), threading.Lock()
        self._model = model
        self._run: Run | None = None
        self._reviews: dict[tuple[Path, str | None], ReviewServer] = {}
        self._quitting = threading.Event()
        listener, token = socket.create_server(("127.0.0.1", port)), secrets.token_urlsafe(24)
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"http://{address}/{token}/"
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        app = self._app(guarded(address, token), f"/{token}")
        self._server = create_server(app, sockets=[listener], threads=8, max_request_body_size=_MOST_BYTES)

    def run(self) -> None:
        """Until the page's Quit, Ctrl-C or a logout. The reports of each flight under review are then written."""
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        threading.Thread(target=self._server.run, daemon=True).start()
        with suppress(KeyboardInterrupt):
            while not self._quitting.wait(0.5):  # on Windows, Ctrl-C ends no wait
                pass
        if self._run:
            self._run.stop()
        for folder in {folder for folder, _ in self._reviews}:
            with suppress(InsulatorError, OSError):  # its edits are in its log all the same
                self._recent.use(folder, headline=headline(review(folder, dataset=False)))

    def _app(self, app: Flask, root: str) -> Flask:
        @app.errorhandler(OSError)
        @app.errorhandler(msgspec.ValidationError)
        def explain(error: Exception) -> tuple[str, int, dict[str, str]]:
            return ascii(str(error))[1:-1], 409, {"Content-Type": "text/plain; charset=utf-8"}

        @app.get(f"{root}/", defaults={"name": "app.html"})
        @app.get(f"{root}/<any(app.js, app.css, icon.svg):name>")
        def page(name: str) -> Response:
            kind = {"js": "text/javascript", "css": "text/css", "svg": "image/svg+xml"}.get(name.partition(".")[2])
            response = send_from_directory(_PAGE, name, mimetype=kind)  # Windows's own table of them is often wrong
            response.headers["Content-Security-Policy"] = _POLICY
            return response

        @app.get(f"{root}/state")
        def state() -> Answer:
            run = self._run and self._run.state | {"key": Entry(str(self._run.folder)).key}
            return {"flights": self._recent.rows(), "run": run}

        @app.post(f"{root}/<any(folders, lists):kind>")
        def browse(kind: str) -> Answer:
            return listing(_sent(str), lists=kind == "lists")

        @app.post(f"{root}/preview")
        def look() -> Answer:
            return preview(_sent(Choices))

        @app.post(f"{root}/sample")
        def sample() -> Answer:
            photos, towers = self._home / "sample" / "Rendered sample", self._home / "sample" / "towers.csv"
            with self._turn:
                if not towers.exists():  # which is written last
                    write_flight(photos, towers)
            return msgspec.to_builtins(Choices(photos=str(photos), towers=str(towers)))

        @app.post(f"{root}/start")
        def start() -> Answer:
            return {"key": self._start(_sent(Choices), request.args.get("of"))}

        @app.post(f"{root}/stop")
        def stop() -> Answer:
            if self._run:
                self._run.stop()
            return {}

        @app.post(f"{root}/quit")
        def leave() -> Answer:
            threading.Timer(0.3, self._quitting.set).start()  # after this answer
            return {}

        @app.post(f"{root}/flights")
        def add_flight() -> Answer:
            if not ((folder := path_of(_sent(str))) / JOURNAL).is_file():
                raise InsulatorError("this folder holds no report")
            return {"key": self._recent.use(folder).key}

        @app.get(f"{root}/flights/<key>")
        def flight(key: str) -> Answer:
            entry, about = self._recent[key], None
            folder, has_results = Path(entry.folder), entry.headline or not entry.unfinished
            if has_results and (folder / JOURNAL).is_file() and not self._is_running(folder):
                about = self._described(folder)
            return row_of(self._recent[key]) | {"about": about}

        @app.post(f"{root}/flights/<key>/forget")
        def forget(key: str) -> Answer:
            self._recent.forget(key)
            return {}

        @app.post(f"{root}/flights/<key>/merge")
        def merge(key: str) -> Answer:
            return {"merged": _merge(self._at_rest(key), request.files.getlist("verdicts"))}

        @app.get(f"{root}/flights/<key>/review", defaults={"name": ""})
        @app.get(f"{root}/flights/<key>/<any(work_order.pdf, work_order.xlsx):name>")
        def of_review(key: str, name: str) -> Any:
            return redirect(self._review(self._at_rest(key)).url + name)

        return app

    def _start(self, choices: Choices, rerun_of: str | None) -> str:
        if not (choices.photos and choices.out):
            raise InsulatorError("choose the photos, and a folder for the report")
        folder = path_of(choices.out).resolve()
        with self._turn:
            if self._run and self._run.is_going:
                raise InsulatorError("another inspection is running. Wait for it, or stop it")
            if (folder / JOURNAL).is_file() and Entry(str(folder)).key != rerun_of:
                raise InsulatorError("the folder for the report holds one already. Choose a new folder")
            entry = self._recent.use(folder, choices=choices, unfinished=True)
            self._run = Run(choices, self._model, lambda: self._described(folder, unfinished=False))
        return entry.key

    def _described(self, folder: Path, **changes: bool) -> Answer:
        try:
            flight = load_flight(folder)
        except InsulatorError as error:
            return {"problem": in_the_pages_words(str(error))}
        self._recent.use(folder, headline=headline(flight), **changes)
        return describe(flight)

    def _is_running(self, folder: Path) -> bool:
        return bool(self._run and self._run.is_going and self._run.folder == folder)

    def _at_rest(self, key: str) -> Path:
        if self._is_running(folder := Path(self._recent[key].folder)):
            raise InsulatorError("this flight is being inspected. Wait for that, or stop it")
        return folder

    def _review(self, folder: Path) -> ReviewServer:
        with self._turn:
            if not (server := self._reviews.get((folder, flight_of_page(folder)))):
                server = serve(folder, getpass.getuser())
                self._reviews[folder, flight_of_page(folder)] = server
                threading.Thread(target=server.run, daemon=True).start()
        return server


def _sent[Body](kind: type[Body]) -> Body:
    return msgspec.convert(request.get_json(), kind)


def _merge(folder: Path, sent: Sequence[FileStorage]) -> list[str]:
    """Each file keeps its name, for the messages. Colleagues' files are all called verdicts.json."""
    with TemporaryDirectory() as scratch:
        files = []
        for number, each in enumerate(sent):
            name = "".join(c if c.isalnum() or c in " ()-._" else "_" for c in each.filename or "").strip(" .")
            files.append(file := Path(scratch, str(number), name[-60:] or "verdicts.json"))
            file.parent.mkdir()
            each.save(file)
        try:
            flight = review(folder, files, dataset=False)
        except InsulatorError as error:
            message = str(error)
            for file in files:
                message = message.replace(f"{file.parent}{os.sep}", "")
            raise InsulatorError(message) from error
    return [remark for remark in flight.remarks if remark.startswith("Merged")]
