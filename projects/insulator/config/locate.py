"""Finding and reading config files. No torch, so that a mistake in one is reported at once."""

import ast
import codecs
import difflib
import hashlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mmengine.config.config
from mmengine import Config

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
    """A file, the name of shipped weights such as "insulator_rt", or an address, which is downloaded once."""
    if str(name).startswith(("https://", "http://")):
        return _downloaded(str(name))
    for path in (Path(name), SHIPPED / f"{name}.pth"):
        if path.is_file():
            return path
    raise InsulatorError(f"{name}: no such checkpoint")


def _downloaded(address: str) -> Path:
    from torch import hub

    path = Path(hub.get_dir(), "checkpoints", hashlib.sha256(address.encode()).hexdigest()[:16] + ".pth")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            hub.download_url_to_file(address, str(path), progress=sys.stderr.isatty())
        except OSError as error:
            raise InsulatorError(f"{address} cannot be downloaded ({error}): give the path of a copy") from error
    return path


def read_config(path: Path) -> Config:
    try:
        return Config.fromfile(path, lazy_import=False, import_custom_modules=False)
    except UnicodeDecodeError as error:
        raise InsulatorError(f"{path}, or a config that it inherits from, is not UTF-8 text") from error
    except Exception as error:  # a config is a program, and can fail like one
        raise InsulatorError(f"{path}: {type(error).__name__}: {' '.join(str(error).split())}") from error


def listed(value: Any) -> list[Any]:
    """For a setting that takes one thing or several."""
    return list(value) if isinstance(value, list | tuple) else [value] if value else []


def import_modules(config: Config) -> None:
    """Import a config's `custom_imports`, which register its own components."""
    _extend_path(config.get("import_paths"))
    imports = config.get("custom_imports") or {}
    for name in listed(imports.get("imports")):
        import_module("insulator.compat")  # before the module imports mmdet
        try:
            import_module(name)
        except Exception as error:  # as for a config
            if not (isinstance(error, ImportError) and imports.get("allow_failed_imports")):
                problem = f"{type(error).__name__}: {' '.join(str(error).split())}"
                raise InsulatorError(f"custom_imports: {name} cannot be imported: {problem}") from error


@dataclass
class Lineage:
    """Who wrote which key. Of two names for one setting, that written nearer to the command line counts."""

    layers: list[tuple[str, set[str]]] = field(default_factory=list)  # each file's name and keys, the nearest first
    variables: set[str] = field(default_factory=set)  # the names that those files read
    library: dict[str, Any] = field(default_factory=dict)  # what they inherit from mmdet:: and mmyolo::

    @classmethod
    def of(cls, path: Path) -> Lineage:
        lineage = cls()
        lineage._add(path)
        return lineage

    def with_flags(self, overrides: Mapping[str, Any]) -> Lineage:
        keys = {
            ".".join(parts[:depth])
            for parts in ([*key.split("."), "*"] for key in overrides)
            for depth in range(1, len(parts) + 1)
        }
        return Lineage([("the flags", keys), *self.layers], self.variables, self.library)

    def rank(self, key: str) -> int:
        """The index of the nearest layer that may have set `key`, or one past the last."""
        parts = key.split(".")
        forms = {key, *(".".join([*parts[:depth], "*"]) for depth in range(1, len(parts)))}
        return next((index for index, (_, keys) in enumerate(self.layers) if forms & keys), len(self.layers))

    def states(self, key: str) -> bool:
        return any(key in keys for _, keys in self.layers)

    def _add(self, path: Path) -> None:
        tree = ast.parse(path.read_bytes() if path.suffix == ".py" else "")
        values = {
            target.id: node.value
            for node in tree.body
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name)
        }
        self.layers.append((path.name, {key for name, value in values.items() for key in _keys_below(name, value)}))
        self.variables |= {n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        for base in listed(ast.literal_eval(values["_base_"]) if "_base_" in values else None):
            name, package = _base_path(base, str(path))
            if package:
                self.library |= read_config(Path(name)).to_dict()
            else:
                self._add(Path(name))


def _keys_below(name: str, value: ast.expr) -> Iterator[str]:
    """Dotted keys. "name.*" stands for whatever is in a value that is not written out as a dict."""
    yield name
    if isinstance(value, ast.Call) and getattr(value.func, "id", "") == "dict" and not value.args:
        items = [(keyword.arg, keyword.value) for keyword in value.keywords]
    elif isinstance(value, ast.Dict):
        items = [(getattr(key, "value", None), item) for key, item in zip(value.keys, value.values, strict=True)]
    else:
        items = [(None, value)]
    for key, item in items:
        yield from [f"{name}.*"] if key is None else _keys_below(f"{name}.{key}", item)


def guess(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(name, list(known), n=1))


def _extend_path(folders: Any) -> None:
    sys.path += [folder for folder in listed(folders) if folder not in sys.path]  # last, so that it hides no package


def _base_path(base: str, child: str) -> tuple[str, str | None]:
    """`_base_ = "insulator::yolov5s.py"` finds a packaged config from anywhere, as "mmyolo::" does mmyolo's."""
    package, _, name = base.partition("::")
    if package in ("mmdet", "mmyolo") and name.endswith(".py"):  # MMEngine refuses folders such as gn+ws
        return str(Path(_installed_path(package), ".mim", "configs", name)), package
    return (str(CONFIGS / name), None) if package == "insulator" else _stock_base_path(base, child)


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


def _read_with_neighbours(filename: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
    """A module that `custom_imports` names is found beside the config, and `import_paths` remembers where."""
    values, *rest = _stock_read(filename, *args, **kwargs)
    folder, imports = Path(filename).resolve().parent, values.get("custom_imports")
    names = (
        [str(name).partition(".")[0] for name in listed(imports.get("imports"))] if isinstance(imports, dict) else []
    )
    if any((folder / f"{name}.py").is_file() or (folder / name).is_dir() for name in names):
        values["import_paths"] = list(dict.fromkeys([*listed(values.get("import_paths")), str(folder)]))
    if names:
        _extend_path(values.get("import_paths"))
    return values, *rest


def _format_once(text: str, style_config: dict[str, Any], **options: Any) -> tuple[str, bool]:
    """Runner lays out the same config four times at each start, and yapf is slow."""
    return _formatted(text, tuple(style_config.items()), **options)


@lru_cache(4)
def _formatted(text: str, style: tuple[tuple[str, Any], ...], **options: Any) -> tuple[str, bool]:
    return _stock_format(text, style_config=dict(style), **options)


_stock_format, mmengine.config.config.FormatCode = mmengine.config.config.FormatCode, _format_once
_stock_base_path, Config._get_cfg_path = Config._get_cfg_path, staticmethod(_base_path)
_stock_copy, Config._substitute_predefined_vars = Config._substitute_predefined_vars, staticmethod(_copy_without_mark)
_stock_read, Config._file2dict = Config._file2dict, staticmethod(_read_with_neighbours)
mmengine.config.config.get_installed_path = _installed_path
mmengine.config.config.is_installed = lambda package: find_spec(package) is not None
