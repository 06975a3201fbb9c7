"""What the class behind a config's `type` accepts."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from mmyolo.registry import MODELS, TASK_UTILS

from insulator.core.errors import InsulatorError

_LIBRARIES = {"mmcv", "mmdet", "mmengine", "mmyolo", "torch"}
_WORDS = {bool: "True or False", int: "a whole number", float: "a number", str: "text", NoneType: "None"}
_WORDS |= {dict: "a dict", Mapping: "a dict"}
_READ_BY_OTHERS = ("type", "_scope_", "bg_cls_weight")  # the last, by DETR's head from its loss


@dataclass(frozen=True)
class Constructor:
    cls: type
    parameters: dict[str, inspect.Parameter]
    complete: bool  # False if other keywords are used in a way that we cannot follow


def constructor_of(part: Any, path: str) -> Constructor:
    """Look up `part["type"]`, and refuse any key that it would reject or ignore. `path` names the part in errors."""
    if not isinstance(part, dict) or "type" not in part:
        raise InsulatorError(f"{path} must be a dict with a type, not {part!r}")
    name = part["type"]
    scope = part.get("_scope_")
    with MODELS.switch_scope_and_registry(scope) as models, TASK_UTILS.switch_scope_and_registry(scope) as utilities:
        cls = (models.get(name) or utilities.get(name)) if isinstance(name, str) else name
    if not isinstance(cls, type):
        others = (f"{other.scope}.{key}" for other in MODELS.root.children.values() for key in other.module_dict)
        known = [*models.module_dict, *others]
        raise InsulatorError(f"{path}.type: there is no component {name!r}{_guess(str(name), known)}")
    constructor = _inspect(cls)
    for key in part:
        if constructor.complete and key not in {*_READ_BY_OTHERS, *constructor.parameters}:
            hint = _guess(key, list(constructor.parameters)) or " (_delete_=True drops the keys of a replaced module)"
            raise InsulatorError(f"{path}.{key}: {cls.__name__} has no such setting{hint}")
        if key in constructor.parameters and not _fits(part[key], kind := _kind(cls, constructor.parameters[key])):
            hint = ". A layer of your choice goes in plugins" if kind is bool and isinstance(part[key], dict) else ""
            raise InsulatorError(f"{path}.{key} must be {_in_words(kind)}, not {part[key]!r}{hint}")
    return constructor


def _kind(cls: type, parameter: inspect.Parameter) -> Any:
    """The type that a setting is held to. OpenMMLab's own configs break many of its annotations, but not a switch's."""
    if cls.__module__.partition(".")[0] in _LIBRARIES:
        return bool if parameter.annotation is bool else Any
    if parameter.annotation is parameter.empty:
        return bool if isinstance(parameter.default, bool) else Any
    return parameter.annotation


def _fits(value: object, kind: Any) -> bool:
    """None asks for a derived value, and lists and tuples are one thing, as they are in `--cfg-options`."""
    origin, inner = get_origin(kind) or kind, [each for each in get_args(kind) if each is not ...]
    if origin in (Union, UnionType):
        return any(value is None if each is NoneType else _fits(value, each) for each in inner)
    if kind is bool:  # any text or dict would count as true
        return isinstance(value, int) and value in (0, 1)
    if value is None:
        return True
    if origin is Literal:
        return value in inner
    if origin in (Sequence, list, tuple):
        return isinstance(value, list | tuple) and all(any(_fits(x, each) for each in inner or [Any]) for x in value)
    if kind in (int, float):
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    return isinstance(value, origin) if origin in (str, dict, Mapping) else True


def _in_words(kind: Any) -> str:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType, Literal):
        return " or ".join(map(repr if origin is Literal else _in_words, inner))
    if origin in (Sequence, list, tuple):
        return f"a list (each {_in_words(inner[0])})" if inner else "a list"
    return _WORDS.get(origin, str(kind))


def _guess(word: str, known: list[str]) -> str:
    return "".join(f" (did you mean {match}?)" for match in get_close_matches(word, known, n=1, cutoff=0.75))


@cache
def _inspect(cls: type) -> Constructor:
    parameters: dict[str, inspect.Parameter] = {}
    for init in (vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        rest = None
        for parameter in list(_signature(init).parameters.values())[1:]:
            if parameter.kind is parameter.VAR_KEYWORD:
                rest = parameter.name
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                first = parameters.setdefault(parameter.name, parameter)
                if first.annotation is first.empty:  # the parent may know
                    parameters[parameter.name] = first.replace(annotation=parameter.annotation)
        uses, passed_up = _count_uses(init, rest) if rest else (0, 0)
        if uses > passed_up:
            return Constructor(cls, parameters, complete=False)
        if not passed_up:
            break
    return Constructor(cls, parameters, complete=True)


def _signature(init: Callable[..., None]) -> inspect.Signature:
    try:
        return inspect.signature(init, eval_str=True)
    except NameError:  # an annotation names something that is imported only for type checkers
        return inspect.signature(init)


def _count_uses(init: Callable[..., None], name: str) -> tuple[int, int]:
    """How often `init` reads its `**name`, and how many of those reads only hand it to a parent's constructor."""
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(init)))))
    except OSError, SyntaxError:  # no readable source, as in a notebook
        return 1, 0
    calls = [node for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "__init__"]
    return (
        sum(isinstance(node, ast.Name) and node.id == name for node in nodes),
        sum(getattr(keyword.value, "id", "") == name for call in calls for keyword in call.keywords),
    )
