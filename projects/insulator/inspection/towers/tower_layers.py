"""The layers of GIS files as tables, read by GDAL.

GDAL follows addresses that it finds in a file, and writes indices beside some. So it reads a copy, in a process of its
own that cannot reach the network. That also keeps its settings and its crashes out of the caller's program.
"""

import html
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import compress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from xml.parsers import expat

# The suffix that names each format, and those of the files that belong to it.
FORMATS = {
    ".shp": (".dbf", ".shx", ".prj", ".cpg"),
    ".gpkg": (".gpkg-wal",),
    ".tab": (".dat", ".map", ".id", ".ind"),
    ".mif": (".mid",),
    ".gml": (".xsd",),
    **dict.fromkeys((".kml", ".gpx", ".geojson", ".fgb"), ()),
}
GEODATABASE = ".gdb"  # a folder

_PATIENCE = 300  # seconds
_OFFLINE = {
    # These drivers open whatever a file names: a server, another file, or a program.
    "GDAL_SKIP": "OGR_VRT GDALG GPSBabel ADBC AIVector HTTP WFS OAPIF OGCAPI CSW EEDA Elasticsearch Carto AmigoCloud "
    "PLSCENES NGW",
    # Any other request fails before a socket is opened, because curl knows no such kind of proxy.
    **dict.fromkeys(("GDAL_HTTP_PROXY", "GDAL_HTTPS_PROXY"), "offline://none"),
    **dict.fromkeys(("PROJ_NETWORK", "GML_DOWNLOAD_SCHEMA"), "OFF"),
    "SHAPE_RESTORE_SHX": "YES",
}
_COPY = "list"
_LINK = re.compile(rb"<(?:\w+:)?NetworkLink\b.{0,4000}?<(?:\w+:)?href>\s*(?:<!\[CDATA\[)?([^<\]]*)", re.S)
_LINKED_SYSTEM = re.compile(rb'"crs"\s*:\s*\{(?:[^{}]|\{[^{}]*\}){0,2000}?"type"\s*:\s*"(?:link|url)"', re.I)
_OF_DISPLAY = {"timestamp", "begin", "end", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"}
_PAIR = re.compile(r"<tr\b[^>]*>\s*" + r"<t[dh]\b[^>]*>((?:(?!</?t[dhr]\b).)*)</t[dh]>\s*" * 2 + "</tr>", re.S | re.I)
_CONTAINERS, _POINT = ("Document", "Folder"), "01000000"  # a point's kind in WKB
_PLAIN_FOLDER = re.compile(r"(tower|structure|pylon|pole|mast|support|point|placemark|waypoint)s?|", re.I)

Note = Callable[[str], None]


class Row(NamedTuple):
    where: str  # in the file
    cells: dict[str, Any]  # by heading
    shape: Any = None  # a Shapely geometry, in a format that has them


class Table(NamedTuple):
    name: str  # of the sheet, layer or folder
    rows: list[Row]
    crs: str | None = None
    has_shapes: bool = False


def gis_tables(files: Mapping[PurePosixPath, bytes], note: Note) -> list[Table]:
    """`files` are by their names, with suffixes in lower case. Faults are `ValueError`s."""
    sets = [name for name in files if name.suffix in FORMATS]
    sets += sorted({name.parent for name in files if name.parent.suffix == GEODATABASE})
    with TemporaryDirectory() as scratch:
        copies = [_copy(name, files, Path(scratch, str(number)), note) for number, name in enumerate(sets)]
        read = _run_gdal(copies)

    def plain(message: str) -> str:
        for name, copy in zip(sets, copies, strict=True):
            message = message.replace(str(copy), name.name)
        return " ".join(message.partition("; It might help")[0].split())[:300]

    if "error" in read:
        raise ValueError(f"it is damaged, or not laid out as its format requires ({plain(read['error'])})")
    for warning in list(dict.fromkeys(read["warnings"]))[:3]:
        note(f"GDAL, reading the tower list, said: {plain(warning)}")
    layers = zip(sets, read["files"], strict=True)
    return [table for name, own in layers for table in _tables(name, own, files.get(name, b""))]


def _copy(name: PurePosixPath, files: Mapping[PurePosixPath, bytes], folder: Path, note: Note) -> Path:
    """Under a plain name, because GDAL and pyogrio read meanings into some."""
    copy = folder / f"{_COPY}{name.suffix}"
    if name.suffix == GEODATABASE:
        parts = {copy / each.name: files[each] for each in files if each.parent == name}
    else:
        own = {suffix: files.get(name.with_suffix(suffix)) for suffix in (name.suffix, *FORMATS[name.suffix])}
        if name.suffix == ".shp":
            own[".cpg"] = _code_page(own[".cpg"], own[".dbf"])
        parts = {copy.with_suffix(suffix): content for suffix, content in own.items() if content is not None}
    if name.suffix == ".geojson" and _LINKED_SYSTEM.search(files[name]):
        raise ValueError("its coordinate system is a link, which is not fetched; export it in WGS 84")
    if name.suffix == ".kml":
        parts[copy] = files[name].lstrip()
        for link in (each.decode(errors="replace").strip() for each in _LINK.findall(files[name])):
            if not any(PurePosixPath(link).stem == each.stem for each in files if each != name) or ":" in link:
                note(f"The tower list links to another file, {link[:80]!r}, which is not fetched. Give that file too.")
    for path, content in parts.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return copy


def _code_page(stated: bytes | None, table: bytes | None) -> bytes | None:
    """GDAL does not know ArcGIS's "ANSI 1251", and would read UTF-8 as Latin-1 where no file states it."""
    if not table:
        raise ValueError("its .dbf file, which names the towers, is not beside it")
    if stated:
        return re.sub(rb"(?i)^\W*(?:ANSI|OEM|Windows)\W*", b"", stated.strip()).replace(b"65001", b"UTF-8")
    with suppress(UnicodeDecodeError):
        table[int.from_bytes(table[8:10], "little") :].decode()
        return b"UTF-8"
    return None


def _run_gdal(paths: list[Path]) -> dict[str, Any]:
    ours = {
        name: value for name, value in os.environ.items() if not re.match("(?i)GDAL_|OGR_|CPL_|LIBKML_|no_proxy", name)
    }
    command = [sys.executable, "-P", Path(__file__).with_name("gdal_layers.py"), *paths]
    try:
        done = subprocess.run(command, env=ours | _OFFLINE, input=b"", capture_output=True, timeout=_PATIENCE)  # type: ignore[arg-type]
    except subprocess.TimeoutExpired as error:
        raise ValueError(f"GDAL had not read it after {_PATIENCE // 60} minutes") from error
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ValueError(f"GDAL stopped while reading it ({last or done.returncode})")
    return json.loads(done.stdout)


def _tables(file: PurePosixPath, layers: list[dict[str, Any]], content: bytes) -> Iterator[Table]:
    from shapely import from_wkb

    if file.suffix == ".gpx":  # a route repeats the waypoints, and a track is the path of whoever carried the receiver
        layers = [each for each in layers if each["name"] in ("waypoints", "route_points") and each["features"]][:1]
    names = [file.stem if each["name"] == _COPY else each["name"] for each in layers]
    if file.suffix == ".kml":
        names = _lines(layers, content)
    for name, layer in zip(names, layers, strict=True):
        rows = [
            Row(
                f"{name} feature {number}".strip(),
                _placemark(cells) if file.suffix == ".kml" else cells,
                from_wkb(shape, on_invalid="ignore"),
            )
            for number, (shape, cells) in enumerate(layer["features"], 1)
        ]
        stated = layer["crs"] if "undefined" not in (layer["crs"] or "")[:40].lower() else None
        yield Table(name, rows, stated, has_shapes=True)


def _lines(layers: list[dict[str, Any]], content: bytes) -> list[str]:
    """For each layer of a KML file, the folders that lead to it, less those that tell no tower from another."""
    folders, paths = iter(_folders(content)), []
    for layer in layers:  # GDAL lists them flat, in the file's order, and numbers those of one name
        name = re.sub(rf" \(#\d+\)$|^(Layer\d+|{_COPY})$", "", layer["name"]).strip()
        own = next((each for each in folders if each[-1] == name), [name]) if name else []
        paths.append([each for each in own if not _PLAIN_FOLDER.fullmatch(each)])
    of_points = (any(str(shape)[2:10] == _POINT for shape, _ in layer["features"]) for layer in layers)
    of_towers = [set(path) for path in compress(paths, of_points)]
    shared = set.intersection(*of_towers) if of_towers else set()
    return [" ".join(dict.fromkeys([each for each in path if each not in shared] or path[-1:])) for path in paths]


def _folders(content: bytes) -> list[list[str]]:
    """Each folder's name, after those of the folders around it. GDAL does not tell how they nest."""
    tags: list[str] = []
    around: list[list[str]] = []  # the pieces of each open folder's name
    folders: list[list[list[str]]] = []

    def start(tag: str, _: Any) -> None:
        tags.append(tag.rpartition(":")[2])
        if tags[-1] in _CONTAINERS:
            around.append([])
            folders.append(around[:])

    def end(_: str) -> None:
        if tags.pop() in _CONTAINERS:
            around.pop()

    def text(piece: str) -> None:
        if tags[-1] == "name" and tags[-2] in _CONTAINERS:
            around[-1].append(piece)

    parser = expat.ParserCreate()  # with no namespaces, because real files leave some undeclared
    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    with suppress(expat.ExpatError):  # GDAL has read it, and its layers then keep their own names
        parser.Parse(content.lstrip(), True)
    return [["".join(pieces).strip() for pieces in path] for path in folders]


def _placemark(cells: dict[str, Any]) -> dict[str, Any]:
    """ArcGIS writes a feature's fields as a table in its description."""

    def text(markup: str) -> str:
        return html.unescape(re.sub(r"<[^<>]*>", " ", markup)).strip()

    kept = {"feature id" if name == "id" else name: value for name, value in cells.items() if name not in _OF_DISPLAY}
    described = kept.pop("description", None) or ""
    pairs = {text(name): text(value).replace("<Null>", "") for name, value in _PAIR.findall(described)}
    return (pairs or {"description": text(described)}) | {
        name: value for name, value in kept.items() if value is not None
    }
