"""A tower list's file as tables: CSV and Excel here, and the files of GIS tools in `tower_layers`."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from insulator.inspection.towers.tower_layers import Row, Table, geojson_table, gis_tables

MAX_BYTES = 100_000_000
_MAX_UNPACKED = 1_000_000_000
_LAYER = re.compile(r"(^|/)[^./][^/]*\.(kml|shp|gpkg|gpx)$")

IsHeader = Callable[[Sequence[str]], bool]


def read_tables(path: Path, is_header: IsHeader) -> list[Table]:
    """A spreadsheet's table starts at the first row that `is_header`. Faults are `ValueError`s."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"larger than the limit of {MAX_BYTES // 10**6} MB for a tower list")
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        return _archive(path, is_header)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("an old or encrypted Excel file: save it as .xlsx, with no password")
    beside = {other.suffix.lower(): other for other in path.parent.iterdir() if other.stem == path.stem}
    if (
        tables := gis_tables(path.stem, content, lambda suffix: suffix in beside and beside[suffix].read_bytes())
    ) is not None:
        return tables
    text = content.decode("utf-8-sig")
    if text.lstrip().startswith("{"):
        return [geojson_table(json.loads(text))]
    for separator in ",;\t|":  # the header also settles the separator
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=separator != "\t")
        if table := _table("", ((f"line {reader.line_num}", row) for row in reader), is_header):
            return [table]
    return []


def _table(name: str, lines: Iterable[tuple[str, Sequence[Any]]], is_header: IsHeader) -> Table | None:
    header: list[str] | None = None
    rows = []
    for where, cells in lines:
        texts = ["" if cell is None else str(cell).strip() for cell in cells]
        if header is None:
            header = texts if is_header(texts) else None
        elif any(texts) and texts != header:
            if any(texts[len(header) :]):
                raise ValueError(f"{where}: more cells than headings; is a decimal comma unquoted?")
            if twice := [heading for heading in header if heading and header.count(heading) > 1]:
                raise ValueError(f"two columns have the heading {twice[0]!r}")
            rows.append(Row(where, dict(zip(header, [*cells, *[""] * len(header)], strict=False))))
    return None if header is None else Table(name, rows)


def _archive(path: Path, is_header: IsHeader) -> list[Table]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than the limit of {_MAX_UNPACKED // 10**6:,} MB")
            if "xl/workbook.xml" in archive.namelist():
                return _sheets(path, is_header)
            members = {name.lower(): name for name in archive.namelist()}

            def beside(name: str, suffix: str) -> bytes | Literal[False]:
                other = name.rpartition(".")[0] + suffix
                return other in members and archive.read(members[other])

            layers = [name for name in members if _LAYER.search(name)]
            found = [
                gis_tables(Path(members[n]).stem, archive.read(members[n]), partial(beside, n), packed=True)
                for n in layers
            ]
    except zipfile.BadZipFile as error:
        raise ValueError(f"a damaged archive ({error})") from error
    if not found or None in found:
        raise ValueError("an archive with no Excel sheet, KML, shapefile, GeoPackage or GPX that can be read")
    return [table for tables in found for table in tables or ()]


def _sheets(path: Path, is_header: IsHeader) -> list[Table]:
    from openpyxl import load_workbook

    def lines(sheet: Any) -> Iterator[tuple[str, Sequence[Any]]]:
        sheet.reset_dimensions()  # other programs state them wrongly
        return ((f"sheet {sheet.title!r}, row {n}", row) for n, row in enumerate(sheet.iter_rows(values_only=True), 1))

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
        sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
        tables = [_table(sheet.title, lines(sheet), is_header) or Table(sheet.title, []) for sheet in sheets]
    return tables
