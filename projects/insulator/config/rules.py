"""Kinds of value that a setting can take."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple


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
