"""Supervisely: `img/NAME.jpg` with `ann/NAME.jpg.json`, and the classes in `meta.json`."""

from pathlib import Path
from typing import Any

from insulator.datasets.formats.entry import Box, Entry, Labels, around, class_name, frame_of, no_box, numbers
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import pair
from insulator.datasets.formats.lists import assign_splits

_SHAPES = ("rectangle", "polygon")


def read_supervisely(folder: Folder) -> Labels | None:
    documents = {file: document for file, document in folder.documents.items() if isinstance(document, dict)}
    files = [file for file, document in documents.items() if {"objects", "size"} <= document.keys()]
    if not files:
        return None
    listed = []
    for file, document in documents.items():
        if file.name == "meta.json":
            folder.used.add(file)
            with folder.reading(file):
                listed += [class_name(described["title"]) for described in document["classes"]]
    boxes = {
        photo: [box for file in of_photo for box in _read_document(folder, file, documents[file], listed)]
        for photo, of_photo in pair(folder, files, lambda _: True).items()
    }
    classes = list(dict.fromkeys(listed)) or sorted({box.name for of_photo in boxes.values() for box in of_photo})
    return Labels(classes, [Entry(photo, split, boxes.get(photo)) for photo, split in assign_splits(folder)])


def _read_document(folder: Folder, file: Path, document: dict[str, Any], listed: list[str]) -> list[Box]:
    boxes = []
    with folder.reading(file):
        frame = frame_of(document["size"].get("width"), document["size"].get("height"))
        for position, thing in enumerate(document["objects"]):
            item = f"objects[{position}]"
            with folder.reading(file, item=item):
                name, shape = class_name(thing["classTitle"]), thing.get("geometryType", "rectangle")
                if listed and name not in listed:
                    raise ValueError(f"unknown class {name!r}: meta.json lacks it")
                if shape not in _SHAPES:
                    boxes.append(no_box(name, shape, file, item=item))
                    continue
                corners = around(numbers(value for point in thing["points"]["exterior"] for value in point))
                boxes.append(Box(name, corners, file, item=item, frame=frame))
    return boxes
