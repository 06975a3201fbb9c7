"""EPRI's Insulator Defect Image Dataset (IDID): one JSON list, with a box for each string and for each disc."""

from typing import Any

from insulator.datasets.formats.entry import Box, Labels, from_corner_and_size
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.manifest import Manifest

_CLASSES = ("insulator", "broken", "flashover", "intact")
_CONDITIONS = {
    "Broken": "broken",
    "Flashover damage": "flashover",
    "No issues": "intact",
    "notbroken-notflashed": "intact",
}


def read_epri(folder: Folder) -> Labels | None:
    documents = {
        file: document
        for file, document in folder.documents.items()
        if isinstance(document, list) and any(isinstance(photo, dict) and "Labels" in photo for photo in document)
    }
    if not documents:
        return None
    manifest = Manifest(folder, documents)
    for file, document in documents.items():
        for position, photo in enumerate(document):
            with folder.reading(file, item=f"[{position}]"):
                boxes: list[Box] = []
                manifest.add(file, photo["filename"], boxes)
                for number, thing in enumerate(photo["Labels"]["objects"]):
                    item = f"{photo['filename']}, objects[{number}]"
                    with folder.reading(file, item=item):
                        corners = from_corner_and_size(thing["bbox"])
                        boxes += [Box(name, corners, file, item=item) for name in _names(thing)]
    entries = manifest.entries()
    for entry in entries:
        if entry.boxes is None:
            folder.remarks.note(entry.photo, "left out, since no label file lists it")
    return Labels(list(_CLASSES), [entry for entry in entries if entry.boxes is not None])


def _names(thing: dict[str, Any]) -> list[str]:
    """A disc that is both broken and flashed gets a box of each class."""
    if int(thing.get("string", 0)):
        return ["insulator"]
    conditions = thing["conditions"].values()
    if not conditions or any(condition not in _CONDITIONS for condition in conditions):
        raise ValueError(f"unknown class: a disc's conditions are {list(conditions)}")
    return sorted({_CONDITIONS[condition] for condition in conditions} - {"intact"}) or ["intact"]
