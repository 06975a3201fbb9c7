"""A table file: the configs to compare, and what a paper printed for them. Also the protocols that tables run under."""

import runpy
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from mmengine import Config

from insulator.compat.configs import read_file
from insulator.config.locate import CONFIG_FOLDERS, CONFIGS
from insulator.core.errors import InsulatorError

TABLES = CONFIGS / "tables"


class Protocol(NamedTuple):
    """A budget for every row. Each keeps its own start and optimiser, and a schedule that is short already."""

    size: int | None = None
    most_epochs: int | None = None

    def overrides(self, config: Config) -> dict[str, int]:
        epochs = self.most_epochs and min(config.epochs or self.most_epochs, self.most_epochs)
        return {key: value for key, value in dict(image_size=self.size, epochs=epochs).items() if value}


PROTOCOLS = {"full": Protocol(), "short": Protocol(size=320, most_epochs=60)}


@dataclass(frozen=True)
class Row:
    name: str
    config: Path
    versus: str | None = None  # the row that its gain is measured over, if that is not the table's baseline
    paper: Mapping[str, float] = field(default_factory=dict)  # by the table's `paper_columns`
    note: str = ""
    modules: tuple[str, ...] = ()  # in an ablation, those that it has

    def goes_by(self, name: str) -> bool:
        named, file = name.casefold() in (self.name.casefold(), self.config.stem.casefold()), _find(name, Path())
        return named or (file is not None and self.config.samefile(file))


@dataclass(frozen=True)
class Table:
    name: str
    title: str = ""
    rows: tuple[Row, ...] = ()
    baseline: str = ""  # the name of a row
    paper_columns: tuple[str, ...] = ()  # such as "GFLOPs" or "mAP50 (CPLID)": our column's name, then any remark
    paper_note: str = ""
    paper_recipe: Mapping[str, Any] = field(default_factory=dict)  # how the paper trained, as dotted settings

    def with_row(self, name: str) -> Table:
        """With a row for the config `name`, unless it has one that goes by that name.

        The new row's gain is measured over the row that its config inherits from, if there is one.
        """
        config = _find(name, Path())
        if config is None or any(row.goes_by(name) for row in self.rows):
            return self
        taken = any(row.name == config.stem for row in self.rows)
        parent = next((row.name for base in _bases(config) for row in self.rows if row.config.samefile(base)), None)
        return replace(self, rows=(*self.rows, Row(name if taken else config.stem, config, parent)))


def packaged_tables() -> list[str]:
    return sorted(path.stem for path in TABLES.glob("*.py"))


def load_table(name: str | Path) -> Table:
    """`name` is a path, or the name of a packaged table."""
    table = _read(path := _table_file(str(name), Path()))
    names = [row.name for row in table.rows]
    if not names:
        raise InsulatorError(f"{path}: `rows` is missing")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InsulatorError(f"{path}: two rows are named {repeated[0]!r}; tell them apart with dict(name=, config=)")
    for other in filter(None, [table.baseline, *(row.versus for row in table.rows)]):
        if other not in names:
            raise InsulatorError(f"{path}: {other!r} is not the name of a row; there are {', '.join(names)}")
    return replace(table, title=table.title or table.name, baseline=table.baseline or names[0])


def _table_file(name: str, folder: Path, child: Path | None = None) -> Path:
    packaged = TABLES / f"{name.removeprefix('insulator::').removeprefix('tables/').removesuffix('.py')}.py"
    for path in (folder / name, packaged):
        if path.is_file() and not (child and path.samefile(child)):
            return path
    where = f"{child}: _base_ " if child else ""
    raise InsulatorError(f"{where}{name}: no such table; the packaged ones are {', '.join(packaged_tables())}")


def _read(path: Path, children: tuple[Path, ...] = ()) -> Table:
    """Its rows follow those of its `_base_`, and its other values replace that one's."""
    if path.resolve() in children:
        raise InsulatorError(f"{path}: it inherits from itself")
    try:
        values = runpy.run_path(str(path))
    except Exception as error:  # the file is Python, and may raise anything
        raise InsulatorError(f"{path}: {type(error).__name__}: {error}") from error
    table = Table(path.stem)
    if base := values.get("_base_"):
        if not isinstance(base, str):
            raise InsulatorError(f"{path}: `_base_` must name one table")
        table = _read(_table_file(base, path.parent, path), (*children, path.resolve()))
    values = {
        key: value
        for key, value in values.items()
        if not (key.startswith("_") or callable(value) or isinstance(value, ModuleType))
    }
    _check_keys(values, str(path), "rows", "title", "baseline", "paper_columns", "paper_note", "paper_recipe")
    if not isinstance(given := values.pop("rows", ()), list | tuple):
        raise InsulatorError(f"{path}: `rows` must be a list of configs")
    table = replace(table, name=path.stem, **values)
    columns = tuple(table.paper_columns)
    rows = [_row(each, path, number, columns) for number, each in enumerate(given, 1)]
    return replace(table, rows=(*table.rows, *rows), paper_columns=columns)


def _row(given: Any, path: Path, number: int, columns: tuple[str, ...]) -> Row:
    where, given = f"{path}, row {number}", given if isinstance(given, dict) else {"config": given}
    _check_keys(given, where, "config", "name", "versus", "paper", "note", "modules")
    if "config" not in given:
        raise InsulatorError(f"{where}: `config` is missing")
    if (config := _find(str(given["config"]), path.parent, but=path)) is None:
        file = f"{str(given['config']).removesuffix('.py')}.py"
        raise InsulatorError(f"{where}: no config {file} beside the table, in this folder or in the package")
    printed = given.get("paper", [None] * len(columns))
    numbers = isinstance(printed, list | tuple) and all(isinstance(each, int | float | None) for each in printed)
    if not numbers or len(printed) != len(columns):
        raise InsulatorError(f"{where}: `paper` needs a number or None for each of the {len(columns)} `paper_columns`")
    if not isinstance(modules := given.get("modules", ()), list | tuple):
        raise InsulatorError(f"{where}: `modules` must be a list of names")
    paper = {column: float(value) for column, value in zip(columns, printed, strict=True) if value is not None}
    name = str(given.get("name", config.stem))
    return Row(name, config, given.get("versus"), paper, given.get("note", ""), tuple(modules))


def _bases(config: Path) -> list[Path]:
    """The files that it inherits from, the nearest first."""
    try:
        files = read_file(config).bases
    except Exception:  # its row fails with the cause
        return []
    for file in files:
        files += file.bases
    return [file.path for file in files]


def _find(name: str, folder: Path, but: Path | None = None) -> Path | None:
    paths = (each / f"{name.removesuffix('.py')}.py" for each in (folder, Path(), *CONFIG_FOLDERS))
    return next((path for path in paths if path.is_file() and not (but and path.samefile(but))), None)


def _check_keys(values: Mapping[str, Any], where: str, *known: str) -> None:
    if unknown := [key for key in values if key not in known]:
        raise InsulatorError(f"{where}: unknown key `{unknown[0]}`; it takes {', '.join(known)}")
