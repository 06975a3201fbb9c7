"""COCO: a JSON file for each split. Categories go by name, so their ids may differ from file to file."""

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
    from_corner_and_size,
    numbers,
    refuse_angles,
    turned,
)
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import SPLITS
from insulator.datasets.formats.manifest import Manifest
from insulator.inference.boxes import Corners


def read_coco(folder: Folder) -> Labels | None:
    documents = {
        file: document
        for file, document in folder.documents.items()
        if isinstance(document, dict) and "images" in document and {"annotations", "categories"} & document.keys()
    }
    if not documents:
        return None
    manifest = Manifest(folder, documents)
    classes = []
    for file in sorted(documents, key=lambda file: (*SPLITS, None).index(manifest.split_of(file))):
        with folder.reading(file):
            classes += _read_document(folder, manifest, file, documents[file])
    return Labels(list(dict.fromkeys(classes)), manifest.entries())


def _read_document(folder: Folder, manifest: Manifest, file: Path, document: dict[str, Any]) -> list[str]:
    """Add the document's photos and boxes to `manifest`, and return its classes."""
    categories = document["categories"]
    names = {str(category["id"]): class_name(category["name"]) for category in categories}
    if len(names) < len(categories):
        raise ValueError("two categories have the same id")
    photos: dict[str, tuple[list[Box], tuple[float, float] | None]] = {}
    for position, image in enumerate(document["images"]):
        with folder.reading(file, item=f"images[{position}]"):
            if str(image["id"]) in photos:
                raise ValueError(f"id {image['id']} is used twice")
            boxes: list[Box] = []
            photos[str(image["id"])] = boxes, frame_of(image.get("width"), image.get("height"))
            manifest.add(file, image["file_name"], boxes)
    used = set()
    for position, annotation in enumerate(document.get("annotations", ())):
        item = f"annotations[{position}]"
        with folder.reading(file, item=item):
            image_id, category_id = str(annotation["image_id"]), str(annotation["category_id"])
            if image_id not in photos:
                raise ValueError(f"a label with no photo: no image has id {image_id}")
            if category_id not in names:
                raise ValueError(f"unknown class: no category has id {category_id}")
            if annotation.get("iscrowd"):  # CVAT marks every mask so
                folder.remarks.note(file, "a crowd region was read as one box")
            boxes, frame = photos[image_id]
            if angle := _angle(annotation):
                folder.remarks.note(file, ROTATED)
            boxes.append(Box(names[category_id], turned(_corners(annotation), angle), file, item=item, frame=frame))
            used.add(category_id)
    # Roboflow lists the project's name as a category that the real ones belong to.
    headings = {
        category.get("supercategory") for category in categories if category.get("supercategory") != category["name"]
    }
    return [name for key, name in names.items() if key in used or name not in headings]


def _angle(annotation: dict[str, Any]) -> float:
    """CVAT gives a box as it was before it was rotated. An ellipse keeps its angle, but its mask is already turned."""
    attributes = annotation.get("attributes")
    refuse_angles(annotation.items())
    if not isinstance(attributes, dict) or isinstance(annotation.get("segmentation"), dict):
        return 0
    return math.radians(numbers([attributes.get("rotation") or 0])[0])


def _corners(annotation: dict[str, Any]) -> Corners:
    polygons = annotation.get("segmentation")
    if not annotation.get("bbox") and polygons and isinstance(polygons, list):
        return around(numbers(value for polygon in polygons for value in polygon))
    return from_corner_and_size(annotation["bbox"])
