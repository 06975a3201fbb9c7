"""The recent flights, and what the app shows of one."""

import json
import threading
from collections import Counter
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec

from insulator.app.choosing import Choices, in_the_pages_words
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.core.wording import count, short_hash
from insulator.inspection import Flight
from insulator.inspection.media import JOURNAL
from insulator.inspection.reports.rows import order_number

_VERSION = 1
_MOST_ROWS = 200


class Entry(msgspec.Struct):
    folder: str
    used: str = ""  # when it was last run or opened
    headline: str = ""  # as it was then; empty until a run has finished
    choices: Choices | None = None  # of its last run, if the app made that
    unfinished: bool = False  # that run

    @property
    def key(self) -> str:
        return short_hash(self.folder)


class _Stored(msgspec.Struct):
    version: int = _VERSION
    flights: list[Entry] = []


class Recent:
    """It only points to reports: all that matters is in their own folders."""

    def __init__(self, file: Path) -> None:
        self._file, self._turn = file, threading.Lock()
        try:
            # Unlike msgspec, `json` keeps a file name that is not Unicode.
            stored = msgspec.convert(json.loads(file.read_bytes()), _Stored) if file.exists() else _Stored()
        except ValueError, msgspec.ValidationError:
            file.replace(file.with_suffix(".damaged"))  # an app with no terminal must still start
            stored = _Stored()
        if stored.version > _VERSION:
            raise InsulatorError(f"{file}: written by a newer version of Insulator")
        self._entries = {entry.key: entry for entry in stored.flights}

    def __getitem__(self, key: str) -> Entry:
        if key not in self._entries:
            raise InsulatorError("this flight is no longer among the recent ones")
        return self._entries[key]

    def use(self, folder: Path, **changes: Any) -> Entry:
        new = Entry(str(folder.resolve()))
        with self._turn:
            known = self._entries.pop(new.key, new)
            new = msgspec.structs.replace(known, used=f"{datetime.now():%Y-%m-%d %H:%M}", **changes)
            self._entries = {new.key: new} | self._entries
            self._save()
        return new

    def forget(self, key: str) -> None:
        with self._turn:
            self._entries.pop(key, None)
            self._save()

    def rows(self) -> list[dict[str, Any]]:
        with self._turn:
            return [row_of(entry) for entry in self._entries.values()]

    def _save(self) -> None:
        with replacing(self._file) as stream:
            stream.write(json.dumps(msgspec.to_builtins(_Stored(flights=list(self._entries.values())))).encode())


def row_of(entry: Entry) -> dict[str, Any]:
    folder = Path(entry.folder)
    return msgspec.to_builtins(entry) | {"key": entry.key, "name": folder.name, "there": (folder / JOURNAL).is_file()}


def headline(flight: Flight) -> str:
    waiting = sum(defect.state != "confirmed" for defect in flight.open_defects)
    text = f"{count(len(flight.distinct), 'photo')}, {count(len(flight.open_defects), 'open defect')}"
    return text + f", {waiting:,} to review" * bool(waiting)


def describe(flight: Flight) -> dict[str, Any]:
    """Its figures, and the work order's entries: the confirmed first."""
    states, statuses = Counter(each.state for each in flight.open_defects), Counter(t.status for t in flight.towers)
    place = "tower" if flight.record.listed else "site"
    tiles = (
        (len(flight.distinct), "photo", "examined"),
        (statuses["defects"], place, "to visit"),
        (statuses["not inspected"] + statuses["partly inspected"], place, "not, or partly, inspected"),
        (states["confirmed"], "defect", "confirmed"),
        (states["suspected"] + states["disputed"], "defect", "to review"),
    )
    defects = sorted(flight.open_defects, key=lambda defect: defect.state != "confirmed")
    skipped = [f"Skipped {shot.file}: {shot.problem}." for shot in flight.skipped[:3]]
    skipped += [f"skipped.csv lists all {len(flight.skipped):,} skipped files."] * bool(flight.skipped[3:])
    return {
        "order": order_number(flight),
        "tiles": [f"{count(number, noun)} {what}".split(" ", 1) for number, noun, what in tiles],
        "notes": [*map(in_the_pages_words, flight.notes), *skipped],
        "rows": [
            [
                defect.tower.id if defect.tower else "No tower",
                defect.label,
                defect.urgency,
                defect.where,
                "not reviewed" if defect.state == "suspected" else f"{defect.state} by {', '.join(defect.by)}",
                defect.note,
                defect.id,
            ]
            for defect in defects[:_MOST_ROWS]
        ],
        "unshown": len(defects[_MOST_ROWS:]),
    }
