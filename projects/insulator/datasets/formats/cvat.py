"""CVAT's own XML, "CVAT for images 1.1": one file for a job, a task or a project."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from insulator.datasets.formats.entry import (
    ROTATED,
    Box,
    Labels,
    around,
    class_name,
    frame_of,
    from_corner_and_size,
    no_box,
    numbers,
    turned,
)
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import split_named
from insulator.datasets.formats.manifest import Manifest
from insulator.datasets.formats.text import line_of, read_xml, start_of
from insulator.inference.boxes import Corners

_ROOT = re.compile(rb"<annotations[\s>]")
_OTHER_LABELS = ("tag", "points", "polyline", "skeleton", "cuboid")


def read_cvat(folder: Folder) -> Labels | None:
    files = [file for file in folder.files(".xml") if _ROOT.search(start_of(file))]
    if not files:
        return None
    manifest = Manifest(folder, files)
    classes = []
    for file in files:
        with folder.reading(file):
            classes += _read_file(folder, manifest, file)
    return Labels(list(dict.fromkeys(classes)), manifest.entries())


def _read_file(folder: Folder, manifest: Manifest, file: Path) -> list[str]:
    """Add the file's photos and boxes to `manifest`, and return its classes."""
    root = read_xml(file)
    if (track := root.find("track")) is not None:
        folder.remarks.problem(file, "tracks are not read: export as 'CVAT for images 1.1'", line_of(track))
    for other in (child for child in root if child.tag not in ("version", "meta", "image", "track")):
        folder.remarks.note(file, f"a <{other.tag}> outside any <image> was not read", line_of(other))
    labels = root.iterfind("meta/*/labels/label")
    listed = [class_name(label.findtext("name")) for label in labels if label.findtext("type") not in _OTHER_LABELS]
    used = set()
    for image in root.iterfind("image"):
        with folder.reading(file, line_of(image)):
            subset = (image.get("subset") or root.findtext("meta/*/subset") or "default").strip()
            if subset != "default" and not split_named(subset):
                folder.remarks.note(file, f"the subset {subset!r} is not train, val or test", line_of(image))
            boxes = _read_image(folder, file, image)
            manifest.add(file, image.attrib["name"], boxes, subset)
            used |= {box.name for box in boxes}
    return listed + sorted(used)


def _read_image(folder: Folder, file: Path, image: Element) -> list[Box]:
    frame, boxes = frame_of(image.get("width"), image.get("height")), []
    for shape in image:
        line = line_of(shape)
        with folder.reading(file, line):
            if shape.tag == "tag":
                folder.remarks.note(file, "a tag on the whole photo was not read", line)
                continue
            name, (degrees,) = class_name(shape.attrib["label"]), numbers([shape.get("rotation", 0)])
            corners = _corners(shape, math.radians(degrees))
            boxes.append(
                Box(name, corners, file, line, frame=frame) if corners else no_box(name, shape.tag, file, line)
            )
            if degrees and shape.tag == "box":
                folder.remarks.note(file, ROTATED, line)
    return boxes


def _corners(shape: Element, angle: float) -> Corners | None:
    def values(*keys: str) -> list[float]:
        return numbers(shape.attrib[key] for key in keys)

    match shape.tag:
        case "box":
            x1, y1, x2, y2 = values("xtl", "ytl", "xbr", "ybr")
            return turned((x1, y1, x2, y2), angle)
        case "polygon":
            return around(numbers(re.split("[,;]", shape.attrib["points"].strip("; "))))
        case "mask":
            return from_corner_and_size(values("left", "top", "width", "height"))
        case "ellipse":
            x, y, rx, ry = values("cx", "cy", "rx", "ry")
            cos, sin = math.cos(angle), math.sin(angle)
            across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
            return x - across, y - down, x + across, y + down
    return None
