"""The code that bears on a figure: all that can be reached from one function and from the components of a config.

Names are followed through the source, so nothing has to run first. A string leads to the component that is registered
under it. Code in a branch that a row never takes still counts, so a doubt ends in training again.
"""

import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import mmengine.registry
import torch
from mmengine.utils import import_modules_from_strings

import insulator.register  # noqa: F401
from insulator.benchmark.identity import digest
from insulator.benchmark.source import Source, Statement, Target, parse
from insulator.config.locate import listed

Code = dict[str, str]  # for a module, a hash of its statements that are reached; for a library, its version

_ALWAYS = ("mmcv", "mmdet", "mmengine", "mmyolo")  # any config may name their networks
_INSTALLED = tuple(Path(sysconfig.get_path(name)) for name in ("purelib", "platlib"))
# Like other hardware, a new release of these mostly changes rounding. PyTorch counts all the same, but not its patches.
_NEUTRAL = {"PIL", "cv2", "numpy", "torch", "torchvision"}


def code_of(entry: Target, settings: Mapping[str, Any]) -> Code:
    custom = listed((settings.get("custom_imports") or {}).get("imports"))
    with suppress(ImportError):  # the row fails with this cause when it is trained
        import_modules_from_strings(custom)
    walk = _Walk({"insulator", *(name.partition(".")[0] for name in custom)} - {*_ALWAYS})
    walk.follow(entry, *(Target(name, None) for name in custom))
    for key, text in _strings(settings):
        module, _, name = text.rpartition(".")
        walk.follow(*walk.components.get(name, ()))
        if key == "type":  # MMEngine also takes a class by its import path
            walk.follow(Target(module, name))
    code = {module: digest(sorted(each.form for each in reached)) for module, reached in walk.reached.items()}
    libraries = {name: each for name in {*_ALWAYS, *walk.libraries} if (each := _version(name))}
    return dict(sorted({**code, **libraries, "torch": ".".join(torch.__version__.split(".")[:2])}.items()))


def differences(old: Code | None, new: Code) -> str:
    if old is None:
        return "its code was not recorded"
    names = [name for name in sorted(old | new) if old.get(name) != new.get(name)]
    return f"its code differs in {', '.join(names[:3])}{f' and {len(names) - 3} more' if names[3:] else ''}"


class _Walk:
    def __init__(self, own: set[str]) -> None:
        self.reached: dict[str, set[Statement]] = defaultdict(set)
        self.libraries: set[str] = set()
        self.components = _components(own)
        self._own = own
        self._sources: dict[str, Source | None] = {}
        self._seen = {Target("insulator", "__version__")}  # a release alone changes no figure
        self._pending: list[Target] = []

    def follow(self, *targets: Target) -> None:
        self._pending += targets
        while self._pending:
            target = self._pending.pop()
            if target not in self._seen and (source := self._load(target.module)):
                self._seen.add(target)
                if target.name is None:
                    self._pending += [Target(target.module, name) for name in source.definitions]
                else:
                    self._pending.append(Target(f"{target.module}.{target.name}", None))  # it may be a module
                    for statement in source.definitions.get(target.name, ()):
                        self._take(target.module, source, statement)

    def _take(self, module: str, source: Source, statement: Statement) -> None:
        self.reached[module].add(statement)
        self._pending += [Target(module, name) for name in statement.names if name in source.definitions]
        self._pending += statement.imports
        for text in statement.strings:
            self._pending += self.components.get(text.rpartition(".")[2], ())
        for package in {target.module.partition(".")[0] for target in statement.imports} - _NEUTRAL:
            # Of our own other libraries, only timm holds networks. What a user's module does with its own is unknown.
            if package == "timm" or not (module.startswith("insulator.") or self._is_own(package)):
                self.libraries.add(package)

    def _load(self, module: str) -> Source | None:
        """Take the effects of importing `module`. None if it is a library's, or no module."""
        if module not in self._sources:
            self._sources[module] = None
            spec = _spec(module) if self._is_own(module.partition(".")[0]) else None
            if spec and (spec.origin is None or spec.origin.endswith(".py")):
                text = Path(spec.origin).read_bytes() if spec.origin else b""  # a package needs no __init__.py
                source = self._sources[module] = parse(text, spec.parent or "")
                for statement in source.effects:
                    self._take(module, source, statement)
                self._load(module.rpartition(".")[0])
                for target in source.imports:
                    self._load(target.module)
                    self._load(f"{target.module}.{target.name}")
        return self._sources[module]

    def _is_own(self, package: str) -> bool:
        """Whether it goes by its source, as all that is not an installed library does."""
        if package in self._own:
            return True
        if not package or package in sys.stdlib_module_names or package in _ALWAYS or not (spec := _spec(package)):
            return False
        place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
        return not ("site-packages" in place.parts or any(map(place.is_relative_to, _INSTALLED)))


def _spec(module: str) -> ModuleSpec | None:
    """Unlike `find_spec`, it imports no package on the way."""
    if module in sys.modules:
        return getattr(sys.modules[module], "__spec__", None)
    if "." not in module:
        return find_spec(module)
    parent = _spec(module.rpartition(".")[0])
    folders = parent and parent.submodule_search_locations
    return PathFinder.find_spec(module, list(folders)) if folders else None


def _components(packages: set[str]) -> dict[str, list[Target]]:
    """Where each name that these packages have registered is defined."""
    found = defaultdict(list)
    registries = [each for each in vars(mmengine.registry).values() if isinstance(each, mmengine.Registry)]
    for registry in registries:
        registries += registry.children.values()
        for name, component in registry.module_dict.items():
            if (module := getattr(component, "__module__", "")).partition(".")[0] in packages:
                found[name].append(Target(module, getattr(component, "__qualname__", name).partition(".")[0]))
    return found


def _strings(value: Any, key: object = None) -> Iterator[tuple[object, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, Mapping | list | tuple):
        for inner, each in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _strings(each, inner)


@cache
def _version(package: str) -> str:
    loaded = getattr(sys.modules.get(package), "__version__", None)  # asking pip's records takes a second
    return str(loaded or " ".join(map(version, packages_distributions().get(package, ()))))
