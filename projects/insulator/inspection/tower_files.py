"""The files that tower lists come in, each read as tables: CSV, Excel, GeoJSON and the formats of GIS tools."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

MAX_BYTES = 100_000_000
_MAX_UNPACKED = 1_000_000_000
# GDAL goes by content, and some of its other formats would open further files and addresses.
_GIS = re.compile(rb"SQLite format 3|\0\0\x27\x0a|(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(\w+:)?(kml|gpx)\b")
_GPX_LAYERS = ("waypoints", "route_points")  # a track is the path of whoever carried the receiver

IsHeader = Callable[[Sequence[str]], bool]


class Row(NamedTuple):
    where: str  # in the file
    cells: dict[str, Any]  # by heading
    shape: Any = None  # a Shapely geometry, in a format that has them


class Table(NamedTuple):
    name: str  # of the sheet or layer
    rows: list[Row]
    crs: str | None = None
    has_shapes: bool = False


def read_tables(path: Path, is_header: IsHeader) -> list[Table]:
    """A spreadsheet's table starts at the first row that `is_header`. Faults are `ValueError`s."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"larger than the limit of {MAX_BYTES // 10**6} MB for a tower list")
    content = path.read_bytes()
    if content.startswith(b"PK\3\4"):
        return _archive(path, is_header)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise ValueError("an old or encrypted Excel file: save it as .xlsx, with no password")
    if _GIS.match(content):
        return list(_layers(str(path.absolute())))
    text = content.decode("utf-8-sig")
    if text.lstrip().startswith("{"):
        return [_geojson(json.loads(text))]
    for separator in ",;\t|":  # the header also settles the separator
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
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
            names = [
                name for name in archive.namelist() if re.search(r"(^|/)[^./][^/]*\.(kml|shp|gpkg|gpx)$", name, re.I)
            ]
            names = [name for name in names if _GIS.match(archive.open(name).read(4096))]
    except zipfile.BadZipFile as error:
        raise ValueError(f"a damaged archive ({error})") from error
    if not names:
        raise ValueError("an archive with no Excel sheet, KML, shapefile, GeoPackage or GPX in it")
    return [table for name in names for table in _layers(f"/vsizip/{{{path.absolute()}}}/{name}")]


def _sheets(path: Path, is_header: IsHeader) -> list[Table]:
    from openpyxl import load_workbook

    def lines(sheet: Any) -> Iterator[tuple[str, Sequence[Any]]]:
        sheet.reset_dimensions()  # other programs state them wrongly
        return ((f"sheet {sheet.title!r}, row {n}", row) for n, row in enumerate(sheet.iter_rows(values_only=True), 1))

    with path.open("rb") as stream, warnings.catch_warnings(action="ignore"):  # about styles that it does not keep
        sheets = load_workbook(stream, read_only=True, data_only=True).worksheets
        tables = [_table(sheet.title, lines(sheet), is_header) or Table(sheet.title, []) for sheet in sheets]
    return tables


def _geojson(document: dict[str, Any]) -> Table:
    from shapely.errors import ShapelyError
    from shapely.geometry import shape

    rows = []
    try:
        for number, feature in enumerate(document.get("features", [document]), 1):
            cells, geometry = dict(feature.get("properties") or {}), feature["geometry"]
            if feature.get("id") is not None:
                cells["feature id"] = feature["id"]
            if not geometry or "LineString" not in geometry["type"]:
                rows.append(Row(f"feature {number}", cells, shape(geometry) if geometry else None))
        stated = (document.get("crs") or {}).get("properties")
        crs = stated and (stated.get("name") or f"EPSG:{stated['code']}")
    except (AttributeError, KeyError, IndexError, TypeError, ShapelyError) as error:
        raise ValueError("not a GeoJSON FeatureCollection of points") from error
    return Table("", rows, crs, has_shapes=True)


def _layers(source: str) -> Iterator[Table]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError
    from shapely import from_wkb

    try:
        with warnings.catch_warnings(action="ignore"):  # about heights, measures and kinds of column
            names = [name for name, kind in pyogrio.list_layers(source) if kind]
            driver = pyogrio.read_info(source, names[0])["driver"] if names else ""
            is_gpx = driver == "GPX"
            layers = [
                (name, pyogrio.raw.read(source, name, force_2d=True)) for name in (_GPX_LAYERS if is_gpx else names)
            ]
    except (DataSourceError, DataLayerError) as error:
        raise ValueError(f"it cannot be read ({error})") from error
    for name, (about, _, shapes, columns) in layers:
        # In KML that is the XML's own id, and the name is what people see.
        keys = ["feature id" if key == "id" and "KML" in driver else key for key in about["fields"]]
        cells = [{key: column[at] for key, column in zip(keys, columns, strict=True)} for at in range(len(shapes))]
        rows = [
            Row(f"layer {name!r}, feature {n}", *row)
            for n, row in enumerate(zip(cells, from_wkb(shapes), strict=True), 1)
        ]
        yield Table(name, rows, about["crs"], has_shapes=True)
        if is_gpx and rows:  # a route repeats the waypoints
            return
