"""The plain lists that come with YOLO and VOC labels: of class names, and of the photos in a split."""

from pathlib import Path

from insulator.datasets.formats.entry import class_name
from insulator.datasets.formats.folder import Folder, read_lines
from insulator.datasets.formats.layout import PhotoIndex, split_named, split_of


def class_lists(folder: Folder) -> dict[Path, list[str]]:
    """LabelImg's `classes.txt`, CVAT's `obj.names` and Roboflow's `_darknet.labels`, outermost first."""
    files = [file for file in folder.files(".txt") if file.name.lower() == "classes.txt"]
    lists = {}
    for file in sorted(files + folder.files(".names", ".labels"), key=lambda file: len(file.parts)):
        with folder.reading(file):
            if names := [class_name(line) for _, line in read_lines(file)]:
                lists[file] = names
    return lists


def listed_photos(folder: Folder, index: PhotoIndex, file: Path, split: str) -> list[Path]:
    photos = []
    with folder.reading(file):
        for number, line in read_lines(file):
            with folder.reading(file, number):
                photo = index.named(line, file, split)
                if photo is None:
                    raise ValueError(f"no photo {line!r}")
                photos.append(photo)
    return photos


def assign_splits(folder: Folder) -> list[tuple[Path, str | None]]:
    """Each photo with its split, by lists such as `ImageSets/Main/val.txt` or else by the names of its folders."""
    index = PhotoIndex(folder)
    listed: dict[str, list[Path]] = {}
    for file in folder.files(".txt"):
        split = split_named(file.stem)
        if split and (file.parent == folder.root or file.parent.name == "Main") and not index.paired_with(file):
            listed.setdefault("trainval" if file.stem.lower() == "trainval" else split, []).extend(
                listed_photos(folder, index, file, split)
            )
    held_out = set(listed.get("val", ()))
    listed.setdefault("train", []).extend(photo for photo in listed.pop("trainval", ()) if photo not in held_out)
    by_list: list[tuple[Path, str | None]] = [
        (photo, split) for split, photos in listed.items() for photo in sorted(set(photos))
    ]
    placed = {photo for photo, _ in by_list}
    return by_list + [(photo, split_of(photo, folder.root)) for photo in folder.photos if photo not in placed]
