"""Recognising a folder's format, and settling which photos belong to which split."""

from collections import defaultdict
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.datasets.findings import Findings
from insulator.datasets.formats import data_yaml
from insulator.datasets.formats.coco import read_coco
from insulator.datasets.formats.entry import Entry, Labels
from insulator.datasets.formats.epri import read_epri
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.supervisely import read_supervisely
from insulator.datasets.formats.voc import looks_like_voc, read_voc
from insulator.datasets.formats.yolo import looks_like_yolo, read_yolo

_READERS = {"Supervisely": read_supervisely, "COCO": read_coco, "EPRI": read_epri, "VOC": read_voc, "YOLO": read_yolo}
_BESIDE_EACH_PHOTO = {"YOLO": (".txt", looks_like_yolo), "VOC": (".xml", looks_like_voc)}


def read_labels(given: Path, findings: Findings) -> Labels:
    """`given` is a dataset's folder or its `data.yaml`. Every entry of the result has a split."""
    is_description = given.is_file() and given.suffix.lower() in data_yaml.SUFFIXES
    if not is_description and not given.is_dir():
        raise InsulatorError(f"{given} is neither a folder nor a data.yaml. If it is an archive, unpack it first")
    folder = Folder(given.parent if is_description else given, findings)
    description = data_yaml.find_data_yaml(folder, given if is_description else None)
    if description and any(looks_like_yolo(file) for file in folder.files(".txt") if file.is_file()):
        name, labels = "YOLO", read_yolo(folder, description)
    else:
        name, labels = _try_each(folder, description)
    if name not in _BESIDE_EACH_PHOTO:
        folder.report_broken_json()
    if labels is None:
        found = "photos but no labels for them" if folder.photos else "no photos"
        findings.problem(given, f"holds {found}. Give the folder above both, in one of: {', '.join(_READERS)}")
        return Labels([])
    _check_other_formats(folder, labels, name)
    labels.entries = _settle(labels.entries, findings)
    return labels


def _try_each(folder: Folder, description: data_yaml.DataYaml | None) -> tuple[str, Labels | None]:
    for name, reader in _READERS.items():
        if labels := (read_yolo(folder, description) if reader is read_yolo else reader(folder)):
            return name, labels
    return "", None


def _check_other_formats(folder: Folder, labels: Labels, name: str) -> None:
    """LabelImg switches format at one click, and the photos labelled after that must not pass for background."""
    unlabelled = {entry.photo.stem for entry in labels.entries if entry.boxes is None}
    unlabelled -= {entry.photo.stem for entry in labels.entries if entry.boxes is not None}
    for other, (suffix, looks_like_label) in _BESIDE_EACH_PHOTO.items():
        if other == name:
            continue
        files = folder.files(suffix)
        for file in (file for file in files if file.stem in unlabelled):
            with folder.reading(file):
                if looks_like_label(file):
                    raise ValueError(f"its photo's only label, but the rest of the dataset is read as {name}")
        if any(looks_like_label(file) for file in files if file.is_file()):
            folder.findings.note(folder.root, f"read as {name}; its {suffix} labels are not used")


def _settle(entries: list[Entry], findings: Findings) -> list[Entry]:
    has_splits = any(entry.split for entry in entries)
    labelled_folders = {entry.photo.parent for entry in entries if entry.boxes is not None}
    labelled_names = {(entry.split, entry.photo.stem) for entry in entries if entry.boxes is not None}
    by_split = defaultdict(list)
    for entry in entries:
        if entry.split is None and entry.photo.parent not in labelled_folders:
            findings.note(entry.photo, "left out, since it is in no split and nothing in its folder is labelled")
            continue
        if entry.photo.parent not in labelled_folders and (entry.split, entry.photo.stem) in labelled_names:
            findings.note(entry.photo, "left out, since it seems to be a mask or preview of a labelled photo")
            continue
        if entry.split is None and has_splits:
            findings.note(entry.photo, "put in train, since it is in no split")
        entry.split = entry.split or "train"
        by_split[entry.split].append(entry)
    faulty = {problem.file.stem for problem in findings.problems}
    for split, members in by_split.items():
        if any(entry.boxes for entry in members):
            for entry in (entry for entry in members if entry.boxes is None):
                findings.note(entry.photo, "no label file, so taken as background")
        elif not any(entry.boxes is not None and entry.photo.stem in faulty for entry in members):
            findings.problem(members[0].photo.parent, f"the {split} split has no labels at all")
    return [entry for members in by_split.values() for entry in members]
