"""Labels as their files state them, before they are held against the photos."""

import math
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from insulator.inference.boxes import Corners

ROTATED = "a rotated box was read as the upright box around it"


class Box(NamedTuple):
    name: str
    corners: Corners
    file: Path
    line: int | None = None
    item: str = ""  # which box of a JSON file, where lines say nothing
    frame: tuple[float, float] | None = None  # the photo's width and height, where the file states them
    fault: str = ""  # why the shape gives no box, which matters only if its class is kept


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


def no_box(name: str, shape: str, file: Path, line: int | None = None, item: str = "") -> Box:
    fault = f"a {shape} is not read: redraw it as a rectangle or polygon, or drop its class with --rename {name}="
    return Box(name, (0, 0, 0, 0), file, line, item, fault=fault)


def class_name(value: object) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError("a class has no name")
    return unicodedata.normalize("NFC", str(value).strip())


def numbers(values: Iterable[Any]) -> list[float]:
    result = []
    for value in values:
        try:
            result.append(float(value))
        except TypeError, ValueError, OverflowError:
            result.append(math.nan)
        if not math.isfinite(result[-1]):
            raise ValueError(f"{value!r:.40} is not a number")
    return result


def frame_of(width: object, height: object) -> tuple[float, float] | None:
    """LabelImg writes a size of 0 for photos that it could not measure."""
    across, down = numbers([width or 0, height or 0])
    return (across, down) if across > 0 and down > 0 else None


def around(coordinates: list[float]) -> Corners:
    """The box around the points x, y, x, y, ..."""
    if len(coordinates) < 4:
        raise ValueError("a shape needs at least two points")
    if len(coordinates) % 2:
        raise ValueError("a point needs two numbers")
    xs, ys = coordinates[::2], coordinates[1::2]
    return min(xs), min(ys), max(xs), max(ys)


def from_corner_and_size(values: Iterable[Any]) -> Corners:
    box = numbers(values)
    if len(box) != 4:
        raise ValueError(f"a bbox needs 4 numbers, not {len(box)}")
    x, y, width, height = box
    return x, y, x + width, y + height


def turned(corners: Corners, angle: float) -> Corners:
    """The upright box around a box that is turned about its centre by `angle` radians, either way."""
    x1, y1, x2, y2 = corners
    if not angle or x2 <= x1 or y2 <= y1:  # a faulty box stays so, and is reported with the others
        return corners
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    across, down = ((x2 - x1) * cos + (y2 - y1) * sin) / 2, ((x2 - x1) * sin + (y2 - y1) * cos) / 2
    x, y = (x1 + x2) / 2, (y1 + y2) / 2
    return x - across, y - down, x + across, y + down


def refuse_angles(stated: Iterable[tuple[str, Any]]) -> None:
    """For a box's fields outside its format, where an angle may be in degrees or in radians."""
    for name, value in stated:
        if name in ("angle", "rotation", "theta") and value and any(numbers([value])):
            raise ValueError(f"its {name!r} has no known unit: export rotated boxes as DOTA, YOLO OBB or CVAT's XML")
