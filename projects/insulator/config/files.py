"""Finding and reading config files."""

import ast
import codecs
import difflib
from collections.abc import Iterable, Iterator
from pathlib import Path

from mmengine import Config

import insulator.compat  # noqa: F401
from insulator.core.errors import InsulatorError

_PACKAGE = Path(__file__).resolve().parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"
SHIPPED = _PACKAGE / "weights"
CONFIG_FOLDERS = (CONFIGS, CONFIGS / "ablations", CONFIGS / "baselines")  # those with whole configs


def find_config(config: str | Path) -> Path:
    """A file, or the name of a packaged config."""
    packaged = {path.stem: path for folder in CONFIG_FOLDERS for path in folder.glob("*.py")}
    for path in (Path(config), CONFIGS / f"{str(config).removesuffix('.py')}.py", packaged.get(str(config))):
        if path and path.is_file():
            return path
    raise InsulatorError(f"{config}: no such config{guess(Path(config).stem, packaged)}")


def find_checkpoint(name: str | Path) -> Path:
    """A file, or the name of shipped weights such as "insulator_rt"."""
    for path in (Path(name), SHIPPED / f"{name}.pth"):
        if path.is_file():
            return path
    raise InsulatorError(f"{name}: no such checkpoint")


def read_config(path: Path) -> Config:
    try:
        return Config.fromfile(path, lazy_import=False)
    except UnicodeDecodeError as error:
        raise InsulatorError(f"{path}, or a config that it inherits from, is not UTF-8 text") from error
    except Exception as error:  # a config is a program, and can fail like one
        raise InsulatorError(f"{path}: {type(error).__name__}: {' '.join(str(error).split())}") from error


def stated_keys(path: Path) -> list[str]:
    """The dotted keys that the file assigns itself, as against those that it inherits."""

    def below(name: str, value: ast.expr) -> Iterator[str]:
        yield name
        if isinstance(value, ast.Call):
            yield from (f"{name}.{keyword.arg}" for keyword in value.keywords)
        if isinstance(value, ast.Dict):
            yield from (f"{name}.{key.value!s}" for key in value.keys if isinstance(key, ast.Constant))

    body = ast.parse(path.read_bytes()).body if path.suffix == ".py" else []
    assignments = [(target, node.value) for node in body if isinstance(node, ast.Assign) for target in node.targets]
    return [key for target, value in assignments if isinstance(target, ast.Name) for key in below(target.id, value)]


def guess(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(name, list(known), n=1))


def _base_path(base: str, child: str) -> tuple[str, str | None]:
    """`_base_ = "insulator::yolov5s.py"` finds a packaged config from anywhere, as "mmyolo::" does mmyolo's."""
    package, _, name = base.partition("::")
    return (str(CONFIGS / name), None) if package == "insulator" else _stock_base_path(base, child)


def _copy_without_mark(source: str, copy: str) -> None:
    """MMEngine parses a copy of each file, and fails on the byte order mark that Windows editors write."""
    _stock_copy(source, copy)
    Path(copy).write_bytes(Path(copy).read_bytes().removeprefix(codecs.BOM_UTF8))


_stock_base_path, Config._get_cfg_path = Config._get_cfg_path, staticmethod(_base_path)
_stock_copy, Config._substitute_predefined_vars = Config._substitute_predefined_vars, staticmethod(_copy_without_mark)
