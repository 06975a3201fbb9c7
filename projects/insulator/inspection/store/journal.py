"""A report's database. A run writes each photo's result as it goes, and only its end replaces the flight's record."""

import json
import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from insulator.core.errors import InsulatorError
from insulator.inspection.media import JOURNAL
from insulator.inspection.records import Record, Shot
from insulator.review import Edit

_VERSION = 5  # 4 lacks only the features of boxes, and `migrations.py` reads 1 to 3
_WHOLE_FILE = -1
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (name TEXT PRIMARY KEY, path BLOB, size INT, stamp TEXT, done INT);
    CREATE TABLE IF NOT EXISTS results (file TEXT, frame INT, body BLOB, PRIMARY KEY (file, frame));
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, body TEXT);
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_RESULTS = "SELECT file, body, path, size FROM results JOIN files ON file = name"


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
            raise InsulatorError(f"{path}: another inspection is writing to this folder") from error
        raise InsulatorError(f"{path}: {error}") from error


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self.database, self.folder = database, folder

    def begin(self, files: Mapping[str, File]) -> set[str]:
        """Forget the result of each file that is gone or has another stamp, and return the names of those already done.

        A file keeps its results when the folders above it change, as when a second card is added to the command.
        """
        names = {(file.path.name, file.stamp): name for name, file in files.items()}
        self.remember("run", {"unfinished": True})
        with self.database as database:
            known = {
                name: (Path(os.fsdecode(path)).name, stamp)
                for name, path, stamp in database.execute("SELECT name, path, stamp FROM files")
            }
            stale = {name for name, (_, stamp) in known.items() if name not in files or files[name].stamp != stamp}
            moved = {new: old for old in stale if (new := names.get(known[old])) and new not in known}
            database.executemany("UPDATE results SET file = ? WHERE file = ?", moved.items())
            database.executemany("UPDATE files SET name = ? WHERE name = ?", moved.items())
            database.executemany("DELETE FROM results WHERE file = ?", zip(stale))
            database.executemany("DELETE FROM files WHERE name = ?", zip(stale))
            database.executemany(
                "INSERT INTO files (name, path, size, stamp, done) VALUES (?1, ?2, ?3, ?4, 0) "
                "ON CONFLICT (name) DO UPDATE SET path = ?2",
                ((name, os.fsencode(path), size, stamp) for name, (path, size, stamp) in files.items()),
            )
        return {name for (name,) in self.database.execute("SELECT name FROM files WHERE done")}

    def add(self, shot: Shot) -> None:
        """A file that was skipped does not count as done, so the next run tries it again."""
        problem = shot.problem and shot.problem.encode(errors="replace").decode()  # it may quote any file name
        frame, body = _WHOLE_FILE if shot.frame is None else shot.frame, replace(shot, problem=problem)
        with self.database as database:
            database.execute("REPLACE INTO results VALUES (?, ?, ?)", (shot.file, frame, msgspec.json.encode(body)))
            if shot.frame is None and shot.problem is None:
                database.execute("UPDATE files SET done = 1 WHERE name = ?", (shot.file,))

    def finish_video(self, file: str) -> None:
        with self.database as database:
            database.execute("DELETE FROM results WHERE file = ? AND frame = ?", (file, _WHOLE_FILE))
            database.execute("UPDATE files SET done = 1 WHERE name = ?", (file,))

    def frame(self, file: str, frame: int) -> Shot | None:
        row = self.database.execute(f"{_RESULTS} WHERE file = ? AND frame = ?", (file, frame)).fetchone()
        return row and _shot(*row)

    def scanned(self) -> list[Shot]:
        """The results of the latest run, finished or not."""
        return [_shot(*row) for row in self.database.execute(f"{_RESULTS} ORDER BY file, frame")]

    def record(self) -> Record | None:
        """That of the last run that finished."""
        body = self._read("record")
        return msgspec.json.decode(body, type=Record) if body else None

    def commit(self, record: Record) -> None:
        self._write("record", msgspec.json.encode(record))
        self.remember("run", {})

    @property
    def is_unfinished(self) -> bool:
        """Whether a run has begun since the last record."""
        return bool(self.recall("run"))

    def spare_edits(self) -> list[Edit]:
        """A copy of the log, as the reports last showed it."""
        return msgspec.json.decode(self._read("edits") or b"[]", type=list[Edit])

    def keep_edits(self, edits: Sequence[Edit]) -> None:
        self._write("edits", msgspec.json.encode(edits))

    def recall(self, name: str) -> dict[str, Any]:
        return json.loads(self._read(name) or "{}")

    def remember(self, name: str, value: Mapping[str, Any]) -> None:
        self._write(name, json.dumps(value))

    def _read(self, name: str) -> Any:
        row = self.database.execute("SELECT body FROM facts WHERE name = ?", (name,)).fetchone()
        return row and row[0]

    def _write(self, name: str, body: str | bytes) -> None:
        with self.database as database:
            database.execute("REPLACE INTO facts VALUES (?, ?)", (name, body))


def _shot(file: str, body: bytes, path: bytes, size: int | None) -> Shot:
    return replace(msgspec.json.decode(body, type=Shot), file=file, path=path, file_size=size or 0)
