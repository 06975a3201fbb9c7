"""Recognising a folder's format, and settling which photos belong to which split."""

from collections import defaultdict
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.datasets.formats import data_yaml
from insulator.datasets.formats.coco import read_coco
from insulator.datasets.formats.cvat import read_cvat
from insulator.datasets.formats.dota import read_dota
from insulator.datasets.formats.entry import Entry, Labels
from insulator.datasets.formats.epri import read_epri
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.labelme import read_labelme
from insulator.datasets.formats.leftovers import Attempt, guard_background, name_unread
from insulator.datasets.formats.supervisely import read_supervisely
from insulator.datasets.formats.voc import read_voc
from insulator.datasets.formats.yolo import read_yolo
from insulator.datasets.remarks import Remarks

# In order of preference, each with the suffix of its files.
_READERS = {
    "Supervisely": (read_supervisely, ".json"),
    "COCO": (read_coco, ".json"),
    "CVAT": (read_cvat, ".xml"),
    "EPRI": (read_epri, ".json"),
    "VOC": (read_voc, ".xml"),
    "LabelMe": (read_labelme, ".json"),
    "DOTA": (read_dota, ".txt"),
    "YOLO": (read_yolo, ".txt"),
}
_WITH_OWN_SPLITS = ("COCO", "CVAT", "EPRI")


def read_labels(given: Path, remarks: Remarks) -> Labels:
    """`given` is a dataset's folder or its `data.yaml`. Every entry of the result has a split."""
    is_description = given.is_file() and given.suffix.lower() in data_yaml.SUFFIXES
    if not is_description and not given.is_dir():
        raise InsulatorError(f"{given} is neither a folder nor a data.yaml. If it is an archive, unpack it first")
    folder = Folder(given.parent if is_description else given, remarks)
    description = data_yaml.find_data_yaml(folder, given if is_description else None)
    attempts = []
    for name, (reader, suffix) in _READERS.items():
        apart = folder.apart()
        labels = read_yolo(apart, description) if name == "YOLO" else reader(apart)
        if labels or apart.remarks.problems:
            attempts.append(Attempt(name, suffix, apart, labels or Labels([])))
    chosen = max(attempts, key=lambda attempt: _merit(attempt, description is not None), default=None)
    if chosen is None:
        name_unread(folder, None, [])
        if not any(problem.file.is_relative_to(folder.root) for problem in remarks.problems):
            found = "photos but no labels for them" if folder.photos else "no photos that can be read"
            remarks.problem(given, f"holds {found}. Give the folder above both, in one of: {', '.join(_READERS)}")
        return Labels([])
    remarks.extend(chosen.folder.remarks)
    others = [attempt for attempt in attempts if attempt is not chosen]
    guard_background(folder, chosen, others)
    name_unread(folder, chosen, others)
    chosen.labels.entries = _settle(chosen.labels.entries, remarks)
    return chosen.labels


def _merit(attempt: Attempt, is_described: bool) -> tuple[bool, int, int]:
    """Most photos with boxes. A format that holds the splits counts double, as it may leave some out on purpose."""
    count = len({entry.photo for entry in attempt.labels.entries if entry.boxes})
    is_stated = attempt.name == "YOLO" and is_described and count > 0
    labelled = sum(entry.boxes is not None for entry in attempt.labels.entries)
    return is_stated, count * (2 if attempt.name in _WITH_OWN_SPLITS else 1), 0 if count else labelled


def _settle(entries: list[Entry], remarks: Remarks) -> list[Entry]:
    has_splits = any(entry.split for entry in entries)
    labelled_folders = {entry.photo.parent for entry in entries if entry.boxes is not None}
    labelled_names = {(entry.split, entry.photo.stem) for entry in entries if entry.boxes is not None}
    by_split = defaultdict(list)
    for entry in entries:
        if entry.split is None and entry.photo.parent not in labelled_folders:
            remarks.note(entry.photo, "left out, since it is in no split and nothing in its folder is labelled")
            continue
        if entry.photo.parent not in labelled_folders and (entry.split, entry.photo.stem) in labelled_names:
            remarks.note(entry.photo, "left out, since it seems to be a mask or preview of a labelled photo")
            continue
        if entry.split is None and has_splits:
            remarks.note(entry.photo, "put in train, since it is in no split")
        entry.split = entry.split or "train"
        by_split[entry.split].append(entry)
    faulty = {problem.file.stem for problem in remarks.problems}
    for split, members in by_split.items():
        if any(entry.boxes for entry in members):
            for entry in (entry for entry in members if entry.boxes is None):
                remarks.note(entry.photo, "no label file, so taken as background")
        elif not any(entry.boxes is not None and entry.photo.stem in faulty for entry in members):
            remarks.problem(members[0].photo.parent, f"the {split} split has no labels at all")
    return [entry for members in by_split.values() for entry in members]
