"""Nested dicts, read and changed by dotted keys. Each function returns a new value, and leaves its arguments alone."""

from collections.abc import Mapping
from copy import deepcopy
from functools import reduce
from typing import Any

type Values = dict[str, Any]

ABSENT: Any = object()  # as a change, it removes its key


def value_at(values: Any, key: str, default: Any = None) -> Any:
    for part in key.split("."):
        values = values.get(part, default) if isinstance(values, Mapping) else default
    return values


def nested(dotted: Mapping[str, Any]) -> Values:
    """{"a.b": 1} becomes {"a": {"b": 1}}."""
    tree: Values = {}
    for key, value in dotted.items():
        *sections, last = key.split(".")
        section = reduce(lambda part, name: part.setdefault(name, {}), sections, tree)
        section[last] = deepcopy(value) if isinstance(value, dict) else value
    return tree


def overlay(base: Any, changes: Any) -> Any:
    """MMEngine's merge: dicts join, `_delete_=True` replaces one, and a number as a key picks from a list."""
    if not isinstance(changes, dict):
        return changes
    if isinstance(base, list | tuple) and changes and all(str(key).isdigit() for key in changes):
        if (last := max(map(int, changes))) >= len(base):
            raise IndexError(f"a list of {len(base)} has no item {last}")
        return type(base)(overlay({str(index): item for index, item in enumerate(base)}, changes).values())
    if base is not ABSENT and changes.get("_delete_"):
        return overlay(ABSENT, without(changes, "_delete_"))
    base = base if isinstance(base, dict) else {}
    merged = base | {key: overlay(base.get(key, ABSENT), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if value is not ABSENT}


def without(values: Mapping[str, Any] | None, *keys: str) -> Values:
    """`values` less these dotted keys, and less each dict that this leaves empty."""
    kept = {}
    for name, value in (values or {}).items():
        inner = [key.removeprefix(f"{name}.") for key in keys if key.startswith(f"{name}.")]
        if inner and isinstance(value, dict) and value:
            value = without(value, *inner) or ABSENT
        if name not in keys and value is not ABSENT:
            kept[name] = value
    return kept


def stripped(value: Any, *keys: str) -> Any:
    """A plain copy, with these keys removed at every depth."""
    if isinstance(value, Mapping):
        return {key: stripped(item, *keys) for key, item in value.items() if key not in keys}
    return type(value)(stripped(item, *keys) for item in value) if type(value) in (list, tuple) else value
