"""From the tables of a tower list to towers: which column names them, and where they stand in WGS 84."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from insulator.core.errors import InsulatorError
from insulator.core.wording import count
from insulator.inspection.media import Position
from insulator.inspection.towers.tower import Tower
from insulator.inspection.towers.tower_files import read_tables
from insulator.inspection.towers.tower_layers import Row, Table

# Headings are compared without case, punctuation or units, and each list has the likeliest first.
_PLACES = ("tower", "structure", "struct", "str", "pylon", "pole", "mast", "support", "asset")
_ENDINGS = ("id", "no", "nr", "num", "number", "name")
_NAMES = ("id", "name", "label", "ref", "number", "no", "nr", "featureid", "oid", "objectid", "fid")
_LINES = tuple(line + ending for line in ("line", "circuit", "feeder", "route") for ending in ("", *_ENDINGS))
_AXES = {
    "NS": ("latitude", "lat", "y", "pointy", "ycoord", "ycoordinate", "northing", "north"),
    "EW": ("longitude", "lon", "long", "lng", "x", "pointx", "xcoord", "xcoordinate", "easting", "east"),
}
_SHAPES, _SYSTEMS = ("wkt", "geometry", "geom", "thegeom", "wktgeom"), ("crs", "srs", "srid", "epsg")
_UNITS = r"wgs.?84|etrs.?89|nad.?83|gps|decimal|degrees?|deg\b|\bdd\b|dms\b|\bm\b"  # these datums agree to 2 m
_HEMISPHERE = re.compile(r"(?:^|[\W_])(N|S|E|W|NORTH|SOUTH|EAST|WEST)\W*$")

_SERIAL = re.compile(rf"(?:{'|'.join(_PLACES)})?(?!.*[^\W\d_]{{4}}).*\d.*", re.I)  # a number, and no other word
_BLANKS = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")  # control characters too: names are printed to a terminal
_ANGLE = re.compile(r"""([NSEW]?)([-+]?)([\d.]+)(?:[°º ]+([\d.]+)(?:['′’ ]+([\d.]+))?)?[°º'′’"″” ]*([NSEW]?)""")


class _Listed(NamedTuple):
    where: str
    name: str
    line: str  # tells towers of one name apart
    position: Position


def read_towers(
    path: Path, id_columns: Sequence[str] = (), crs: str | None = None, note: Callable[[str], None] = lambda text: None
) -> list[Tower]:
    """`crs` is for a file that states no coordinate system. `note` is told what was left out."""
    if not path.is_file():
        raise InsulatorError(f"{path}: no such tower list")
    try:
        tables = read_tables(path, _is_header)
        if not tables:
            raise ValueError("no header row names the columns. Start the list with: id,latitude,longitude")
        listed = [each for table in tables for each in _read(table, id_columns, crs, note)]
        if not listed:
            raise ValueError("it lists no towers. A table needs a header such as: id,latitude,longitude")
        return _named_apart(listed)
    except UnicodeDecodeError as error:
        raise InsulatorError(f'{path}: not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8"') from error
    except (ValueError, csv.Error) as error:
        raise InsulatorError(f"{path}: {error}") from error


def _read(table: Table, id_columns: Sequence[str], crs: str | None, note: Callable[[str], None]) -> Iterator[_Listed]:
    headings = tuple(dict.fromkeys(heading for row in table.rows for heading in row.cells))
    placed, areas = [], 0
    for row in table.rows:
        shape, stated = _shape(row, table, headings)
        if shape is not None and "LineString" in shape.geom_type:  # the power line itself
            continue
        if shape is not None and shape.geom_type != "Point":
            areas += 1
        else:
            placed.append((row, shape, stated or crs))
    if areas:
        note(f"Left out of the tower list, because a tower must be a point: {count(areas, 'other shape')}.")
    if not placed:
        if not table.has_shapes and table.name:
            note(f"The tower list's sheet {table.name!r} has no table of towers, and was left out.")
        return
    columns = [_asked_for(name, headings) for name in id_columns] or [
        _identifier([row for row, *_ in placed], headings)
    ]
    line = _column(headings, _LINES)
    for row, shape, system in placed:
        if not (name := " ".join(filter(None, (_text(row.cells.get(column)) for column in columns)))):
            raise ValueError(f"{row.where}: the tower has no identifier under {columns[0]!r}")
        position = _position(row, shape, system, headings)
        yield _Listed(row.where, name, _text(row.cells.get(line)) if line else table.name, position)


def _named_apart(listed: list[_Listed]) -> list[Tower]:
    """Lines often number their towers from 1, and then every name gets its line."""
    repeats = len({each.name for each in listed}) < len({(each.name, each.position) for each in listed})
    towers: dict[str, Tower] = {}
    for where, name, line, position in listed:
        whole = f"{line} {name}".strip() if repeats else name
        if towers.setdefault(whole, Tower(whole, position)).position != position:
            raise ValueError(
                f"{where}: {name!r} is listed twice, at different positions. If other columns tell them apart, "
                "name those with --tower-id"
            )
    return list(towers.values())


@lru_cache
def _plain(heading: str) -> str:
    return re.sub(
        rf"\(.*\)|\[.*\]|{_UNITS}|[\W_]",
        "",
        heading.lower().replace("@", "feature ").replace("#", " no").replace("_", " "),
    )


@lru_cache
def _column(headings: tuple[str, ...], names: tuple[str, ...]) -> str | None:
    known = [heading for heading in headings if _plain(heading) in names]
    return min(known, key=lambda heading: names.index(_plain(heading)), default=None)


@lru_cache
def _axis(headings: tuple[str, ...], axis: str) -> str | None:
    names = _AXES[axis]
    return _column(headings, (*names, *(name + side.lower() for name in names[:5] for side in axis)))


def _is_header(cells: Sequence[str]) -> bool:
    headings = tuple(cells)
    return bool(_column(headings, _SHAPES) or all(_axis(headings, axis) for axis in _AXES))


def _text(value: Any) -> str:
    if value is None or value != value:  # GIS tools leave NaN in an empty cell
        return ""
    return _BLANKS.sub(" ", f"{value:.15g}" if isinstance(value, float) else str(value)).strip()


def _asked_for(name: str, headings: tuple[str, ...]) -> str:
    for heading in sorted(headings, key=lambda heading: heading != name):
        if heading.casefold() == name.casefold():
            return heading
    raise ValueError(f"--tower-id {name!r}: the columns are {', '.join(headings)}")


def _identifier(rows: Sequence[Row], headings: tuple[str, ...]) -> str:
    """By its heading, unless its values show it to be a kind of structure, such as Lattice."""
    ranks: dict[str, tuple[int, ...]] = {}
    for heading in headings:
        plain, values = _plain(heading), [_text(row.cells.get(heading)) for row in rows]
        ending = next((n for n, end in enumerate(_ENDINGS) for place in _PLACES if plain == place + end), None)
        if plain == "identifier" or ending is not None:
            rank = 0, -1 if ending is None else ending
        elif plain in _PLACES:
            rank = (1, 0) if all(_SERIAL.fullmatch(value) for value in values if value) else (3, 0)
        elif plain in _NAMES:
            rank = 2, _NAMES.index(plain)
        else:
            continue
        ranks[heading] = (not any(values), rank[0] > 1 and not all(values), *rank)
    best = [heading for heading, rank in ranks.items() if rank == min(ranks.values())]
    if len({tuple(row.cells.get(heading) for row in rows) for heading in best}) != 1:
        columns = ", ".join(filter(None, best or headings)) or "none"
        raise ValueError(
            f"it is not clear which column names the towers. Give one with --tower-id; there are {columns}"
        )
    return best[0]


def _shape(row: Row, table: Table, headings: tuple[str, ...]) -> tuple[Any, str | None]:
    """The row's geometry, if it has one, and its coordinate system, if that is stated."""
    shape, stated = row.shape, table.crs
    if not table.has_shapes:
        stated = _text(row.cells.get(_column(headings, _SYSTEMS) or ""))
        if all(_axis(headings, axis) for axis in _AXES):
            return None, stated
        from shapely import from_wkt

        system, _, text = _text(row.cells[str(_column(headings, _SHAPES))]).rpartition(";")
        shape, stated = from_wkt(text, on_invalid="ignore"), system.upper().removeprefix("SRID=") or stated
    if shape is None or shape.is_empty:
        raise ValueError(f"{row.where}: the tower has no position")
    return shape.geoms[0] if len(getattr(shape, "geoms", ())) == 1 else shape, stated


def _position(row: Row, shape: Any, crs: str | None, headings: tuple[str, ...]) -> Position:
    written = [row.cells[str(_axis(headings, axis))] for axis in _AXES] if shape is None else [shape.y, shape.x]
    north, east = (_degrees(value, axis) for value, axis in zip(written, _AXES, strict=True))
    if shape is None:
        north, east = (_signed(*each, headings, crs) for each in zip((north, east), _AXES, strict=True))
    if crs and north is not None and east is not None:
        east, north = _to_wgs84(crs)(east, north)
    if position := Position.of_fix(north, east):
        return position
    raise ValueError(
        f"{row.where}: latitude {written[0]!r} and longitude {written[1]!r} are not a position in "
        + (crs or "WGS 84 degrees, such as 46.8426 and -91.9945. Name another system with --tower-crs, as EPSG:25832")
    )


def _signed(value: float | None, axis: str, headings: tuple[str, ...], crs: str | None) -> float | None:
    """A heading such as `Longitude (W)` gives its column's sign. Any other remark in it must be understood too."""
    heading = str(_axis(headings, axis))
    bare = re.sub(_UNITS, "", heading.replace("_", " "), flags=re.I).upper()
    side = _HEMISPHERE.search(bare)
    remarks = re.sub(r"\b(N|S|E|W|NORTH|SOUTH|EAST|WEST)\b|[\W_º]", "", " ".join(re.findall(r"[(\[](.*?)[)\]]", bare)))
    if remarks and not crs:
        raise ValueError(f"the heading {heading!r} is not understood. If it names a system, give that with --tower-crs")
    either = re.search(r"\b[NSEW]\s*/\s*[NSEW]\b|[+-]", bare)  # as in "(E/W)" and "(+E, -W)"
    return -abs(value) if value is not None and side and side[1][0] == axis[1] and not either else value


@lru_cache
def _to_wgs84(crs: str) -> Callable[[float, float], tuple[float, float]]:
    """It takes and gives the east first."""
    if crs == "EPSG:4326":
        return lambda east, north: (east, north)
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(
            f"EPSG:{crs}" if crs.isdigit() else crs, 4326, always_xy=True, allow_ballpark=False
        ).transform
    except ProjError as error:
        raise ValueError(f"its coordinate system, {crs[:80]}, cannot be converted; export it in WGS 84") from error


def _degrees(value: Any, hemispheres: str) -> float | None:
    """Decimal degrees with a point or a comma, or degrees, minutes and seconds."""
    text = " ".join(str(value).upper().replace(",", ".").replace("−", "-").lstrip("'").split())
    match = _ANGLE.fullmatch(re.sub(r"^([NSEW]) ", r"\1", text))
    try:
        if not match:
            return float(text)
        degrees, minutes, seconds = (float(part or 0) for part in match.group(3, 4, 5))
    except ValueError:
        return None
    hemisphere = match[1] or match[6]
    if hemisphere not in hemispheres or max(minutes, seconds) >= 60 or (hemisphere and match[2] == "-"):
        return None
    return (-1 if match[2] == "-" or hemisphere in ("S", "W") else 1) * (degrees + minutes / 60 + seconds / 3600)
