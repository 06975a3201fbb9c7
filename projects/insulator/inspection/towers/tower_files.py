"""A tower list's file as tables: CSV, Excel and archives here, and the files of GIS tools in `tower_layers`."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, zip_longest
from pathlib import Path, PurePosixPath
from typing import Any

from insulator.inspection.towers.tower_layers import FORMATS, GEODATABASE, Note, Row, Table, gis_tables

MAX_BYTES = 100_000_000
_PARTS = {*FORMATS, *(suffix for others in FORMATS.values() for suffix in others)}
_XML = rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(\w+:)?"
_SIGNATURES = {
    ".gpkg": rb"SQLite format 3",
    ".shp": rb"\0\0\x27\x0a",
    ".kml": _XML + rb"kml\b",
    ".gpx": _XML + rb"gpx\b",
    ".geojson": rb"(\xef\xbb\xbf)?\s*\{",
    ".tab": rb"(?i)\s*!table",
}
_ROUTE = "it is a drone's flight route, whose waypoints are where the drone flies. Give the list of the towers"
_MINUTES = {"'": "min", "′": "min", "分": "min", '"': "sec", "″": "sec", "秒": "sec"}
_OF_ANGLES = re.compile(r"(?i)deg(rees?)?\.?|min(ute)?s?\.?|°|度")
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')

IsHeader = Callable[[Sequence[str]], bool]


def read_tables(path: Path, is_header: IsHeader, note: Note) -> list[Table]:
    """A spreadsheet's table starts at the first row that `is_header`. Faults are `ValueError`s."""
    if path.is_dir():
        return _gis({PurePosixPath(path.stem + GEODATABASE, each.name): each for each in path.iterdir()}, note)
    _limit("it is", [path.stat().st_size])
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        return _archive(content, is_header, note)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("an old or encrypted Excel file: save it as .xlsx, with no password")
    beside = {other.suffix.lower(): other for other in path.parent.iterdir() if other.stem == path.stem}
    if path.suffix.lower() in FORMATS[".shp"] and ".shp" in beside:
        return read_tables(beside[".shp"], is_header, note)
    by_name = path.suffix.lower() if path.suffix.lower() in FORMATS.keys() - {".tab"} else None  # which may be tabs
    if kind := next((suffix for suffix, start in _SIGNATURES.items() if re.match(start, content)), by_name):
        own = {suffix: beside[suffix] for suffix in FORMATS[kind] if suffix in beside} | {kind: path}
        return _gis({PurePosixPath(path.stem + suffix): each for suffix, each in own.items()}, note)
    return _text_tables(content, is_header)


def _limit(what: str, sizes: Iterable[int]) -> None:
    if sum(sizes) > MAX_BYTES:
        raise ValueError(f"{what} larger than the limit of {MAX_BYTES // 10**6} MB for a tower list")


def _gis(files: dict[PurePosixPath, Path], note: Note) -> list[Table]:
    files = {name: path for name, path in files.items() if path.is_file()}
    _limit("its files are", (path.stat().st_size for path in files.values()))
    return _layers({name: path.read_bytes() for name, path in files.items()}, note)


def _layers(files: dict[PurePosixPath, bytes], note: Note) -> list[Table]:
    if any(name.suffix == ".kml" and b"dji.com/wpmz" in content[:2000] for name, content in files.items()):
        raise ValueError(_ROUTE)
    return gis_tables(files, note)


def _text_tables(content: bytes, is_header: IsHeader) -> list[Table]:
    text = content.decode("utf-8-sig")
    for separator in ",;\t|":  # the header also settles the separator
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
        if table := _table("", ((f"line {reader.line_num}", row) for row in reader), is_header):
            return [table]
    return []


def _table(name: str, lines: Iterable[tuple[str, Sequence[Any]]], is_header: IsHeader) -> Table | None:
    """A header may take two rows, as with "Position" above "Lat" and "Lon", or "Lat" above "Deg" and "Min"."""
    header: list[list[str]] = []  # its rows, which a printed list repeats on each page
    above: list[str] = []
    headings: list[str] = []
    rows: list[Row] = []
    for where, cells in lines:
        texts = ["" if cell is None else str(cell).strip() for cell in cells]
        if not header:
            if is_header(texts):
                over = above if sum(map(bool, above)) > 1 else []  # and not a title
                header = [over, texts]
                headings = _distinct([own or upper for own, upper in zip_longest(texts, over, fillvalue="")])
            above = texts
        elif not rows and any(map(_OF_ANGLES.fullmatch, texts)) and not any(re.search(r"\d", each) for each in texts):
            header.append(texts)
            pairs = zip_longest(header[1], texts, fillvalue="")
            headings = _distinct([upper or _MINUTES.get(own, own) for upper, own in pairs])
        elif any(texts) and texts not in header:
            if any(texts[len(headings) :]):
                raise ValueError(f"{where}: more cells than headings; is a decimal comma unquoted?")
            rows.append(Row(where, dict(zip(headings, [*cells, *[""] * len(headings)], strict=False))))
    return Table(name, rows) if header else None


def _distinct(header: Sequence[str]) -> list[str]:
    headings: list[str] = []
    for number, text in enumerate(header, 1):
        text = " ".join(text.split()) or f"column {number}"
        headings.append(next(each for n in count(1) if (each := f"{text} ({n})" if n > 1 else text) not in headings))
    return headings


def _archive(content: bytes, is_header: IsHeader, note: Note) -> list[Table]:
    """Python stops unpacking a member at the size that the archive states, so that size can be trusted."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = {_member(each.filename): each for each in archive.infolist() if not each.is_dir()}
            if PurePosixPath("xl/workbook.xml") in members:
                _limit(
                    "unpacked, it is", (each.file_size for name, each in members.items() if "media" not in name.parts)
                )
                return list(_sheets(content, archive, is_header, note))
            if any(name.suffix == ".wpml" for name in members):
                raise ValueError(_ROUTE)
            wanted = {
                name: each
                for name, each in members.items()
                if not name.name.startswith(".") and (name.suffix in _PARTS or name.parent.suffix == GEODATABASE)
            }
            _limit("unpacked, it is", (each.file_size for each in wanted.values()))
            files = {name: archive.read(each) for name, each in wanted.items()}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, SyntaxError) as error:
        raise ValueError(f"a damaged archive ({error})") from error
    if not any(name.suffix in FORMATS or name.parent.suffix == GEODATABASE for name in files):
        raise ValueError("an archive with no Excel sheet and no GIS file. Unpack it, or save the list as .xlsx or CSV")
    return _layers(files, note)


def _member(name: str) -> PurePosixPath:
    path = PurePosixPath(name.replace("\\", "/").replace(":", "_"))
    return path.with_suffix(path.suffix.lower()) if path.suffix else path


def _sheets(content: bytes, archive: zipfile.ZipFile, is_header: IsHeader, note: Note) -> Iterator[Table]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
        for sheet in load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            if sheet.sheet_state != "visible":
                note(f"The tower list's sheet {sheet.title!r} is hidden, and was left out.")
            elif table := _table(sheet.title, _lines(sheet, archive), is_header):
                yield table
            else:
                note(f"The tower list's sheet {sheet.title!r} has no table of towers, and was left out.")


def _lines(sheet: Any, archive: zipfile.ZipFile) -> Iterator[tuple[str, Sequence[Any]]]:
    """Cells that are merged down a column all have the value of the first. openpyxl's reader does not list them."""
    from openpyxl.utils import range_boundaries

    ranges = (range_boundaries(each.decode()) for each in _MERGED.findall(archive.read(sheet._worksheet_path)))
    ends = {(top, left - 1): bottom for left, top, _, bottom in ranges}
    running: dict[int, tuple[int, Any]] = {}  # by column: the last row of its merged cell, and the value
    sheet.reset_dimensions()  # other programs state them wrongly
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = dict(enumerate(row))
        running |= {column: (ends[number, column], cells[column]) for column in cells if (number, column) in ends}
        cells |= {column: value for column, (last, value) in running.items() if number <= last}
        yield (
            f"sheet {sheet.title!r}, row {number}",
            [cells.get(column) for column in range(max(cells, default=-1) + 1)],
        )
