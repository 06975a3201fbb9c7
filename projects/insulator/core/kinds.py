"""Kinds of value that a setting can take. msgspec checks them, and a mistake gets one line in plain words."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import is_dataclass
from difflib import get_close_matches
from types import NoneType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import msgspec
from msgspec import Meta

from insulator.core.errors import InsulatorError

_FINITE = sys.float_info.max

type Text = Annotated[str, Meta(min_length=1)]
type Whole = Annotated[int, Meta(ge=0, lt=2**32, description="a whole number of 0 or more")]
type Count = Annotated[int, Meta(gt=0, lt=2**32, description="a positive whole number")]
type Side = Annotated[int, Meta(gt=0, lt=2**32, multiple_of=32, description="a positive multiple of 32")]
type Amount = Annotated[float, Meta(ge=0, le=_FINITE, description="a number of 0 or more")]
type Positive = Annotated[float, Meta(gt=0, le=_FINITE, description="a positive number")]
type Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
type Fraction = Annotated[float, Meta(gt=0, lt=1, description="a number above 0 and below 1")]
type Bounds = Annotated[tuple[Positive, Positive], Meta(description="two positive numbers, (least, most)")]
type Some[Item] = Annotated[Sequence[Item], Meta(min_length=1)]

_WORDS = {bool: "True or False", int: "a whole number", float: "a number", str: "text", NoneType: "None"}


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A section that is also stored, and so is read back strictly."""

    def check_bounds(self, *names: str) -> None:
        for name in names:
            if (bounds := getattr(self, name))[0] > bounds[1]:
                raise ValueError(f"{name} must be (least, most), not {bounds}")


def check(values: Mapping[str, Any], section: Mapping[str, Any] | type, prefix: str = "") -> None:
    """Refuse a key that `section` lacks, and a value that is not of its kind.

    A section is a dataclass, `Settings` or a dict of kinds. One section inside another may also be None.
    """
    kinds = section if isinstance(section, Mapping) else fields_of(section)
    for key, value in values.items():
        if key not in kinds:
            hint = guess(str(key), kinds) or ("" if prefix else "; start a variable of your own with _")
            raise InsulatorError(f"{prefix}{key} is not a setting, so it would do nothing{hint}")
        is_section = isinstance(kinds[key], Mapping | msgspec.StructMeta) or is_dataclass(kinds[key])
        if not fits(value, kind := dict | None if is_section else kinds[key]):
            raise InsulatorError(f"{prefix}{key} must be {in_words(kind)}, not {value!r}")
        if is_section and value:
            check(value, kinds[key], f"{prefix}{key}.")


def fields_of(section: type, *but: str) -> dict[str, Any]:
    return {name: kind for name, kind in get_type_hints(section, include_extras=True).items() if name not in but}


def fits(value: Any, kind: Any) -> bool:
    """Lists and tuples are one thing, as they are in `--cfg-options`."""
    if get_origin(kind) is Union:  # msgspec takes only unions whose members differ in their JSON type
        return any(fits(value, each) for each in get_args(kind))
    try:
        msgspec.convert(value, kind)
    except msgspec.ValidationError:
        return False
    return True


def in_words(kind: Any) -> str:
    """Completes "must be ..."."""
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if hasattr(kind, "__value__"):  # an alias
        return in_words(kind.__value__[inner] if inner else kind.__value__)
    if origin is Annotated:
        return inner[1].description or in_words(inner[0])
    if origin is Union:
        return " or ".join(map(in_words, inner))
    if origin is Literal:
        return f"one of {', '.join(map(str, inner))}" if inner[1:] else repr(inner[0])
    if origin in (Sequence, list, tuple, Mapping, dict):
        name, item = ("a dict", inner[1:]) if origin in (Mapping, dict) else ("a list", inner[:1])
        return f"{name} (each {in_words(item[0])})" if item and item[0] is not Any else name
    return _WORDS.get(origin, str(kind))


def guess(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    return "".join(f"; did you mean {match}?" for match in get_close_matches(name, list(known), 1, cutoff))
