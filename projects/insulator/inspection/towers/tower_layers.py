"""The layers of GIS files as tables: GeoJSON, KML, GPX, shapefile and GeoPackage.

GDAL reads them all, but would add 100 MB to an engineer's install.
"""

import io
import re
import sqlite3
import struct
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

_XML = re.compile(rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<(\w+:)?(kml|gpx)\b")
_WESTERN = (b"\x03", b"\x57")  # in a DBF's header, these state Windows-1252

Beside = Callable[[str], bytes | Literal[False]]  # the content of the file with the same name and another suffix


class Row(NamedTuple):
    where: str  # in the file
    cells: dict[str, Any]  # by heading
    shape: Any = None  # a Shapely geometry, in a format that has them


class Table(NamedTuple):
    name: str  # of the sheet or layer
    rows: list[Row]
    crs: str | None = None
    has_shapes: bool = False


def gis_tables(name: str, content: bytes, beside: Beside, *, packed: bool = False) -> list[Table] | None:
    """None if `content` is in none of these formats. A `packed` KML may link to the others in its archive."""
    try:
        if content.startswith(b"SQLite format 3"):
            return list(_geopackage(content))
        if content.startswith(b"\0\0\x27\x0a"):
            return [_shapefile(name, content, beside)]
        if not (xml := _XML.match(content)):
            return None
        root = ElementTree.fromstring(content)
        if any(not packed or ":" in (link.text or "") for link in root.iterfind(".//{*}NetworkLink//{*}href")):
            raise ValueError("it links to another file, which is not fetched. Give that file instead")
        return list(_kml(root, "")) if xml[4] == b"kml" else [_gpx(root)]
    except (sqlite3.Error, struct.error, ElementTree.ParseError, LookupError, TypeError) as error:
        raise ValueError(f"it is damaged, or not laid out as its format requires ({error})") from error


def _kml(folder: ElementTree.Element, name: str) -> Iterator[Table]:
    from shapely import GeometryCollection, MultiPoint, box

    rows = []
    for number, mark in enumerate(folder.iterfind("{*}Placemark"), 1):
        cells = {"name": mark.findtext("{*}name"), "feature id": mark.get("id")}
        cells |= {data.get("name", ""): data.findtext("{*}value") for data in mark.iterfind(".//{*}Data")}
        cells |= {data.get("name", ""): data.text for data in mark.iterfind(".//{*}SimpleData")}
        points = [
            [float(part) for part in (at.text or "").split(",")[:2]]
            for at in mark.iterfind(".//{*}Point/{*}coordinates")
        ]
        if points or not any(mark.find(f".//{{*}}{line}") is not None for line in ("LineString", "Track")):
            other = box(0, 0, 1, 1) if mark.find(".//{*}Polygon") is not None else GeometryCollection()
            rows.append(Row(f"{name} placemark {number}".strip(), cells, MultiPoint(points) if points else other))
    yield Table(name, rows, "EPSG:4326", has_shapes=True)
    for inner in (each for each in folder if each.tag.rpartition("}")[2] in ("Document", "Folder")):
        yield from _kml(inner, inner.findtext("{*}name", "").strip())


def _gpx(root: ElementTree.Element) -> Table:
    """A route repeats the waypoints, and a track is the path of whoever carried the receiver."""
    from shapely import Point

    rows = [
        Row(
            f"point {n}",
            {"name": each.findtext("{*}name")},
            Point(float(each.attrib["lon"]), float(each.attrib["lat"])),
        )
        for n, each in enumerate(root.findall("{*}wpt") or root.findall("{*}rte/{*}rtept"), 1)
    ]
    return Table("", rows, "EPSG:4326", has_shapes=True)


def _shapefile(name: str, content: bytes, beside: Beside) -> Table:
    import shapefile
    from shapely.geometry import shape

    if not (table := beside(".dbf")):
        raise ValueError("its .dbf file, which names the towers, is not beside it")
    stated = (beside(".cpg") or b"").decode().strip()
    encoding = {"88591": "latin-1", "65001": "utf-8"}.get(stated, stated) or (
        "cp1252" if table[29:30] in _WESTERN else "utf-8"
    )
    try:
        pairs = list(
            shapefile.Reader(shp=io.BytesIO(content), dbf=io.BytesIO(table), encoding=encoding).iterShapeRecords()
        )
    except shapefile.ShapefileException as error:
        raise ValueError(f"it cannot be read ({error})") from error
    rows = [
        Row(f"feature {n}", pair.record.as_dict(), shape(pair.shape) if pair.shape.points else None)
        for n, pair in enumerate(pairs, 1)
    ]
    return Table(name, rows, (beside(".prj") or b"").decode("utf-8-sig").strip() or None, has_shapes=True)


def _geopackage(content: bytes) -> Iterator[Table]:
    from shapely import from_wkb

    def shape(blob: bytes | None) -> Any:
        """A header and an envelope, whose size the flags give, come before the geometry."""
        return from_wkb(blob[8 + (0, 32, 48, 48, 64)[blob[3] >> 1 & 7] :], on_invalid="ignore") if blob else None

    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(content[:18] + b"\1\1" + content[20:])  # without the flag for a write-ahead log
        database.row_factory = sqlite3.Row
        layers = "SELECT * FROM gpkg_geometry_columns LEFT JOIN gpkg_spatial_ref_sys USING (srs_id)"
        for layer in database.execute(layers).fetchall():
            name, column = layer["table_name"], layer["column_name"]
            features = map(dict, database.execute('SELECT * FROM "{}"'.format(name.replace('"', '""'))))
            rows = [
                Row(f"layer {name!r}, feature {n}", cells, shape(cells.pop(column)))
                for n, cells in enumerate(features, 1)
            ]
            by_code = layer["organization"].upper() == "EPSG"
            crs = f"EPSG:{layer['organization_coordsys_id']}" if by_code else layer["definition"]
            yield Table(name, rows, None if "undefined" in crs.lower() else crs, has_shapes=True)


def geojson_table(document: dict[str, Any]) -> Table:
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
