"""Putting a flight behind the review's server."""

import threading
from contextlib import suppress
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.inspection.api import finished, folder_of, load_flight
from insulator.inspection.flight import Flight
from insulator.inspection.records import Record, Shot
from insulator.inspection.reports import write_reports
from insulator.inspection.rescoring import rescored
from insulator.inspection.store import encode, open_journal, originals
from insulator.review import Log, flight_of_page, signature
from insulator.review.server import ReviewServer

_MOST_SIDE = 4096  # pixels of a cut


def serve(report: str | Path, author: str, port: int | None = None) -> ReviewServer:
    """The page is brought up to date first."""
    folder = folder_of(report)
    with finished(folder) as (journal, flight):
        up_to_date = journal.recall("written") == {"page": signature(), "edits": len(flight.edits)}
        if not up_to_date or flight_of_page(folder) != flight.record.id:
            write_reports(journal, flight, reviewing=True)
    record = flight.record  # kept here, as the journal is held for as long as the reports are being written

    def rescore(run: int) -> dict[str, float]:
        nonlocal record
        if run > record.run:
            record = load_flight(folder).record
        return rescored(Flight(folder, record, Log(folder).read()[0]))

    return ReviewServer(folder, author, _Originals(flight).cut, rescore, port)


def _by_key(record: Record | None) -> dict[str, Shot]:
    return {shot.key: shot for shot in record.shots if not shot.problem} if record else {}


class _Originals:
    """Holds the decoded pixels of the last photo that was asked for."""

    def __init__(self, flight: Flight) -> None:
        self._folder, self._turn = flight.folder.absolute(), threading.Lock()
        self._held: tuple[str, Photo | None] = ("", None)
        self._shots = _by_key(flight.record)

    def _photo(self, key: str) -> Photo | None:
        shots = [self._shots[key]] if key in self._shots else []
        return next((photo for _, photo in originals(shots)), None)

    def cut(self, key: str, region: tuple[int, int, int, int], width: int) -> bytes | None:
        """None if the original is no longer in its place."""
        with self._turn:
            photo = self._held[1] if self._held[0] == key else None
            if not (photo := photo or self._photo(key)):
                with suppress(InsulatorError), open_journal(folder_of(self._folder), wait=0) as journal:
                    self._shots |= _by_key(journal.record())  # a later inspection may know where it went
                photo = self._photo(key)
            self._held, (x1, y1, x2, y2) = (key, photo), region
            if not photo:
                return None
            if not (x1 < x2 <= photo.width and y1 < y2 <= photo.height and width):
                raise InsulatorError(f"{region} is no part of that photo")
            scale = min(1, width / (x2 - x1), _MOST_SIDE / max(x2 - x1, y2 - y1))
            return encode(photo.crop(region, scale), 93, "444")
