"""The files that the dataset's format does not explain. Each is named, and none may turn a photo into background."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from insulator.datasets.formats.entry import Labels
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import PhotoIndex
from insulator.datasets.formats.text import read_json, read_text, read_xml, start_of

_LABEL_SUFFIXES = (".txt", ".xml", ".json", ".csv", ".geojson")
_OTHER_SUFFIXES = (".yaml", ".yml", ".jsonl", ".ndjson", ".tsv", ".xlsx", ".lst", ".list", ".odgt", ".tfrecord")
_PROSE = ("readme", "license", "licence", "credit", "requirements")
_PARSERS = {".json": read_json, ".xml": read_xml}


class Attempt(NamedTuple):
    """A folder, as one format's reader sees it."""

    name: str
    suffix: str
    folder: Folder
    labels: Labels


def guard_background(folder: Folder, chosen: Attempt, others: list[Attempt]) -> None:
    """LabelImg switches format at one click, and the photos labelled after that must not pass for background."""
    entries = chosen.labels.entries
    labelled = {entry.photo for entry in entries if entry.boxes is not None}
    with_boxes = {entry.photo for entry in entries if entry.boxes}
    homes, names = {photo.parent for photo in labelled}, {photo.stem for photo in labelled}
    # A `data.yaml` chooses its photos, and the originals of labelled photos may lie in a folder of their own.
    photos = [entry.photo for entry in entries] if chosen.name == "YOLO" else folder.photos
    bare = {photo for photo in photos if photo not in with_boxes and (photo.parent in homes or photo.stem not in names)}
    if not bare:
        return
    stopped, explained = set(), set(chosen.folder.used)
    for other in others:
        explained |= other.folder.used - {problem.file for problem in other.folder.remarks.problems}
        for entry in other.labels.entries:
            if entry.boxes and entry.photo in bare:
                file = entry.boxes[0].file
                what = (
                    "has boxes for a photo with an empty label" if entry.photo in labelled else "its photo's only label"
                )
                folder.remarks.problem(file, f"{what}, but the rest of the dataset is read as {chosen.name}")
                stopped.add(entry.photo)
    index, unlabelled = PhotoIndex(folder), bare - labelled - stopped
    for file in (file for file in folder.files(*_LABEL_SUFFIXES) if file not in explained):
        photo = None
        with suppress(ValueError):  # it fits two photos, and is named with the rest
            photo = index.paired_with(file)
        if photo and photo in unlabelled and start_of(file).strip():
            stopped.add(photo)
            with folder.reading(file):
                _PARSERS.get(file.suffix.lower(), read_text)(file)
                raise ValueError(
                    f"may be its photo's only label, but is not {chosen.name} like the rest: convert or remove it"
                )
    for entry in (entry for entry in entries if entry.photo in stopped):
        entry.boxes = []


def name_unread(folder: Folder, chosen: Attempt | None, others: list[Attempt]) -> None:
    """A damaged file is a problem where it may have held the dataset's labels. All else is a note."""
    for photo in (photo for photos in folder.undecodable.values() for photo in photos):
        folder.remarks.note(photo, f"left out, since {photo.suffix.lower()} cannot be decoded: convert it to JPEG")
    named = {problem.file for problem in folder.remarks.problems} | (chosen.folder.used if chosen else set())
    of_others = {file for other in others for file in other.folder.used}
    has_boxes = chosen and any(entry.boxes for entry in chosen.labels.entries)
    suspect = _PARSERS.keys() & {chosen.suffix} if chosen and has_boxes else _PARSERS.keys()
    for file in folder.files(*_LABEL_SUFFIXES, *_OTHER_SUFFIXES):
        if file in named or file.name.lower().startswith(_PROSE):
            continue
        suffix = file.suffix.lower()
        if suffix in suspect and not _parses(folder, file):
            continue
        if chosen and file in of_others:
            folder.remarks.note(file, f"not read, since the dataset is read as {chosen.name}")
        else:
            folder.remarks.note(file, "not read, since it is not a label, class list or split list that applies")


def _parses(folder: Folder, file: Path) -> bool:
    with folder.reading(file):
        if file not in folder.documents:
            _PARSERS[file.suffix.lower()](file)
        return True
    return False
