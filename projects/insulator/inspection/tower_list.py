"""Reading the list of towers: a CSV as spreadsheets save it, or GeoJSON."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from insulator.core.errors import InsulatorError
from insulator.inspection.records import Position, Tower

MAX_BYTES = 100_000_000
_PLACES = ("tower", "structure", "pylon", "pole", "mast", "asset")
_NAMED_PLACES = [place + ending for ending in ("id", "no", "nr", "number", "name", "") for place in _PLACES]
# The headings of each column, the likeliest first, without case, punctuation or units.
_HEADINGS = {
    "identifier": ("identifier", *_NAMED_PLACES, "id", "name", "label", "ref", "number", "no"),
    "latitude": ("latitude", "lat", "y"),
    "longitude": ("longitude", "lon", "long", "lng", "x"),
}
_BLANKS = re.compile(r"[\s\0-\x1f\x7f-\x9f]+")  # control characters too: names are printed to a terminal
_ANGLE = re.compile(r"""([NSEW]?)([-+]?)([\d.]+)(?:[°º ]+([\d.]+)(?:['′’ ]+([\d.]+))?)?[°º'′’"″” ]*([NSEW]?)""")

_Row = tuple[str, Any, Any, Any]  # where in the file, identifier, latitude, longitude


def read_towers(path: Path) -> list[Tower]:
    if not path.is_file():
        raise InsulatorError(f"{path}: no such tower list")
    if path.stat().st_size > MAX_BYTES:
        raise InsulatorError(f"{path}: larger than the limit of {MAX_BYTES // 10**6} MB for a tower list")
    try:
        text = path.read_text(encoding="utf-8-sig")
        towers = _towers(_features(text) if text.lstrip().startswith("{") else _table(text))
    except UnicodeDecodeError as error:
        raise InsulatorError(f'{path}: not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8"') from error
    except (ValueError, csv.Error) as error:
        raise InsulatorError(f"{path}: {error}") from error
    if not towers:
        raise InsulatorError(f"{path}: it lists no towers")
    return towers


def _towers(rows: Iterator[_Row]) -> list[Tower]:
    towers: dict[str, Tower] = {}
    for where, identifier, latitude, longitude in rows:
        name = "" if identifier is None else _BLANKS.sub(" ", str(identifier)).strip()
        if not name:
            raise ValueError(f"{where}: the tower has no identifier")
        position = Position.of_fix(_degrees(latitude, "NS"), _degrees(longitude, "EW"))
        if position is None:
            raise ValueError(
                f"{where}: latitude {latitude!r} and longitude {longitude!r} of {name!r} are not a position "
                "in WGS 84 degrees, such as 46.8426 and -91.9945"
            )
        if towers.setdefault(name, Tower(name, position)).position != position:
            raise ValueError(f"{where}: {name!r} is listed twice, at different positions")
    return list(towers.values())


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


def _column(headings: Sequence[str], meaning: str) -> int | None:
    units = r"\(.*\)|\[.*\]|wgs.?84|gps|decimal|degrees|deg\b|dd\b|[\W_]"
    plain = [re.sub(units, "", heading.lower()) for heading in headings]
    return next((plain.index(name) for name in _HEADINGS[meaning] if name in plain), None)


def _table(text: str) -> Iterator[_Row]:
    """The header is the first row that names the three columns. It also settles the separator."""
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
        for header in reader:
            columns = [column for meaning in _HEADINGS if (column := _column(header, meaning)) is not None]
            if len(columns) == len(_HEADINGS):
                break
        else:
            continue
        for row in reader:
            if not "".join(row).strip() or row == header:
                continue
            if "".join(row[len(header) :]).strip():
                raise ValueError(f"line {reader.line_num}: more cells than headings; is a decimal comma unquoted?")
            identifier, latitude, longitude = (row[column] if column < len(row) else "" for column in columns)
            yield f"line {reader.line_num}", identifier, latitude, longitude
        return
    raise ValueError("no header row names the columns. Start the list with: id,latitude,longitude")


def _features(text: str) -> Iterator[_Row]:
    document = json.loads(text)
    try:
        for number, feature in enumerate(document.get("features", [document]), 1):
            geometry, properties = feature["geometry"] or {}, feature.get("properties") or {}
            if geometry.get("type") in ("LineString", "MultiLineString"):  # the power line itself
                continue
            point = geometry.get("coordinates", [])
            if geometry.get("type") == "MultiPoint" and len(point) == 1:
                point = point[0]
            elif geometry.get("type") != "Point":
                raise ValueError(f"feature {number}: a tower must be a Point")
            column = _column(list(properties), "identifier")
            identifier = feature.get("id") if column is None else list(properties.values())[column]
            yield f"feature {number}", identifier, point[1], point[0]
    except (AttributeError, KeyError, IndexError, TypeError) as error:
        raise ValueError("not a GeoJSON FeatureCollection of points") from error
