"""Labels as their files state them, before they are held against the photos."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple


class Box(NamedTuple):
    name: str
    corners: tuple[float, float, float, float]  # x1, y1, x2, y2
    file: Path
    line: int | None = None
    item: str = ""  # which box of a JSON file, where lines say nothing
    frame: tuple[float, float] | None = None  # the photo's width and height, where the file states them


@dataclass
class Entry:
    photo: Path
    split: str | None
    boxes: list[Box] | None = None  # None where no label file speaks of the photo


@dataclass
class Labels:
    classes: list[str]
    entries: list[Entry] = field(default_factory=list)
    in_fractions: bool = False  # of the photo's width and height, instead of pixels


def class_name(value: object) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("a class has no name")
    return unicodedata.normalize("NFC", str(value).strip())


def numbers(values: Iterable[Any]) -> list[float]:
    result = []
    for value in values:
        try:
            result.append(float(value))
        except (TypeError, ValueError, OverflowError):
            result.append(math.nan)
        if not math.isfinite(result[-1]):
            raise ValueError(f"{value!r:.40} is not a number")
    return result


def frame_of(width: object, height: object) -> tuple[float, float] | None:
    """LabelImg writes a size of 0 for photos that it could not measure."""
    across, down = numbers([width or 0, height or 0])
    return (across, down) if across > 0 and down > 0 else None


def around(coordinates: list[float]) -> tuple[float, float, float, float]:
    """The box around the points x, y, x, y, ..."""
    if len(coordinates) < 4:
        raise ValueError("a shape needs at least two points")
    xs, ys = coordinates[::2], coordinates[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def from_corner_and_size(values: Iterable[Any]) -> tuple[float, float, float, float]:
    box = numbers(values)
    if len(box) != 4:
        raise ValueError(f"a bbox needs 4 numbers, not {len(box)}")
    x, y, width, height = box
    return x, y, x + width, y + height
