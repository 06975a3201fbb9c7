"""From the tables of a tower list to towers: what each is called, and which rows are one structure."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise, product
from pathlib import Path
from typing import Any, NamedTuple

from insulator.core.errors import InsulatorError
from insulator.core.wording import count
from insulator.inspection.media import Position
from insulator.inspection.towers.coordinates import Locator, is_header
from insulator.inspection.towers.headings import LINES, STRINGS, asked_for, by_software, columns, identifiers, text_of
from insulator.inspection.towers.tower import EARTH_RADIUS, Tower, in_space, metres
from insulator.inspection.towers.tower_files import read_tables
from insulator.inspection.towers.tower_layers import GEODATABASE, Note, Row, Table

_ONE_STRUCTURE = 3.0  # metres within which two rows are circuits on one tower
_LONGEST_DETAIL = 200
_NO_HEADER = "no header row names the columns. Head them id,latitude,longitude, or name them with --tower-position"
_REMARKS = {
    "shape": "Left out of the tower list, because a tower must be a point: {}.",
    "nowhere": "Left out of the tower list, for want of a position: {}.",
    "nameless": "In the tower list, these have no name, and go by their place in it: {}.",
    "strings": "In the tower list, the number of strings is not a whole number, and was not used: {}.",
    "twice": "The tower list has the same name at different positions, so the later ones are numbered: {}.",
}

Remarks = dict[str, list[str]]  # by a key of `_REMARKS`: the rows that it is about


class _Listed(NamedTuple):
    name: str
    named_by: list[str]
    line: str  # tells towers of one name apart
    position: Position
    details: dict[str, str]
    strings: int | None


@dataclass
class TowerList:
    """What was understood of a list, as far as it could be read."""

    towers: list[Tower] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    named_by: list[str] = field(default_factory=list)  # the columns that name the towers
    has_shapes: bool = False  # so it needs no columns of coordinates
    notes: list[str] = field(default_factory=list)  # on what was left out or made up
    problem: str = ""


class _Asked(NamedTuple):
    id_columns: Sequence[str]
    crs: str | None
    position_columns: Sequence[str]


def read_towers(
    path: Path,
    id_columns: Sequence[str] = (),
    crs: str | None = None,
    note: Note = lambda text: None,
    position_columns: Sequence[str] = (),
) -> list[Tower]:
    """`crs` is for a file that states no coordinate system. `note` is told what was left out or made up."""
    read = understand_list(path, id_columns, crs, position_columns)
    if read.problem:
        raise InsulatorError(f"{path}: {read.problem}")
    for each in read.notes:
        note(each)
    return read.towers


def understand_list(
    path: Path, id_columns: Sequence[str] = (), crs: str | None = None, position_columns: Sequence[str] = ()
) -> TowerList:
    """As `read_towers`, for a person who can mend what is wrong."""
    read = TowerList()
    try:
        _fill(read, path, _Asked(id_columns, crs, position_columns))
    except UnicodeDecodeError:
        read.problem = 'not UTF-8 text. In a spreadsheet, save it as "CSV UTF-8"'
    except (ValueError, csv.Error) as error:
        read.problem = str(error)
    return read


def _fill(read: TowerList, path: Path, asked: _Asked) -> None:
    if not path.is_file() and not (path.is_dir() and path.suffix.lower() == GEODATABASE):
        raise ValueError("no such tower list")
    if len(asked.position_columns) not in (0, 2):
        raise ValueError("--tower-position needs two columns: the latitude's, and then the longitude's")
    tables = read_tables(path, partial(is_header, asked=asked.position_columns), read.notes.append)
    if not tables:
        with suppress(ValueError):
            read.columns = _headings(read_tables(path, lambda cells: sum(map(bool, cells)) > 2, lambda _: None))
        if read.columns or not read.notes:
            raise ValueError(_NO_HEADER)
    read.columns, read.has_shapes = _headings(tables), any(table.has_shapes for table in tables)
    remarks: Remarks = defaultdict(list)
    several = sum(bool(table.rows) for table in tables) > 1
    listed = [each for table in tables for each in _read(table, asked, remarks, several)]
    read.towers = _towers(_structures(listed), remarks)
    read.named_by = list(dict.fromkeys(heading for each in listed for heading in each.named_by))
    for kind, rows in remarks.items():
        more = f" and {len(rows) - 5:,} more" if rows[5:] else ""
        read.notes.append(_REMARKS[kind].format(", ".join(rows[:5]) + more))
    if not read.towers:
        raise ValueError(" ".join(["it lists no towers" + "." * bool(read.notes), *read.notes]))
    if shared := sum(bool(tower.names) for tower in read.towers):
        read.notes.append(
            f"In the tower list, rows at one position are one structure: {count(shared, 'such structure')}."
        )


def _headings(tables: Sequence[Table]) -> list[str]:
    return list(dict.fromkeys(heading for table in tables for row in table.rows for heading in row.cells))


def _read(table: Table, asked: _Asked, remarks: Remarks, several: bool) -> Iterator[_Listed]:
    headings = tuple(_headings([table]))
    locator = Locator(table, headings, asked.crs, asked.position_columns)
    if not (placed := list(_placed(table, locator, remarks))):
        return
    rows, others = [row for row, _ in placed], tuple(each for each in headings if each not in locator.columns)
    naming = [asked_for("--tower-id", name, headings) for name in asked.id_columns]
    fallbacks = [] if naming else identifiers(rows, others)
    naming = naming or [fallbacks.pop(0)]
    lines, strings = columns(others, LINES)[:2], columns(others, STRINGS)[:1]
    both = {tuple(text_of(row.cells.get(each)) for each in lines) for row in rows}
    if len(both) == len({each[:1] for each in both}):
        lines = lines[:1]  # a second column counts only if it says more, as a circuit's number does
    made_up = {each for each in others if by_software(each, [text_of(row.cells.get(each)) for row in rows])}
    kept = [each for each in others if each not in (*naming, *strings, *made_up)]
    if lines and not table.has_shapes:
        _fill_down(rows, lines[0])
    for row, point in placed:
        cells = {heading: text_of(row.cells.get(heading)) for heading in headings}
        name = " ".join(filter(None, (cells[each] for each in naming)))
        name = name or next((f"{each} {cells[each]}" for each in fallbacks if cells[each]), "")
        if not name and not table.has_shapes:
            raise ValueError(f"{row.where}: the tower has no identifier under {naming[0]!r}")
        if not name:
            remarks["nameless"].append(name := text_of(row.where))
        details = {text_of(each): cells[each][:_LONGEST_DETAIL] for each in kept if cells[each]}
        line = " ".join(dict.fromkeys(cells[each] for each in lines if cells[each] and each not in naming))
        if not lines and several and (line := text_of(table.name)):
            details = {"Listed under": line} | details
        written = next((cells[each] for each in strings), "")
        number = re.fullmatch(r"(\d{1,4})([.,]0*)?", written)
        if written and not number:
            remarks["strings"].append(row.where)
        how_many = int(number[1]) or None if number else None
        yield _Listed(name, naming, line, locator.position(row, point), details, how_many)


def _fill_down(rows: list[Row], heading: str) -> None:
    """A line that is named once, in its first row, is what merged cells become in a CSV."""
    named = [text for row in rows if (text := text_of(row.cells.get(heading)))]
    if len(set(named)) == len(named) and text_of(rows[0].cells.get(heading)):
        for above, row in pairwise(rows):
            row.cells[heading] = text_of(row.cells.get(heading)) or above.cells[heading]


def _placed(table: Table, locator: Locator, remarks: Remarks) -> Iterator[tuple[Row, Any]]:
    """The rows that are towers, each with its point if it has a geometry. Lines are the power line itself."""
    for row in table.rows:
        texts = list(filter(None, map(text_of, row.cells.values())))
        label = text_of(row.cells.get("Name")) or next(iter(texts), "")
        label = f"{row.where} ({label[:40]!r})" if label else row.where
        if (shapes := locator.shapes(row)) is None:
            # A total or a footnote has no position either, but a row that starts like a tower's must have one.
            if locator.has_coordinates(row) or (texts and re.fullmatch(r"\S*\d\S*", texts[0])):
                yield row, None
            else:
                remarks["nowhere"].append(label)
            continue
        points = {(each.x, each.y): each for each in shapes if each.geom_type == "Point"}
        if len(points) == 1:
            yield row, points.popitem()[1]
        elif not shapes:
            remarks["nowhere"].append(label)
        elif points or any("LineString" not in each.geom_type for each in shapes):
            remarks["shape"].append(label)


def _structures(listed: list[_Listed]) -> list[list[_Listed]]:
    """A row joins the first structure near it. Space is cut into cubes, so that few are compared."""
    structures: list[list[_Listed]] = []
    cubes: dict[tuple[int, ...], list[list[_Listed]]] = defaultdict(list)
    for each in listed:
        point = [part * EARTH_RADIUS / (2 * _ONE_STRUCTURE) for part in in_space(each.position)]
        near = (rows for cube in product(*((round(x) - 1, round(x)) for x in point)) for rows in cubes.get(cube, ()))
        if same := next((rows for rows in near if metres(rows[0].position, each.position) <= _ONE_STRUCTURE), None):
            same.append(each)
        else:
            structures.append([each])
            cubes[tuple(int(x // 1) for x in point)].append(structures[-1])
    return structures


def _towers(structures: list[list[_Listed]], remarks: Remarks) -> list[Tower]:
    """Lines often number their towers from 1, and then every name gets its line."""
    named = {(each.name, each.line) for rows in structures for each in rows}
    with_line = len({name for name, _ in named}) < len(named)
    towers, times = [], Counter[str]()
    for rows in structures:
        circuits = {f"{each.line} {each.name}".strip() if with_line else each.name: each for each in rows}
        times.update(circuits.keys())
        names = tuple(f"{name} ({times[name]})" if times[name] > 1 else name for name in circuits)
        for name in names:
            if name not in circuits:
                remarks["twice"].append(name)
        details = defaultdict[str, dict[str, None]](dict)
        for heading, text in (item for each in rows for item in each.details.items()):
            details[heading][text] = None
        strings = sum(each.strings or 0 for each in circuits.values()) or None
        joined = tuple((heading, " / ".join(texts)) for heading, texts in details.items())
        towers.append(Tower(" / ".join(names), rows[0].position, joined, strings, names if names[1:] else ()))
    return towers
