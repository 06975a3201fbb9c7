"""What makes two runs the same: their settings, the content of their data and of the user's own modules, and no path.

Insulator's own code and its libraries are recorded with a result, but are no part of its identity.
"""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config

from insulator.compat.configs import CONFIGS, listed, read_file
from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.record import Dataset, Record

type Settings = dict[str, Any]

_NO_BEARING = (
    *("data_root", "work_dir", "import_paths", "presets", "resume"),
    *("cache_gb", "compile", "cuda_graph", "log_level", "tensorboard"),
)
_NONE_COUNTS = ("ema_window", "string_class")  # elsewhere outside the model, None is the same as no value
_WEIGHTS = (".pth", ".pt", ".bin", ".safetensors", ".npz")


def digest(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def settings(config: Config | Settings) -> Settings:
    """The values that bear on a result, with the defaults written out. A file of weights stands as its hash.

    Given the settings of a stored result, it adds those that came later, which were then in effect at their defaults.
    """
    values = _defaults() | (config.to_dict() if isinstance(config, Config) else config)
    values["augment"] = asdict(Augment()) | (values.get("augment") or {})
    values["data"] = {"shares": (values.get("data") or {}).get("shares")}  # the rest shows in the data's own key
    for section in ("data", "schedule", "inference"):
        values[section] = _stated(values.get(section) or {})
    values = _stated({key: value for key, value in values.items() if key not in _NO_BEARING})
    return json.loads(json.dumps(_portable(values), default=repr))


def differences(one: Any, other: Any, key: str = "") -> dict[str, tuple[Any, Any]]:
    """Both values of each dotted key that differs. Two kinds of detector differ as wholes."""
    if isinstance(one, dict) and isinstance(other, dict) and (key != "model" or one.get("type") == other.get("type")):
        return {
            dotted: pair
            for name in one | other
            for dotted, pair in differences(
                one.get(name, "unset"), other.get(name, "unset"), f"{key}.{name}".lstrip(".")
            ).items()
        }
    return {} if one == other else {key: (one, other)}


def in_words(changes: Mapping[str, tuple[Any, Any]], form: str) -> str:
    """`form` takes the key and its two values."""

    def brief(value: Any) -> Any:
        return value.get("type", "set") if isinstance(value, dict) else value

    return "; ".join(form.format(key, *map(brief, pair)) for key, pair in changes.items())


def dicts_in(part: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(part, Mapping):
        yield part
        part = list(part.values())
    for each in part if isinstance(part, list | tuple) else ():
        yield from dicts_in(each)


def own_files(config: Config) -> dict[str, str]:
    """A hash for each of the user's modules that the config imports, directly or not, and for weights that it names.

    Comments and layout do not count.
    """
    found = {}
    for name in filter(None, (config.get("load_from"), (config.get("distillation") or {}).get("checkpoint"))):
        with suppress(InsulatorError):  # the row fails with this cause when it is trained
            if (file := find_checkpoint(name)) != Path(name):  # shipped weights keep their name from release to release
                found[file.name] = file_digest(file)
    named = listed((config.get("custom_imports") or {}).get("imports"))
    # MMEngine imports the module of a component such as `type="my_parts.SimAM"` by itself.
    pending = [*named, *(str(part.get("type", "")).rpartition(".")[0] for part in dicts_in(config.to_dict()))]
    for module in pending:
        if module not in found and (path := _own_source(module, named)):
            tree = ast.parse(path.read_bytes())
            found[module] = digest(ast.unparse(tree))
            parent = module.rpartition(".")[0]
            pending += [parent, *_imported(tree, module if path.stem == "__init__" else parent)]
    return found


@dataclass(frozen=True, eq=False)
class Data:
    """A dataset, which may be known only from results."""

    name: str
    key: str  # of its content
    kin: str  # the same for a copy of its photos at another size
    dataset: Dataset | None = field(default=None, repr=False)

    @classmethod
    def of(cls, dataset: Dataset, name: str) -> Data:
        shapes = {
            split: [(_name(r), round(r.width / r.height, 1), sorted(r.labels.tolist())) for r in by_name(records)]
            for split, records in dataset.splits.items()
        }
        return cls(name, _content_key(dataset, rounded=True), digest([dataset.classes, shapes]), dataset)

    @cached_property
    def format_1_key(self) -> str:
        return _content_key(self.dataset, rounded=False) if self.dataset else ""


def by_name(records: Sequence[Record]) -> list[Record]:
    """In an order that every copy of a dataset shares, so that results on two copies pair photo by photo."""
    return sorted(records, key=_name)


def _name(record: Record) -> str:
    """The copy of CPLID behind the published results has prefixes that the download lacks."""
    return re.sub(r"^(normal|defective)_", "", record.path.stem)


def _content_key(dataset: Dataset, *, rounded: bool) -> str:
    """Boxes are rounded to 0.01 px, so that a label file's number of digits does not count."""
    content: dict[str, Any] = {}
    with ThreadPoolExecutor(4) as pool:
        for split, records in dataset.splits.items():
            content[split] = [
                (photo, (np.rint(100 * r.boxes).astype(int) if rounded else r.boxes).tolist(), r.labels.tolist())
                for photo, r in zip(pool.map(file_digest, [r.path for r in records]), records, strict=True)
            ]
    return digest([dataset.classes, content])


@cache
def _defaults() -> Settings:
    return read_file(CONFIGS / "_base_" / "runtime.py").values


def _stated(values: Mapping[str, Any]) -> Settings:
    return {key: value for key, value in values.items() if value is not None or key in _NONE_COUNTS}


def _portable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _portable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(each) for each in value]
    if isinstance(value, str) and value.endswith(_WEIGHTS) and Path(value).is_file():
        return f"sha256:{file_digest(Path(value))}"
    return value


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            yield (module := resolve_name("." * node.level + (node.module or ""), package))
            yield from (f"{module}.{alias.name}" for alias in node.names)  # any of them may be a module


def _own_source(module: str, named: Sequence[str]) -> Path | None:
    """An installed package is a library, unless `custom_imports` names it."""
    top = module.partition(".")[0]
    if not top or top in {"insulator", "mmcv", "mmdet", "mmengine", "mmyolo", *sys.stdlib_module_names}:
        return None
    with suppress(ImportError, ValueError, AttributeError):  # it is a name inside a module, or is missing
        installed = {"site-packages", "dist-packages"} & set(Path(getattr(find_spec(top), "origin", "") or "").parts)
        if not installed or any(name.partition(".")[0] == top for name in named):
            origin = getattr(find_spec(module), "origin", "") or ""
            return Path(origin) if origin.endswith(".py") else None
    return None
