"""The record of an inspection, written photo by photo. Resuming reads it, and every report is made from it."""

import json
import os
import sqlite3
import sys
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from insulator.core.errors import InsulatorError
from insulator.inspection.records import Box, Capture, Position, Shot

JOURNAL = "inspection.sqlite"
_VERSION = 2  # a box of version 1 lacks `unexamined`
_WHOLE_FILE = -1
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, path BLOB, size INT, stamp TEXT, pictures INT, done INT);
    CREATE TABLE IF NOT EXISTS shots (file TEXT, frame INT, body TEXT, PRIMARY KEY (file, frame));
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, body TEXT);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""


@contextmanager
def open_journal(folder: Path) -> Iterator["Journal"]:
    """One process at a time can hold a folder's journal."""
    path = folder / JOURNAL
    try:
        with closing(sqlite3.connect(path, timeout=0.2)) as database:
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            if database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise InsulatorError(f"{path}: written by a newer version of Insulator")
            database.executescript(_SCHEMA)
            yield Journal(database, folder)
    except sqlite3.DatabaseError as error:
        busy = "locked" in str(error)
        raise InsulatorError(f"{path}: {'another inspection is writing to this folder' if busy else error}") from error


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database, self.folder = database, folder

    def holds_another_flight(self, sources: Mapping[str, Path]) -> bool:
        """Cameras reuse names and cards reuse paths, so a file is recognised by its name and size together."""
        known = self._database.execute("SELECT path, size FROM files WHERE done")
        files = {(Path(os.fsdecode(path)).name, size) for path, size in known}
        return len(files) > 1 and files.isdisjoint((path.name, _size(path)) for path in sources.values())

    def begin(self, sources: Mapping[str, Path], stamps: Mapping[str, str], pictures: bool) -> set[str]:
        """Forget each file that is gone, has another stamp, or lacks wanted pictures. Return those already done."""
        with self._database as database:
            known = database.execute("SELECT name, stamp, pictures FROM files")
            stale = [(name,) for name, stamp, has in known if stamps.get(name) != stamp or has < pictures]
            database.executemany("DELETE FROM shots WHERE file = ?", stale)
            database.executemany("DELETE FROM files WHERE name = ?", stale)
            database.executemany(
                "INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5, 0) "
                "ON CONFLICT (name) DO UPDATE SET path = ?2, pictures = CASE WHEN done THEN pictures ELSE ?5 END",
                ((name, os.fsencode(path), _size(path), stamps[name], pictures) for name, path in sources.items()),
            )
        return {name for (name,) in self._database.execute("SELECT name FROM files WHERE done")}

    def add(self, shot: Shot) -> None:
        """A file that was skipped does not count as done, so the next run tries it again."""
        body = json.dumps([shot.seconds, shot.width, shot.height, shot.capture, shot.boxes, shot.problem])
        frame = _WHOLE_FILE if shot.frame is None else shot.frame
        with self._database as database:
            database.execute("REPLACE INTO shots VALUES (?, ?, ?)", (shot.file, frame, body))
            if shot.frame is None and shot.problem is None:
                database.execute("UPDATE files SET done = 1 WHERE name = ?", (shot.file,))

    def finish_video(self, file: str) -> None:
        with self._database as database:
            database.execute("DELETE FROM shots WHERE file = ? AND frame = ?", (file, _WHOLE_FILE))
            database.execute("UPDATE files SET done = 1 WHERE name = ?", (file,))

    def frame(self, file: str, frame: int) -> Shot | None:
        row = self._database.execute("SELECT * FROM shots WHERE file = ? AND frame = ?", (file, frame)).fetchone()
        return row and _shot(*row)

    def shots(self) -> Iterator[Shot]:
        return (_shot(*row) for row in self._database.execute("SELECT * FROM shots ORDER BY file, frame"))

    def paths(self) -> dict[str, str]:
        return {name: os.fsdecode(path) for name, path in self._database.execute("SELECT name, path FROM files")}

    def recall(self, name: str) -> dict[str, Any]:
        row = self._database.execute("SELECT body FROM facts WHERE name = ?", (name,)).fetchone()
        return json.loads(row[0]) if row else {}

    def remember(self, name: str, value: Mapping[str, Any]) -> None:
        with self._database as database:
            database.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except OSError:
        return None


def _shot(file: str, frame: int, body: str) -> Shot:
    seconds, width, height, (time, drone, target, *rest), boxes, problem = json.loads(body)
    capture = Capture(time, drone and Position(*drone), target and Position(*target), *rest)
    boxes = tuple(Box(sys.intern(label), score, tuple(corners), *more) for label, score, corners, *more in boxes)
    return Shot(file, None if frame == _WHOLE_FILE else frame, seconds, width, height, capture, boxes, problem)
