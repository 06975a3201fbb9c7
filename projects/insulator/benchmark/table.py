"""A table file: the configs to compare, and what a paper printed for them."""

import runpy
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from insulator.config.locate import CONFIG_FOLDERS, CONFIGS
from insulator.core.errors import InsulatorError

TABLES = CONFIGS / "tables"


@dataclass(frozen=True)
class Row:
    name: str
    config: Path
    versus: str  # the row that its gain is measured over
    paper: dict[str, float]  # by the table's `paper_columns`
    note: str

    def goes_by(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.config.stem.casefold())


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: tuple[Row, ...]
    paper_columns: tuple[str, ...]  # such as "GFLOPs" or "mAP50 (CPLID)": our column's name, then any remark
    paper_note: str


def packaged_tables() -> list[str]:
    return sorted(path.stem for path in TABLES.glob("*.py"))


def load_table(table: str | Path) -> Table:
    """`table` is a path, or the name of a packaged table."""
    path = Path(table) if Path(table).is_file() else TABLES / f"{str(table).removesuffix('.py')}.py"
    if not path.is_file():
        raise InsulatorError(f"{table}: no such table; the packaged ones are {', '.join(packaged_tables())}")
    try:
        values = runpy.run_path(str(path))
    except Exception as error:  # the file is Python, and may raise anything
        raise InsulatorError(f"{path}: {type(error).__name__}: {error}") from error
    values = {key: value for key, value in values.items() if not (callable(value) or isinstance(value, ModuleType))}
    _check_keys(values, str(path), "rows", "title", "paper_columns", "paper_note")
    if not values["rows"] or not isinstance(values["rows"], list | tuple):
        raise InsulatorError(f"{path}: `rows` must be a list of configs")
    columns = tuple(values.get("paper_columns", ()))
    rows: list[Row] = []
    for given in values["rows"]:
        rows.append(_row(given if isinstance(given, dict) else {"config": given}, path, columns, rows))
    if repeated := [name for name, count in Counter(row.name for row in rows).items() if count > 1]:
        raise InsulatorError(f"{path}: two rows are named {repeated[0]!r}; tell them apart with dict(name=, config=)")
    return Table(path.stem, values.get("title", path.stem), tuple(rows), columns, values.get("paper_note", ""))


def _row(given: dict[str, Any], path: Path, columns: tuple[str, ...], above: list[Row]) -> Row:
    where = f"{path}, row {len(above) + 1}"
    _check_keys(given, where, "config", "name", "versus", "paper", "note")
    file = f"{str(given['config']).removesuffix('.py')}.py"
    folders = (path.parent, Path(), *CONFIG_FOLDERS)
    config = next((folder / file for folder in folders if _other_file(folder / file, path)), None)
    if config is None:
        raise InsulatorError(f"{where}: no config {file} beside the table, in this folder or in the package")
    name = str(given.get("name", config.stem))
    if "versus" in given and given["versus"] not in [row.name for row in above]:
        raise InsulatorError(f"{where}: versus={given['versus']!r} is not the name of a row above it")
    printed = given.get("paper", [None] * len(columns))
    numbers = isinstance(printed, list | tuple) and all(isinstance(each, int | float | None) for each in printed)
    if not numbers or len(printed) != len(columns):
        raise InsulatorError(f"{where}: `paper` needs a number or None for each of the {len(columns)} `paper_columns`")
    paper = {column: value for column, value in zip(columns, printed, strict=True) if value is not None}
    return Row(name, config, given.get("versus", above[0].name if above else name), paper, given.get("note", ""))


def _other_file(candidate: Path, table: Path) -> bool:
    return candidate.is_file() and not candidate.samefile(table)


def _check_keys(values: dict[str, Any], where: str, required: str, *optional: str) -> None:
    if required not in values:
        raise InsulatorError(f"{where}: `{required}` is missing")
    if unknown := [key for key in values if key not in (required, *optional) and not key.startswith("_")]:
        raise InsulatorError(f"{where}: unknown key `{unknown[0]}`; it takes {', '.join([required, *optional])}")
