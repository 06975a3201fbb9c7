"""The record of an inspection, written photo by photo. Resuming reads it, and every report is made from it."""

import json
import os
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from insulator.core.errors import InsulatorError
from insulator.inspection.media import JOURNAL, Capture, Position
from insulator.inspection.records import Box, Shot

_VERSION = 3  # a box of version 1 lacks `unexamined`, and a shot of version 2 its digest
_WHOLE_FILE = -1
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, path BLOB, size INT, stamp TEXT, done INT);
    CREATE TABLE IF NOT EXISTS shots (file TEXT, frame INT, body TEXT, PRIMARY KEY (file, frame));
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, body TEXT);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_SHOTS = "SELECT file, frame, body, size FROM shots JOIN files ON file = name"


class BusyError(InsulatorError):
    """Another process holds the journal."""


class File(NamedTuple):
    path: Path
    size: int
    stamp: str  # changes when the file or the way to examine it does


@contextmanager
def open_journal(folder: Path, wait: float = 0.2) -> Iterator[Journal]:
    """One process at a time can hold a folder's journal. Another waits for so many seconds."""
    path = folder / JOURNAL
    try:
        with closing(sqlite3.connect(path, timeout=wait)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise InsulatorError(f"{path}: written by a newer version of Insulator")
            database.executescript(_SCHEMA)
            yield Journal(database, folder)
    except sqlite3.DatabaseError as error:
        if "locked" in str(error):
            raise BusyError(f"{path}: another inspection is writing to this folder") from error
        raise InsulatorError(f"{path}: {error}") from error


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self.folder = database, folder

    def begin(self, files: Mapping[str, File]) -> set[str]:
        """Forget each file that is gone or has another stamp, and return the names of those already done.

        A file keeps its results when the folders above it change, as when a second card is added to the command.
        """
        names = {(file.path.name, file.stamp): name for name, file in files.items()}
        with self._database as database:
            known = {
                name: (Path(os.fsdecode(path)).name, stamp)
                for name, path, stamp in database.execute("SELECT name, path, stamp FROM files")
            }
            stale = {name for name, (_, stamp) in known.items() if name not in files or files[name].stamp != stamp}
            moved = {new: old for old in stale if (new := names.get(known[old])) and new not in known}
            database.executemany("UPDATE shots SET file = ? WHERE file = ?", moved.items())
            database.executemany("UPDATE files SET name = ? WHERE name = ?", moved.items())
            database.executemany("DELETE FROM shots WHERE file = ?", zip(stale))
            database.executemany("DELETE FROM files WHERE name = ?", zip(stale))
            database.executemany(
                "INSERT INTO files (name, path, size, stamp, done) VALUES (?1, ?2, ?3, ?4, 0) "
                "ON CONFLICT (name) DO UPDATE SET path = ?2",
                ((name, os.fsencode(path), size, stamp) for name, (path, size, stamp) in files.items()),
            )
        return {name for (name,) in self._database.execute("SELECT name FROM files WHERE done")}

    def add(self, shot: Shot) -> None:
        """A file that was skipped does not count as done, so the next run tries it again."""
        boxes = [box[:5] for box in shot.boxes]
        problem = shot.problem and shot.problem.encode(errors="replace").decode()  # it may quote any file name
        body = [shot.seconds, shot.width, shot.height, shot.capture, boxes, problem, shot.aside, shot.digest]
        frame = _WHOLE_FILE if shot.frame is None else shot.frame
        with self._database as database:
            database.execute("REPLACE INTO shots VALUES (?, ?, ?)", (shot.file, frame, json.dumps(body)))
            if shot.frame is None and shot.problem is None:
                database.execute("UPDATE files SET done = 1 WHERE name = ?", (shot.file,))

    def finish_video(self, file: str) -> None:
        with self._database as database:
            database.execute("DELETE FROM shots WHERE file = ? AND frame = ?", (file, _WHOLE_FILE))
            database.execute("UPDATE files SET done = 1 WHERE name = ?", (file,))

    def frame(self, file: str, frame: int) -> Shot | None:
        row = self._database.execute(f"{_SHOTS} WHERE file = ? AND frame = ?", (file, frame)).fetchone()
        return row and _shot(*row)

    def shots(self) -> list[Shot]:
        return [_shot(*row) for row in self._database.execute(f"{_SHOTS} ORDER BY file, frame")]

    def paths(self) -> dict[str, str]:
        return {name: os.fsdecode(path) for name, path in self._database.execute("SELECT name, path FROM files")}

    def recall(self, name: str) -> dict[str, Any]:
        row = self._database.execute("SELECT body FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else {}

    def remember(self, name: str, value: Mapping[str, Any]) -> None:
        with self._database as database:
            database.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))


def _shot(file: str, frame: int, body: str, size: int | None) -> Shot:
    seconds, width, height, (time, drone, target, *rest), boxes, problem, *more = msgspec.json.decode(body)
    aside, digest = more or (False, "")
    capture = Capture(time, drone and Position(*drone), target and Position(*target), *rest)
    boxes = tuple(Box(sys.intern(label), score, tuple(corners), *more) for label, score, corners, *more in boxes)
    number = None if frame == _WHOLE_FILE else frame
    return Shot(file, number, seconds, width, height, capture, boxes, problem, aside, digest, size or 0)
