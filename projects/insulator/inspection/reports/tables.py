"""CSV files, for spreadsheets."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from insulator.core.cells import as_text
from insulator.inspection.flight import Flight
from insulator.inspection.outputs import text_file
from insulator.inspection.reports import rows


def write_findings(flight: Flight, path: Path) -> None:
    _write(path, rows.FINDING_COLUMNS, rows.finding_rows(flight))


def write_photos(flight: Flight, path: Path) -> None:
    _write(path, rows.PHOTO_COLUMNS, rows.photo_rows(flight))


def write_towers(flight: Flight, path: Path) -> None:
    _write(path, rows.TOWER_COLUMNS, rows.tower_rows(flight))


def write_skipped(flight: Flight, path: Path) -> None:
    _write(path, ("file", "cause", "kind"), rows.skipped_rows(flight))


def _write(path: Path, columns: Sequence[str], content: Iterable[rows.Row]) -> None:
    with text_file(path, "utf-8-sig") as stream:  # without the byte-order mark Excel misreads accents
        writer = csv.writer(stream)
        writer.writerow(columns)
        writer.writerows(map(as_text, row.values()) for row in content)
