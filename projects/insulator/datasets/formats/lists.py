"""The plain lists that come with labels: of class names, and of the photos in a split."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from insulator.datasets.formats.entry import Box, Entry, Labels, class_name
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import SPLITS, PhotoIndex, split_named, split_of, splits_mentioned
from insulator.datasets.formats.text import read_lines

_SUFFIXES = (".txt", ".lst", ".list", ".csv")
_TRAINVAL = "trainval"  # VOC's name for all but the test split


def class_lists(folder: Folder) -> dict[Path, list[str]]:
    """LabelImg's `classes.txt`, CVAT's `obj.names` and Roboflow's `_darknet.labels`, outermost first."""
    files = [file for file in folder.files(".txt") if file.name.lower() == "classes.txt"]
    lists = {}
    for file in sorted(files + folder.files(".names", ".labels"), key=lambda file: len(file.parts)):
        folder.used.add(file)
        with folder.reading(file):
            if names := [class_name(line) for _, line in read_lines(file)]:
                lists[file] = names
    return lists


def named_labels(folder: Folder, boxes: dict[Path, list[Box]]) -> Labels:
    """The dataset, from each labelled photo's boxes in a format that spells out its classes."""
    listed = list(dict.fromkeys(name for names in class_lists(folder).values() for name in names))
    every_box = [box for of_photo in boxes.values() for box in of_photo]
    for box in every_box:
        if listed and box.name not in listed and not box.fault:
            folder.remarks.problem(box.file, f"unknown class {box.name!r}: the class list lacks it", box.line)
    others = sorted({box.name for box in every_box if box.fault or not listed} - set(listed))
    return Labels(listed + others, [Entry(photo, split, boxes.get(photo)) for photo, split in assign_splits(folder)])


def assign_splits(folder: Folder) -> list[tuple[Path, str | None]]:
    """Each photo with its split, by lists such as `ImageSets/Main/val.txt` or else by the names of its folders."""
    listed = listed_splits(folder)
    by_list = [(photo, split) for split in SPLITS for photo in sorted(listed) if split in listed[photo]]
    return [*by_list, *((photo, split_of(photo, folder.root)) for photo in folder.photos if photo not in listed)]


def listed_splits(folder: Folder, wanted: Collection[str] = SPLITS) -> dict[Path, dict[str, Path]]:
    """The splits that lists give each photo, with the list that says so. Lists in different folders must agree."""
    index = PhotoIndex(folder)
    homes: dict[Path, dict[Path, dict[str, Path]]] = defaultdict(lambda: defaultdict(dict))
    trainval: dict[Path, dict[str, Path]] = {}
    for file, split in _split_lists(folder, index, wanted).items():
        for photo in listed_photos(folder, index, file, "train" if split == _TRAINVAL else split):
            if split == _TRAINVAL:
                trainval[photo] = {"train": file}
            else:
                homes[file.parent][photo][split] = file
    listed: dict[Path, dict[str, Path]] = {}
    for photo, splits in (item for home in homes.values() for item in home.items()):
        if not listed.setdefault(photo, splits).keys() & splits.keys():
            ours, theirs = next(iter(splits.values())), next(iter(listed[photo].values()))
            folder.remarks.problem(ours, f"shares photos with {theirs}: keep one set of split lists")
    return trainval | listed


def listed_photos(folder: Folder, index: PhotoIndex, file: Path, split: str) -> list[Path]:
    photos = []
    folder.used.add(file)
    with folder.reading(file):
        for position, (number, line) in enumerate(read_lines(file)):
            with folder.reading(file, number):
                if photo := _photo_in(line, index, file, split):
                    photos.append(photo)
                elif not line.startswith("#") and (position or file.suffix.lower() != ".csv"):  # nor a heading
                    raise ValueError(f"no photo {line!r}{folder.undecodable_hint(line)}")
    return photos


def _photo_in(line: str, index: PhotoIndex, file: Path, split: str | None) -> Path | None:
    """More may follow the photo: VOC adds a 1 or -1, and PaddleDetection the path of the label."""
    first = re.split(r"[,;\t]|\s+(?=-?[01]$|\S+\.(?:xml|json|txt)$)", line, maxsplit=1)[0].strip('"')
    return (
        index.named(first, file, split) if first != line and not index.knows(line) else index.named(line, file, split)
    )


def _split_lists(folder: Folder, index: PhotoIndex, wanted: Collection[str]) -> dict[Path, str]:
    """A name such as `line7_test.txt` counts only where no list of that split has a plain name."""
    files = folder.files(*_SUFFIXES)
    beside_main = {file.parent.parent for file in files if file.parent.name == "Main"}
    plain: dict[Path, str] = {}
    loose: dict[Path, str] = {}
    for file in files:
        is_usual = file.parent == folder.root or file.parent.name in ("Main", "ImageSets")
        if index.knows(file.stem) or (file.parent.parent in beside_main and not is_usual):
            continue  # a photo's label, or a list for another of VOC's tasks, which split the photos otherwise
        name = file.stem if is_usual or splits_mentioned(file.stem) else f"{file.parent.name} {file.stem}"
        mentioned, is_plain = splits_mentioned(name), split_named(name) is not None
        is_one_split = len(mentioned) == 1 or mentioned == {"train", "val"}
        if not is_one_split or not mentioned <= set(wanted) or (name != file.stem and not is_plain):
            continue
        with folder.reading(file):
            if (is_plain and is_usual and file.suffix.lower() == ".txt") or _lists_photos(index, file):
                (plain if is_plain else loose)[file] = mentioned.pop() if len(mentioned) == 1 else _TRAINVAL
    loose = {file: split for file, split in loose.items() if split not in plain.values()}
    for file, split in loose.items():
        folder.remarks.note(file, f"taken as a list of the {split} split")
    return plain | loose


def _lists_photos(index: PhotoIndex, file: Path) -> bool:
    """Tells a list from a training log."""
    lines = read_lines(file)
    with suppress(ValueError):  # a line that fits two photos
        return any(_photo_in(line, index, file, None) for _, line in lines)
    return True
