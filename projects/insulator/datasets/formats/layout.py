"""What the names of folders say: which split they belong to, and which label file goes with which photo."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import takewhile
from pathlib import Path, PurePath

from insulator.core.photo import SUFFIXES
from insulator.datasets.formats.folder import Folder

SPLITS = ("train", "val", "test")
_SPLIT_WORDS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "valset"), "val"),
    **dict.fromkeys(("test", "testing", "testset"), "test"),
}
_PHOTO_WORDS = {"images", "image", "imgs", "img", "jpegimages", "photos"}
_LABEL_WORDS = {
    "labels",
    "label",
    "annotations",
    "annotation",
    "ann",
    "xmls",
    "xml",
    "txt",
    "labeltxt",
    "json",
    "jsons",
}
_FILLERS = _PHOTO_WORDS | _LABEL_WORDS | {"instances", "coco", "obj", "data", "dataset", "set", "split", "list"}


@lru_cache(maxsize=4096)
def split_named(name: str) -> str | None:
    """`valid`, `Train`, `val2017` and `instances_test` name a split. `test_flight` does not."""
    words = _words(name)
    return _SPLIT_WORDS.get(words[0]) if len(words) == 1 else None


def splits_mentioned(name: str) -> set[str]:
    words = _words(name.lower().replace("trainval", "train val"))
    return {_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS}


def _words(name: str) -> list[str]:
    return [word.removesuffix("list") for word in re.findall(r"[^\W\d_]+", name.lower()) if word not in _FILLERS]


def split_in(names: Sequence[str]) -> str | None:
    """The innermost of a path's parts that names a split."""
    return next(filter(None, map(split_named, reversed(names))), None)


def split_of(file: Path, root: Path) -> str | None:
    """Folders above the root say nothing: a whole dataset may well lie in one called `test`."""
    return split_in(file.parts[_common(file.parts, root.parts) : -1])


def is_label_folder(name: str) -> bool:
    return name.lower() in _LABEL_WORDS


def as_path(written: str) -> PurePath:
    """A path from a file that may have been made on Windows."""
    return PurePath(written.strip().replace("\\", "/"))


class PhotoIndex:
    """Finds the photo that a label speaks of. Both lookups raise ValueError where several fit equally well."""

    def __init__(self, folder: Folder) -> None:
        self._root = folder.root
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        self._by_place: dict[tuple[str, ...], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
        for photo in folder.photos:
            self._by_stem[_folded(photo.stem)].append(photo)
            self._by_place[_place(photo.parts[:-1])][_folded(photo.stem)].append(photo)
        self._splits = {split_of(photo, self._root) for photo in folder.photos} - {None}

    def knows(self, written: str) -> bool:
        """Whether any photo bears this name."""
        return _folded(_stem(as_path(written).name)) in self._by_stem

    def has_photos_for(self, label: Path) -> bool:
        """Whether the label's folder mirrors a folder of photos, as `labels/train` does `images/train`."""
        return self._mirror(label) is not None

    def paired_with(self, label: Path) -> Path | None:
        """The photo of a label file that bears its name, with or without the photo's extension."""
        mirror = self._mirror(label)
        index = self._by_stem if mirror is None else mirror
        candidates = index.get(_folded(label.stem)) or index.get(_folded(_stem(label.stem)), [])
        return _best(
            self._within(candidates, split_of(label, self._root)),
            lambda photo: (_nearness(photo, label), label.stem in (photo.stem, photo.name)),
        )

    def named(self, written: str, source: Path, split: str | None) -> Path | None:
        """The photo that the file `source` lists as `written`: a name, or a path that may be another machine's."""
        path = as_path(written)
        wanted = [_folded(part) for part in reversed(path.parts)]
        candidates = self._by_stem.get(_folded(_stem(path.name)), [])
        return _best(
            self._within(candidates, split_in(path.parts[-3:-1]) or split),
            lambda photo: (_common(map(_folded, reversed(photo.parts)), wanted), _nearness(photo, source)),
        )

    def _mirror(self, label: Path) -> dict[str, list[Path]] | None:
        folders = label.parts[:-1]
        mirror = self._by_place.get(_place(folders))
        if mirror is None and len(folders) > 1 and is_label_folder(folders[-2]) and not split_named(folders[-1]):
            return self._by_place.get(_place(folders[:-1]))  # a folder for each class, as in CPLID
        return mirror

    def _within(self, photos: list[Path], split: str | None) -> list[Path]:
        """Without the namesakes that lie in another split's folder, if `split` has a folder of its own."""
        if split not in self._splits or not any(split_of(photo, self._root) for photo in photos):
            return photos
        return [photo for photo in photos if split_of(photo, self._root) == split]


def pair(folder: Folder, files: Iterable[Path], is_label: Callable[[Path], bool]) -> dict[Path, list[Path]]:
    """Each labelled photo's label files. `is_label` tells a label with no photo from an unrelated file."""
    index = PhotoIndex(folder)
    paired = defaultdict(list)
    for file in files:
        with folder.reading(file):
            if photo := index.paired_with(file):
                paired[photo].append(file)
                folder.used.add(file)
            elif is_label(file):
                folder.used.add(file)
                raise ValueError(f"a label with no photo{folder.undecodable_hint(file.stem)}")
    for photo, labels in paired.items():
        if len(labels) > 1:
            paired[photo] = [label for label in labels if index.has_photos_for(label)] or labels
            for label in (label for label in labels if label not in paired[photo]):
                folder.remarks.note(label, "not read, since its photo has a label file in the usual place")
    return dict(paired)


def only_label(folder: Folder, files: list[Path]) -> Path:
    """The first of one photo's label files. Any other is a problem."""
    for second in files[1:]:
        folder.remarks.problem(second, f"a second label file for its photo, after {files[0]}")
    return files[0]


def _best(photos: list[Path], rank: Callable[[Path], tuple[object, ...]]) -> Path | None:
    if len(photos) < 2:
        return photos[0] if photos else None
    first, second = sorted(photos, key=rank, reverse=True)[:2]
    if rank(first) == rank(second):
        raise ValueError(f"fits two photos, {first} and {second}")
    return first


def _nearness(photo: Path, file: Path) -> tuple[int, int]:
    """Most folder names in common, then fewest others."""
    ours, theirs = set(_place(photo.parts[:-1])), set(_place(file.parts[:-1]))
    return len(ours & theirs), -len(ours - theirs)


@lru_cache(maxsize=4096)
def _place(folders: tuple[str, ...]) -> tuple[str, ...]:
    """What a folder of photos has in common with the folder of their labels."""
    kept = [_folded(name) for name in folders if name.lower() not in _PHOTO_WORDS | _LABEL_WORDS]
    return tuple(_SPLIT_WORDS.get(name, name) for name in kept)


def _common(first: Iterable[str], second: Iterable[str]) -> int:
    return len(list(takewhile(lambda parts: parts[0] == parts[1], zip(first, second, strict=False))))


def _stem(name: str) -> str:
    path = PurePath(name)
    return path.stem if path.suffix.lower() in SUFFIXES else name


def _folded(name: str) -> str:
    """macOS and Windows take these spellings of a name for one."""
    return unicodedata.normalize("NFC", name).casefold()
