"""Pascal VOC: one or more XML files for each photo. They go by their own name, as `<filename>` is often stale."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from insulator.datasets.formats.entry import (
    ROTATED,
    Box,
    Labels,
    class_name,
    frame_of,
    numbers,
    refuse_angles,
    turned,
)
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import pair
from insulator.datasets.formats.lists import named_labels
from insulator.datasets.formats.text import line_of, read_xml, start_of
from insulator.inference.boxes import Corners


def read_voc(folder: Folder) -> Labels | None:
    paired = pair(folder, folder.files(".xml"), lambda file: b"bndbox" in start_of(file))
    if not paired:
        return None
    return named_labels(folder, {photo: _read_files(folder, files) for photo, files in paired.items()})


def _read_files(folder: Folder, files: list[Path]) -> list[Box]:
    """CPLID has `labels/insulator` and `labels/defect`. Elsewhere, two files with one class are rival versions."""
    boxes = [box for file in files for box in _read_file(folder, file)]
    first_with: dict[str, Path] = {}
    for box in boxes:
        if box.file.parent.name != box.name and first_with.setdefault(box.name, box.file) != box.file:
            folder.remarks.problem(box.file, f"a second label file for its photo, after {first_with[box.name]}")
    return boxes


def _read_file(folder: Folder, file: Path) -> list[Box]:
    boxes = []
    with folder.reading(file):
        root = read_xml(file)
        if root.tag != "annotation":
            raise ValueError(f"not VOC: it starts with <{root.tag}> instead of <annotation>")
        frame = frame_of(*(root.findtext(f"size/{side}", "").strip() for side in ("width", "height")))
        for element in root.iterfind("object"):
            line = line_of(element)
            with folder.reading(file, line):
                corners, angle = _shape(element)
                boxes.append(Box(class_name(_text(element, "name")), turned(corners, angle), file, line, frame=frame))
                if angle:
                    folder.remarks.note(file, ROTATED, line)
                for part in element.iterfind("part"):
                    folder.remarks.note(file, "a <part> of an object was not read", line_of(part))
        for stray in (child for child in root if child.tag != "object" and child.find(".//bndbox") is not None):
            folder.remarks.problem(file, f"boxes inside <{stray.tag}>, where VOC has <object>", line_of(stray))
    return boxes


def _shape(element: Element) -> tuple[Corners, float]:
    """The box before it was rotated, and the angle: roLabelImg's is in radians, and CVAT's in degrees."""
    if element.find("robndbox") is not None:
        x, y, width, height, angle = numbers(
            _text(element, f"robndbox/{tag}") for tag in ("cx", "cy", "w", "h", "angle")
        )
        return (x - width / 2, y - height / 2, x + width / 2, y + height / 2), angle
    x1, y1, x2, y2 = numbers(_text(element, f"bndbox/{tag}") for tag in ("xmin", "ymin", "xmax", "ymax"))
    refuse_angles((child.tag, (child.text or "").strip()) for child in [*element, *element.iterfind("bndbox/*")])
    (degrees,) = numbers([element.findtext("attributes/attribute[name='rotation']/value") or 0])
    return (x1, y1, x2, y2), math.radians(degrees)


def _text(element: Element, path: str) -> str:
    text = element.findtext(path)
    if text is None:
        raise KeyError(path)
    return text
