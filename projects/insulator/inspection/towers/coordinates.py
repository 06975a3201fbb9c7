"""Where the rows of a tower list stand in WGS 84."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from insulator.inspection.media import Position
from insulator.inspection.towers.headings import (
    DEGREES,
    GRID,
    SHAPES,
    SYSTEMS,
    UNITS,
    Headings,
    asked_for,
    columns,
    plain,
    text_of,
)
from insulator.inspection.towers.tower_layers import Row, Table

_AXES = ("NS", "EW")
_HEMISPHERE = re.compile(r"(?:^|[\W_])(N|S|E|W|NORTH|SOUTH|EAST|WEST)\W*$")
_ANGLE = re.compile(r"""([NSEW]?)([-+]?)([\d.]+)(?:[°º: ]+([\d.]+)(?:['′’: ]+([\d.]+))?)?[°º'′’"″” ]*([NSEW]?)""")
_SIGNS = {"NS": {"N": 1, "NORTH": 1, "S": -1, "SOUTH": -1}, "EW": {"E": 1, "EAST": 1, "W": -1, "WEST": -1}}
_IN_WORDS = {"N": "С. ?Ш.?|北[纬緯]", "S": "Ю. ?Ш.?|南[纬緯]", "E": "В. ?Д.?|[东東][经経經]", "W": "З. ?Д.?|西[经経經]"}
_OF_SIGNS = re.compile(r"ns|ew|northsouth|eastwest|(hemi|sign|lat|lon|lng).*")
_ASTRAY = 10  # degrees by which a position may lie outside the area for which its system is meant


class _Axis(NamedTuple):
    """The columns that hold one coordinate."""

    sides: str  # "NS" or "EW"
    heading: str
    parts: tuple[str, ...]  # of minutes and seconds
    sign: str | None


class _System(NamedTuple):
    to_wgs84: Callable[[float, float], tuple[float, float]]  # it takes and gives the east first
    projected: bool = False
    bounds: tuple[float, float, float, float] | None = None  # west, south, east, north

    def covers(self, longitude: float, latitude: float) -> bool:
        west, south, east, north = self.bounds or (-180, -90, 180, 90)
        width = east - west if west < east else east - west + 360
        return (
            south - _ASTRAY <= latitude <= north + _ASTRAY and (longitude - west + _ASTRAY) % 360 <= width + 2 * _ASTRAY
        )


def is_header(cells: Sequence[str], asked: Sequence[str] = ()) -> bool:
    if asked:
        return {each.casefold() for each in asked} <= {text_of(cell).casefold() for cell in cells}
    return bool(columns(tuple(cells), SHAPES)) or any(
        all(_named(tuple(cells), names, axis) for axis in _AXES) for names in (DEGREES, GRID)
    )


class Locator:
    """Reads the positions of one table. `crs` is for a table that states no system.

    `asked` are the columns of north and east, where a person has named them.
    """

    def __init__(self, table: Table, headings: Headings, crs: str | None, asked: Sequence[str] = ()) -> None:
        self._table, self._crs = table, crs
        self._systems, self._shapes = (columns(headings, names)[:1] for names in (SYSTEMS, SHAPES))
        pairs = [[_axis(table, headings, names, axis) for axis in _AXES] for names in (DEGREES, GRID)]
        if asked and table.rows and not table.has_shapes:
            chosen = [asked_for("--tower-position", each, headings) for each in asked]
            pairs = [[_axis(table, headings, DEGREES, *each) for each in zip(_AXES, chosen, strict=True)]]
        self._asked = bool(asked)
        self._pairs = [(north, east) for north, east in pairs if north and east]
        of_axes = (each for pair in self._pairs for axis in pair for each in (axis.heading, *axis.parts, axis.sign))
        self.columns = {*self._systems, *self._shapes, *of_axes}

    def shapes(self, row: Row) -> list[Any] | None:
        """The row's points, lines and areas, or None if it has columns of coordinates instead."""
        if not self._table.has_shapes and self._pairs:
            return None
        from shapely import from_wkt, get_parts

        shape = row.shape
        if not self._table.has_shapes and (text := text_of(row.cells[self._shapes[0]]).rpartition(";")[2]):
            shape = from_wkt(text, on_invalid="ignore")
            if shape is None:
                raise ValueError(f"{row.where}: {text[:40]!r} is no position in WKT")
        parts = [part for part in get_parts(get_parts(shape)) if not part.is_empty]
        return [part for part in parts if part.geom_type != "Point" or (part.x, part.y) != (0, 0)]

    def has_coordinates(self, row: Row) -> bool:
        return any(text_of(row.cells[axis.heading]) for pair in self._pairs for axis in pair)

    def position(self, row: Row, point: Any = None) -> Position:
        crs, in_degrees = self._stated(row) or self._crs, False
        if point is None:
            pair = next((pair for pair in self._pairs if text_of(row.cells[pair[0].heading])), self._pairs[0])
            north, east = (_coordinate(row, axis, bool(crs) or self._asked) for axis in pair)
            written = [row.cells[axis.heading] for axis in pair]
            in_degrees = bool(_named((pair[0].heading,), DEGREES, "NS"))
        else:
            north, east = written = [point.y, point.x]
        said = f"{row.where}: latitude {written[0]!r} and longitude {written[1]!r} are not a position in "
        if crs and north is not None and east is not None:
            system = _system(crs)
            if not (system.projected and Position.of_fix(north, east)):
                east, north = system.to_wgs84(east, north)
                if not system.covers(east, north):
                    raise ValueError(f"{said}the area of {crs[:80]}. Are east and north swapped?")
            elif not in_degrees:  # or else the system is that of other columns
                raise ValueError(f"{said}{crs[:80]}: they look like degrees")
        if position := Position.of_fix(north, east):
            return position
        advice = "WGS 84 degrees, such as 46.8426 and -91.9945. Name another system with --tower-crs, as EPSG:25832"
        raise ValueError(said + (crs[:80] if crs else advice))

    def _stated(self, row: Row) -> str | None:
        if self._table.has_shapes:
            return self._table.crs
        prefix = "" if self._pairs else text_of(row.cells[self._shapes[0]]).rpartition(";")[0]
        return prefix.upper().removeprefix("SRID=") or next((text_of(row.cells[each]) for each in self._systems), None)


def _named(headings: Headings, names: dict[str, tuple[str, ...]], axis: str) -> list[str]:
    sided = (name + side for name in names[axis][:4] for side in map(str.lower, _SIGNS[axis]))
    return columns(headings, (*names[axis], *sided))


def _axis(
    table: Table, headings: Headings, names: dict[str, tuple[str, ...]], sides: str, asked: str = ""
) -> _Axis | None:
    def values(heading: str) -> list[str]:
        return [text_of(row.cells.get(heading)).upper() for row in table.rows]

    def has_signs(heading: str, signs: Sequence[str]) -> bool:
        return set() < set(values(heading)) - {""} <= set(signs)

    found = [each for each in _named(headings, names, sides) if not has_signs(each, [*_SIGNS[sides]])]
    if not (found := [asked] if asked else found):
        return None
    heading, stems = found[0], names[sides]
    for other in found[1:] if not table.has_shapes else ():
        if re.fullmatch(rf"{re.escape(heading)} \(\d+\)", other) and values(other) != values(heading):
            raise ValueError(f"two columns have the heading {heading!r}")
    place = headings.index(heading)
    parts: list[str] = []
    for unit in (("min", "mins", "minutes"), ("sec", "secs", "seconds")):
        own = columns(headings, [stem + each for stem in stems for each in unit])
        parts += (own or columns(headings[place + len(parts) + 1 :][:1], unit))[:1]
    beside = (*headings[max(place - 1, 0) : place], *headings[place + len(parts) + 1 :][:1])
    signs = [each for each in headings if each in beside or _OF_SIGNS.fullmatch(plain(each))]
    sign = next((each for each in signs if has_signs(each, [*_SIGNS[sides]]) and "side" not in plain(each)), None)
    marks = [each for each in headings if plain(each).startswith(stems) or plain(each).endswith(stems)]
    sign = sign or next((each for each in marks if "sign" in plain(each) and has_signs(each, ["+", "-"])), None)
    return _Axis(sides, heading, tuple(parts), sign)


def _coordinate(row: Row, axis: _Axis, vouched_for: bool) -> float | None:
    """A heading such as `Longitude (W)` gives its column's sign. Any other remark in it must be understood too."""
    value = _degrees(" ".join(text_of(row.cells[each]) for each in (axis.heading, *axis.parts)), axis.sides)
    bare = re.sub(UNITS, "", axis.heading.replace("_", " "), flags=re.I).upper()
    remarks = re.sub(
        r"\b(N|S|E|W|NORTH|SOUTH|EAST|WEST)\b|[\W_º度]", "", " ".join(re.findall(r"[(\[](.*?)[)\]]", bare))
    )
    if remarks and not vouched_for:
        raise ValueError(
            f"the heading {axis.heading!r} is not understood. If it names a system, give that with --tower-crs"
        )
    if value is None:
        return None
    if axis.sign and (written := text_of(row.cells[axis.sign]).upper()):
        sign = (_SIGNS[axis.sides] | {"+": 1, "-": -1})[written]
        if value < 0 < sign:
            raise ValueError(f"{row.where}: {axis.heading!r} is negative, but {axis.sign!r} says {written}")
        return sign * abs(value)
    side = _HEMISPHERE.search(bare)
    either = re.search(r"\b[NSEW]\s*/\s*[NSEW]\b|[+-]", bare)  # as in "(E/W)" and "(+E, -W)"
    return -abs(value) if side and side[1][0] == axis.sides[1] and not either else value


@lru_cache
def _system(crs: str) -> _System:
    if crs == "EPSG:4326":
        return _System(lambda east, north: (east, north))
    from pyproj import CRS, Transformer
    from pyproj.exceptions import ProjError

    try:
        system = CRS(f"EPSG:{crs}" if crs.isdigit() else crs)
        try:
            transformer = Transformer.from_crs(system, 4326, always_xy=True, allow_ballpark=False)
        except ProjError:
            # PROJ knows no shift from some modern datums, such as China's CGCS2000, because they need none.
            if not system.ellipsoid or system.ellipsoid.semi_major_metre != 6_378_137:
                raise
            transformer = Transformer.from_crs(system, 4326, always_xy=True)
    except ProjError as error:
        raise ValueError(f"its coordinate system, {crs[:80]}, cannot be converted; export it in WGS 84") from error
    area = system.area_of_use if system.is_projected else None
    return _System(transformer.transform, system.is_projected, area.bounds if area else None)


def _degrees(written: str, hemispheres: str) -> float | None:
    """Decimal degrees with a point or a comma, or degrees, minutes and seconds."""
    text = " ".join(written.upper().replace(",", ".").replace("−", "-").lstrip("'").split())
    for letter, words in _IN_WORDS.items():
        text = re.sub(words, letter, text)
    text = text.translate(str.maketrans("度分秒．－", "°′″.-"))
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
