"""What the class behind a config's `type` accepts."""

import dis
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from types import NoneType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np
from mmengine import ConfigDict
from mmyolo.registry import MODELS, TASK_UTILS

from insulator.compat.configs import listed
from insulator.core.errors import InsulatorError
from insulator.core.kinds import fits, guess, in_words

_LIBRARIES = {"mmcv", "mmdet", "mmengine", "mmyolo", "torch"}
_READ_BY_OTHERS = ("type", "_scope_", "bg_cls_weight")  # the last, by DETR's head from its loss


class Component(NamedTuple):
    cls: type
    parameters: dict[str, inspect.Parameter]  # its parents' too, if it takes **kwargs
    reads_kwargs: bool


def component_of(part: Any, path: str) -> Component:
    """Look up `part["type"]`, and refuse any key that it would reject or ignore. `path` names the part in errors."""
    if not isinstance(part, dict) or "type" not in part:
        raise InsulatorError(f"{path} must be a dict with a type, not {part!r}")
    name, scope = part["type"], part.get("_scope_")
    with MODELS.switch_scope_and_registry(scope) as models, TASK_UTILS.switch_scope_and_registry(scope) as utilities:
        cls = (models.get(name) or utilities.get(name)) if isinstance(name, str) else name
    if not isinstance(cls, type):
        others = (f"{other.scope}.{key}" for other in MODELS.root.children.values() for key in other.module_dict)
        hint = guess(str(name), [*models.module_dict, *others], 0.75)
        raise InsulatorError(f"{path}.type: there is no component {name!r}{hint}")
    component = _component(cls)
    for key, value in part.items():
        if key in component.parameters:
            _check_value(value, _kind(cls, component.parameters[key]), f"{path}.{key}")
        elif key not in _READ_BY_OTHERS and (not component.reads_kwargs or _rejects(cls, part, key)):
            hint = guess(key, component.parameters, 0.75) or " (_delete_=True drops the keys of a replaced module)"
            raise InsulatorError(f"{path}.{key}: {cls.__name__} has no such setting{hint}")
    return component


def _component(cls: type) -> Component:
    parameters: dict[str, inspect.Parameter] = {}
    passes_on = False
    for init in (vars(base)["__init__"] for base in cls.__mro__[:-1] if "__init__" in vars(base)):
        _, *own = _signature(init).parameters.values()
        for parameter in (each for each in own if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)):
            first = parameters.setdefault(parameter.name, parameter)
            if first.annotation is first.empty:  # the parent may know
                parameters[parameter.name] = first.replace(annotation=parameter.annotation)
        if not own or own[-1].kind is not own[-1].VAR_KEYWORD:
            break
        passes_on = any(own[-1].name in listed(step.argval) for step in dis.get_instructions(inspect.unwrap(init)))
        if not passes_on:  # it takes **kwargs and never looks at them, as many of mmdet's losses do
            break
    return Component(cls, parameters, passes_on)


def _signature(init: Callable[..., None]) -> inspect.Signature:
    try:
        return inspect.signature(init, eval_str=True)
    except NameError:  # an annotation names something that is imported only for type checkers
        return inspect.signature(init, annotation_format=Format.STRING)


def _rejects(cls: type, part: dict[str, Any], key: str) -> bool:
    """Only building it tells where a key in **kwargs ends up."""
    try:
        MODELS.build(ConfigDict(deepcopy(part) | dict(type=cls)))
    except Exception as error:  # any other fault is reported when the whole model is built
        return f"unexpected keyword argument {key!r}" in str(error)
    return False


def _check_value(value: Any, kind: Any, name: str) -> None:
    """None asks for a derived value. A switch takes no None, text or dict, which would pass for false or true."""
    plain = np.asarray(value).tolist() if isinstance(value, np.generic | np.ndarray) else value
    if not fits(plain, bool | Literal[0, 1] if kind is bool else kind | None):
        hint = ". A layer of your choice goes in plugins" if kind is bool and isinstance(value, dict) else ""
        raise InsulatorError(f"{name} must be {in_words(kind)}, not {value!r}{hint}")


def _kind(cls: type, parameter: inspect.Parameter) -> Any:
    """The type that a setting is held to. OpenMMLab's own configs break many of its annotations, but not a switch's."""
    if cls.__module__.partition(".")[0] in _LIBRARIES:
        return bool if parameter.annotation is bool else Any
    if parameter.annotation is parameter.empty:
        return bool if isinstance(parameter.default, bool) else Any
    return _plain_kind(parameter.annotation)


def _plain_kind(annotation: Any) -> Any:
    """As far as a config can meet it. A tuple has any length, since `Tuple[int]` is often written for that."""
    origin, inner = get_origin(annotation) or annotation, [each for each in get_args(annotation) if each is not ...]
    if origin is Union:
        return Union[*map(_plain_kind, inner)]
    if origin in (Sequence, list, tuple):
        return list[_plain_kind(inner[0])] if len(set(inner)) == 1 else list  # type: ignore[misc]
    if origin in (Mapping, dict):
        return dict
    return annotation if origin in (Literal, bool, int, float, str, NoneType) else Any
