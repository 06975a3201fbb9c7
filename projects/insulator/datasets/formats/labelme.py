"""LabelMe and X-AnyLabeling: a JSON file for each photo. It goes by its own name, as `imagePath` is often stale."""

import math
from pathlib import Path
from typing import Any

from insulator.datasets.formats.entry import (
    ROTATED,
    Box,
    Labels,
    around,
    class_name,
    frame_of,
    no_box,
    numbers,
)
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import only_label, pair
from insulator.datasets.formats.lists import named_labels
from insulator.inference.boxes import Corners

_ROTATED = ("rotation", "oriented_rectangle")  # their points are the corners as drawn, so no angle is needed
_OUTLINES = ("rectangle", "polygon", "quadrilateral", "mask", *_ROTATED)  # a mask's points are its box


def read_labelme(folder: Folder) -> Labels | None:
    files = [file for file, document in folder.documents.items() if isinstance(document, dict) and "shapes" in document]
    if not files:
        return None
    paired = pair(folder, files, lambda _: True)
    return named_labels(folder, {photo: _read_file(folder, only_label(folder, paired[photo])) for photo in paired})


def _read_file(folder: Folder, file: Path) -> list[Box]:
    document, boxes = folder.documents[file], []
    with folder.reading(file):
        frame = frame_of(document.get("imageWidth"), document.get("imageHeight"))
        if any((document.get("flags") or {}).values()):
            folder.remarks.note(file, "a flag on the whole photo was not read")
        for position, shape in enumerate(document["shapes"]):
            item = f"shapes[{position}]"
            with folder.reading(file, item=item):
                name, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
                if kind != "circle" and kind not in _OUTLINES:
                    boxes.append(no_box(name, kind, file, item=item))
                    continue
                boxes.append(Box(name, _corners(kind, shape["points"]), file, item=item, frame=frame))
                if kind in _ROTATED:
                    folder.remarks.note(file, ROTATED)
    return boxes


def _corners(kind: str, points: list[Any]) -> Corners:
    if any(not isinstance(point, list) or len(point) != 2 for point in points):
        raise ValueError("a point needs two numbers")
    values = numbers(value for point in points for value in point)
    if kind in _ROTATED and len(points) != 4:
        raise ValueError(f"a rotated box needs 4 points, not {len(points)}")
    if kind != "circle":
        return around(values)
    if len(points) != 2:
        raise ValueError("a circle needs two points: its centre, and one on its rim")
    (x, y), radius = values[:2], math.dist(values[:2], values[2:])
    return x - radius, y - radius, x + radius, y + radius
