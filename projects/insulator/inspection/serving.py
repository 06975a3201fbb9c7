"""Putting a flight behind the review's server."""

import threading
from contextlib import suppress
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.inspection.api import finished, folder_of
from insulator.inspection.records import Shot
from insulator.inspection.reports import write_reports
from insulator.inspection.store import encode, originals
from insulator.review import PAGE, Log, signature
from insulator.review.server import ReviewServer

_MOST_SIDE = 4096  # pixels of a cut


def serve(report: str | Path, author: str, port: int | None = None) -> ReviewServer:
    """The page is brought up to date first."""
    folder = folder_of(report)
    with finished(folder) as journal:
        written = journal.recall("written")
        if written.get("page") != signature() or Log(folder).read(written["edits"])[0] or not (folder / PAGE).exists():
            write_reports(journal, reviewing=True)
    return ReviewServer(folder, author, _Originals(folder.absolute()).cut, port)


class _Originals:
    """Holds the decoded pixels of the last photo that was asked for."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._turn = folder, threading.Lock()
        self._shots: dict[str, Shot] = {}
        self._paths: dict[str, str] = {}
        self._held: tuple[str, Photo | None] = ("", None)
        self._read()

    def _read(self) -> None:
        with suppress(InsulatorError), finished(self._folder, wait=0) as journal:
            self._shots, self._paths = {shot.key: shot for shot in journal.shots() if not shot.problem}, journal.paths()

    def _photo(self, key: str) -> Photo | None:
        shots = [self._shots[key]] if key in self._shots else []
        return next((photo for _, photo in originals(shots, self._paths)), None)

    def cut(self, key: str, region: tuple[int, int, int, int], width: int) -> bytes | None:
        """None if the original is no longer in its place."""
        with self._turn:
            photo = self._held[1] if self._held[0] == key else None
            if not (photo := photo or self._photo(key)):
                self._read()  # a later inspection may know where it went
                photo = self._photo(key)
            self._held, (x1, y1, x2, y2) = (key, photo), region
            if not photo:
                return None
            if not (x1 < x2 <= photo.width and y1 < y2 <= photo.height and width):
                raise InsulatorError(f"{region} is no part of that photo")
            scale = min(1, width / (x2 - x1), _MOST_SIDE / max(x2 - x1, y2 - y1))
            return encode(photo.crop(region, scale), 93, "444")
