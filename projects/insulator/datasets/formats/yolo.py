"""YOLO: a text file for each photo, with rows of `class x y width height` in fractions of the photo."""

import re
from pathlib import Path

from insulator.datasets.formats.data_yaml import DataYaml
from insulator.datasets.formats.dota import dota_files
from insulator.datasets.formats.entry import Box, Entry, Labels, around, numbers
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import is_label_folder, only_label, pair, split_of
from insulator.datasets.formats.lists import assign_splits, class_lists
from insulator.datasets.formats.text import read_lines, start_of
from insulator.inference.boxes import Corners

MAX_UNNAMED_CLASSES = 1000
_ROW = re.compile(rb"(\xef\xbb\xbf)?\s*(\d[\d.]*)([ \t,;]+[-\d.][-+\d.eE]*){4}")


def read_yolo(folder: Folder, description: DataYaml | None = None) -> Labels | None:
    described, assigned = None, []
    if description:
        folder.used.add(description.file)
        with folder.reading(description.file):
            described = description.classes()
        with folder.reading(description.file):
            assigned = description.assign_splits(folder)
    dota = set(dota_files(folder))
    paired = pair(folder, (file for file in folder.files(".txt") if file not in dota), _is_label)
    if not paired and not description:
        return None
    lists = class_lists(folder)
    if description and described:
        for file, names in lists.items():
            if any(name in described and name != other for name, other in zip(names, described, strict=False)):
                folder.remarks.problem(file, f"the classes are in another order than in {description.file.name}")
        lists = {description.file: described}
    has_keypoints = description is not None and "kpt_shape" in description.content
    labels = Labels(list(dict.fromkeys(name for names in lists.values() for name in names)), in_fractions=True)
    for photo, split in assigned or assign_splits(folder):
        entry = Entry(photo, split)
        if files := paired.get(photo):
            file = only_label(folder, files)
            entry.boxes = _read_file(folder, file, _names_for(file, lists, folder.root), has_keypoints)
        labels.entries.append(entry)
    if not lists:
        highest = max((int(box.name) for entry in labels.entries for box in entry.boxes or ()), default=-1)
        labels.classes = [str(number) for number in range(highest + 1)]
    return labels


def _is_label(file: Path) -> bool:
    """Tells a label from a README or a list."""
    is_in_place = any(map(is_label_folder, file.parts[-3:-1]))
    return bool(_ROW.match(start_of(file))) or (is_in_place and not file.stat().st_size)


def _names_for(file: Path, lists: dict[Path, list[str]], root: Path) -> list[str] | None:
    """LabelImg leaves a `classes.txt` in each folder that it saves to, each in an order of its own."""
    if len(lists) < 2:
        return next(iter(lists.values()), None)
    above = [source for source in lists if file.is_relative_to(source.parent)]
    alike = [source for source in lists if split_of(source, root) == split_of(file, root)]
    return lists[(above[::-1] or alike or list(lists))[0]]


def _read_file(folder: Folder, file: Path, names: list[str] | None, has_keypoints: bool) -> list[Box]:
    boxes = []
    with folder.reading(file):
        for number, line in read_lines(file):
            with folder.reading(file, number):
                if fields := line.partition("#")[0].split():
                    label, *values = numbers(fields)
                    corners = _corners(values[:4] if has_keypoints else values)
                    boxes.append(Box(_name(label, names), corners, file, number))
                    if len(values) == 5 and not has_keypoints:
                        folder.remarks.note(
                            file, "a sixth column was ignored, as a confidence and not an angle", number
                        )
    return boxes


def _name(label: float, names: list[str] | None) -> str:
    count = MAX_UNNAMED_CLASSES if names is None else len(names)
    if not label.is_integer() or not 0 <= label < count:
        raise ValueError(f"unknown class {label:g}: classes go from 0 to {count - 1}")
    return str(int(label)) if names is None else names[int(label)]


def _corners(values: list[float]) -> Corners:
    """Of a box or a polygon, either of which a confidence may follow."""
    if len(values) < 4:
        raise ValueError(f"{len(values) + 1} columns, where `class x y width height` needs 5")
    coordinates = values[: len(values) // 2 * 2]
    if max(coordinates) > 2:
        raise ValueError("pixel coordinates, where YOLO needs fractions of the photo, from 0 to 1")
    if len(values) % 2 and not 0 <= values[-1] <= 1:
        raise ValueError(
            f"the last column, {values[-1]:g}, is not a confidence from 0 to 1; a rotated box needs its four corners"
        )
    if len(coordinates) > 4:
        return around(coordinates)
    x, y, width, height = coordinates
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2
