"""The edits of a report, on disk. Several processes may add to them at once, even while an inspection runs."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from insulator.core.errors import InsulatorError
from insulator.review.edits import VERSION, Edit

LOG = "review.sqlite"

_DECODER = msgspec.json.Decoder(Edit)


class Log:
    def __init__(self, folder: Path) -> None:
        self._path = folder / LOG

    def add(self, edits: Iterable[Edit]) -> None:
        """When this returns, they are on disk. One that is already there is not added again."""
        if rows := [(edit.id, msgspec.json.encode(edit).decode()) for edit in edits]:
            with self._opened() as database, database:
                database.executemany("INSERT OR IGNORE INTO edits (id, body) VALUES (?, ?)", rows)

    def read(self, after: int = 0) -> tuple[list[Edit], int]:
        """The edits that came after an earlier call, and what to give the next one."""
        if not self._path.exists():
            return [], after
        with self._opened() as database:
            rows = database.execute(
                "SELECT number, body FROM edits WHERE number > ? ORDER BY number", (after,)
            ).fetchall()
        return [_DECODER.decode(body) for _, body in rows], rows[-1][0] if rows else after

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path, timeout=20)) as database:
                database.execute("PRAGMA synchronous = EXTRA")
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if version > VERSION:
                    raise InsulatorError(f"{self._path}: written by a newer version of Insulator")
                if version < VERSION:
                    database.execute(
                        "CREATE TABLE IF NOT EXISTS edits (number INTEGER PRIMARY KEY, id TEXT UNIQUE, body TEXT)"
                    )
                    database.execute(f"PRAGMA user_version = {VERSION}")
                yield database
        except sqlite3.DatabaseError as error:
            damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
            remedy = ". Move it away, and the edits that the reports show are put back" if damaged else ""
            raise InsulatorError(f"{self._path}: {error}{remedy}") from error
