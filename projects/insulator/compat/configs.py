"""Repairs of MMEngine's reading of config files, and a record of what each file wrote. No torch."""

import codecs
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mmengine.config.config
from mmengine import Config, ConfigDict

_PACKAGE = Path(__file__).resolve().parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"


@dataclass
class ConfigFile:
    """MMEngine returns only the merged `values`, which do not tell who set what."""

    path: Path
    values: dict[str, Any] = field(default_factory=dict)
    assigned: dict[str, Any] = field(default_factory=dict)  # by this file; what it took from `_base_` is a ConfigDict
    bases: list[ConfigFile] = field(default_factory=list)
    libraries: list[str | None] = field(default_factory=list)  # for each base, the package before its "::"


_reading: ContextVar[ConfigFile] = ContextVar("reading")


def read_file(path: Path) -> ConfigFile:
    with _reading.set(caller := ConfigFile(path)):
        Config.fromfile(path, lazy_import=False, import_custom_modules=False)
    return caller.bases[0]


def listed(value: Any) -> list[Any]:
    """For a setting that takes one thing or several."""
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def extend_path(folders: Any) -> None:
    sys.path += [folder for folder in listed(folders) if folder not in sys.path]  # last, so that it hides no package


def _read(filename: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """A module that `custom_imports` names is found beside the config, and `import_paths` remembers where."""
    with _reading.set(file := ConfigFile(Path(filename).resolve())):
        values, *rest = _stock_read(filename, *args, **kwargs)
    folder, imports = file.path.parent, values.get("custom_imports")
    if isinstance(imports, dict):
        names = [str(name).partition(".")[0] for name in listed(imports.get("imports"))]
        if any((folder / f"{name}.py").is_file() or (folder / name).is_dir() for name in names):
            values["import_paths"] = list(dict.fromkeys([*listed(values.get("import_paths")), str(folder)]))
        extend_path(values.get("import_paths"))
    if child := _reading.get(None):
        file.values = ConfigDict(values).to_dict()
        child.bases.append(file)
    return values, *rest


def _note_assigned(assigned: dict[str, Any]) -> None:
    """Stands for `_parse_scope`, which gets a file's own values before they are merged, and does nothing with them."""

    def copy(value: Any) -> Any:  # merging pops each `_delete_`
        return {key: copy(item) for key, item in value.items()} if type(value) is dict else value

    _reading.get().assigned = copy(assigned)


def _base_path(base: str, child: str) -> tuple[str, str | None]:
    """`_base_ = "insulator::yolov5s.py"` finds a packaged config from anywhere, as "mmyolo::" does mmyolo's."""
    library: str | None
    package, _, name = base.partition("::")
    if package in ("mmdet", "mmyolo") and name.endswith(".py"):  # MMEngine refuses folders such as gn+ws
        path, library = str(Path(_installed_path(package), ".mim", "configs", name)), package
    else:
        path, library = (str(CONFIGS / name), None) if package == "insulator" else _stock_base_path(base, child)
    _reading.get().libraries.append(library)
    return path, library


def _installed_path(package: str) -> str:
    """MMEngine's own needs `pkg_resources`, which setuptools no longer has."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"the config inherits from {package}, which is not installed")
    return str(Path(spec.origin).parent)


def _copy_without_mark(source: str, copy: str) -> None:
    """MMEngine parses a copy of each file, and fails on the byte order mark that Windows editors write."""
    _stock_copy(source, copy)
    Path(copy).write_bytes(Path(copy).read_bytes().removeprefix(codecs.BOM_UTF8))


def _format_once(text: str, style_config: dict[str, Any], **options: Any) -> tuple[str, bool]:
    """Runner lays out the same config four times at each start, and yapf is slow."""
    return _formatted(text, tuple(style_config.items()), **options)


@lru_cache(4)
def _formatted(text: str, style: tuple[tuple[str, Any], ...], **options: Any) -> tuple[str, bool]:
    return _stock_format(text, style_config=dict(style), **options)


_stock_format, mmengine.config.config.FormatCode = mmengine.config.config.FormatCode, _format_once
_stock_base_path, Config._get_cfg_path = Config._get_cfg_path, staticmethod(_base_path)
_stock_copy, Config._substitute_predefined_vars = Config._substitute_predefined_vars, staticmethod(_copy_without_mark)
_stock_read, Config._file2dict = Config._file2dict, staticmethod(_read)
Config._parse_scope = staticmethod(_note_assigned)
mmengine.config.config.get_installed_path = _installed_path
mmengine.config.config.is_installed = lambda package: find_spec(package) is not None
