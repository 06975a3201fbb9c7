"""Settling, before a run, which class is the string and which are defects."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from mmengine.dist import is_distributed

from insulator.core.errors import InsulatorError
from insulator.inference.roles import Roles
from insulator.inference.spec import ModelSpec


def settle_roles(stated: Mapping[str, Any], classes: Sequence[str], start: Mapping[str, Any]) -> dict[str, Any]:
    """What a config's `inference` leaves open, as the checkpoint `start` has it or else as the user answers."""
    earlier, settled = start.get("presets", {}).get("default", {}), dict[str, Any]()
    knows_all = "format_version" in start and set(classes) <= set(start["classes"])
    if "string_class" not in stated:
        if earlier.get("string_class") in classes:
            settled["string_class"] = earlier["string_class"]
        elif knows_all and (earlier or ModelSpec.string_class not in classes):
            settled["string_class"] = None  # the earlier model had none among these either
        elif ModelSpec.string_class not in classes:
            settled["string_class"] = _ask(classes)
    if stated.get("defects") is None and earlier.get("defects") is not None:
        string = {**stated, **settled}.get("string_class") or ""
        new = Roles.of([name for name in classes if name not in earlier["classes"]], string)
        settled["defects"] = {name: each for name, each in earlier["defects"].items() if name in classes} | new.defects
    return settled


def _ask(classes: Sequence[str]) -> str | None:
    problem = f"No class is named {ModelSpec.string_class}. Which of {', '.join(classes)} is a whole insulator string?"
    answer = None
    if sys.stdin and sys.stdin.isatty() and sys.stdout.isatty() and not is_distributed():
        with suppress(EOFError):
            while (typed := input(f"{problem}\nType its name, or none: ").strip()) not in (*classes, "none"):
                print(f"{typed!r} is not one of them.")
            answer = typed
    if answer is None:
        raise InsulatorError(f"{problem} Add --cfg-options inference.string_class=NAME, or =None if there is none")
    return answer if answer in classes else None
