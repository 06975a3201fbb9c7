"""Kinds of value that a setting can take."""

import math
from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

from insulator.config.locate import guess
from insulator.core.errors import InsulatorError


class Rule(NamedTuple):
    allows: Callable[[Any], bool]
    wording: str  # completes "must be ..."


def between(low: float, high: float = math.inf) -> Rule:
    wording = f"a number from {low} to {high}" if high < math.inf else f"a number of {low} or more"
    return Rule(lambda value: type(value) in (int, float) and math.isfinite(value) and low <= value <= high, wording)


def one_of(*choices: str | int) -> Rule:
    return Rule(lambda value: value in choices, f"one of {', '.join(map(str, choices))}")


def either(first: Rule, second: Rule) -> Rule:
    return Rule(lambda value: first.allows(value) or second.allows(value), f"{first.wording}, or {second.wording}")


def optional(rule: Rule) -> Rule:
    return either(rule, Rule(lambda value: value is None, "None"))


def row_of(wording: str, *rules: Rule) -> Rule:
    def allows(value: Any) -> bool:
        sized = isinstance(value, list | tuple) and len(value) == len(rules)
        return sized and all(rule.allows(item) for rule, item in zip(rules, value, strict=True))

    return Rule(allows, wording)


def list_of(rule: Rule, *, least: int = 1) -> Rule:
    return Rule(
        lambda value: isinstance(value, list | tuple) and len(value) >= least and all(map(rule.allows, value)),
        f"a list in which each is {rule.wording}",
    )


def dict_of(rule: Rule) -> Rule:
    return Rule(
        lambda value: isinstance(value, dict) and all(map(rule.allows, value.values())),
        f"a dict in which each value is {rule.wording}",
    )


ANY = Rule(lambda value: True, "anything")
SWITCH = Rule(lambda value: isinstance(value, bool), "True or False")
TEXT = Rule(lambda value: isinstance(value, str) and value != "", "a string")
DICT = Rule(lambda value: isinstance(value, dict), "a dict")
COMPONENT = Rule(lambda value: isinstance(value, dict) and "type" in value, "a dict with a type")
WHOLE = Rule(lambda value: type(value) is int and 0 <= value < 2**32, "a whole number of 0 or more")
COUNT = Rule(lambda value: WHOLE.allows(value) and value > 0, "a positive whole number")
AMOUNT, SHARE = between(0), between(0, 1)
POSITIVE = Rule(lambda value: AMOUNT.allows(value) and value > 0, "a positive number")
Section = dict[str, "Rule | Section"]

SIDE = Rule(lambda value: COUNT.allows(value) and value % 32 == 0, "a positive multiple of 32")
_PART = Rule(lambda value: SHARE.allows(value) and 0 < value < 1, "a number above 0 and below 1")


def _fields(kind: type, *but: str, **special: Rule | Section) -> Section:
    """A dataclass's fields. One with no rule of its own takes values of its default's kind."""
    by_type = {bool: SWITCH, int: WHOLE, float: AMOUNT, str: TEXT}
    plain = {field.name: by_type.get(type(field.default), ANY) for field in fields(kind) if field.name not in but}
    return {**plain, **special}


def _check_section(values: dict[str, Any], section: Section, prefix: str) -> None:
    for key, value in values.items():
        name, rule = f"{prefix}{key}", section.get(key)
        if rule is None:
            raise InsulatorError(f"{name} is not a setting, so it would do nothing{guess(str(key), section)}")
        allowed = rule if isinstance(rule, Rule) else optional(DICT)
        if not allowed.allows(value):
            raise InsulatorError(f"{name} must be {allowed.wording}, not {value!r}")
        if isinstance(rule, dict) and value:
            _check_section(value, rule, f"{name}.")
