"""YOLO's `data.yaml`: the class names, and where each split's photos are."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import yaml

from insulator.core.errors import InsulatorError
from insulator.datasets.formats.entry import class_name
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import SPLITS, PhotoIndex, as_path, split_in, split_named, split_of
from insulator.datasets.formats.lists import listed_photos, listed_splits
from insulator.datasets.formats.text import read_bytes, read_lines, read_text

SUFFIXES = (".yaml", ".yml")
_USUAL_NAMES = ("data", "dataset")
_NOTHING = ("", "~", "null", "None")


@dataclass(frozen=True)
class DataYaml:
    file: Path
    content: dict[str, Any]

    def classes(self) -> list[str] | None:
        names = self.content.get("names")
        if not names:
            return None
        if isinstance(names, dict):
            if set(names) != {str(number) for number in range(len(names))}:
                raise ValueError("`names` must be numbered 0, 1, 2, ... without a gap")
            names = [names[str(number)] for number in range(len(names))]
        if not isinstance(names, list):
            raise ValueError("`names` must be a list or a mapping")
        if self.content.get("nc", str(len(names))) != str(len(names)):
            raise ValueError(f"`nc` disagrees with the {len(names)} `names`")
        return [class_name(name) for name in names]

    def assign_splits(self, folder: Folder) -> list[tuple[Path, str | None]]:
        """Each photo with its split. Nothing, if the file lists no split."""
        sources = [(split, written, self._locate(as_path(written))) for split, written in self._entries()]
        for _, _, source in sources:
            if source is not None:
                _include(folder, source)
        index = PhotoIndex(folder)
        assigned: dict[tuple[Path, str | None], None] = {}
        for split, written, source in sources:
            if source is None:
                # Roboflow lists all three splits, even those that a project does not have.
                absent = split != "train" and not any(split_of(photo, folder.root) == split for photo in folder.photos)
                report = folder.remarks.note if absent else folder.remarks.problem
                report(self.file, f"the {split} split, {written!r}, does not exist")
            elif source.is_dir():
                inside = [photo for photo in folder.photos if photo.parts[: len(source.parts)] == source.parts]
                assigned.update(dict.fromkeys((photo, split) for photo in inside))
            else:
                assigned.update(dict.fromkeys((photo, split) for photo in listed_photos(folder, index, source, split)))
        if assigned:
            self._add_listed(folder, assigned)
        placed = {photo for photo, _ in assigned}
        for photo in folder.photos:
            if placed and photo not in placed and photo.is_relative_to(folder.root):
                folder.remarks.note(photo, f"left out, since no split of {self.file.name} holds it")
        return list(assigned)

    def _add_listed(self, folder: Folder, assigned: dict[tuple[Path, str | None], None]) -> None:
        """A `test.txt` still holds photos out of training if this file forgets to name it."""
        unstated = set(SPLITS) - {"train", *(split for split, _ in self._entries())}
        held_out = {photo for photo, split in assigned if split != "train"}
        for photo, splits in listed_splits(folder, unstated).items():
            if photo not in held_out:
                assigned.pop((photo, "train"), None)
                for split, file in splits.items():
                    assigned[photo, split] = None
                    folder.remarks.note(photo, f"put in {split} by {file.name}, which {self.file.name} does not name")

    def _entries(self) -> list[tuple[str, str]]:
        return [
            (split, written)
            for key, value in self.content.items()
            if (split := split_named(key))
            for written in (value if isinstance(value, list) else [value])
            if written not in _NOTHING
        ]

    def _locate(self, written: PurePath) -> Path | None:
        """A dataset that was copied uses its own photos, even if its `path` still leads to the original."""
        home = self.file.parent
        base = as_path(self.content.get("path", ""))
        as_stated = Path(os.path.normpath(home / base / written))
        parts = [part for part in written.parts if part not in ("..", written.anchor)]
        tails = [parts[start:] for start in range(len(parts)) if split_in(parts[start:]) == split_in(parts)]
        local = [home.joinpath(*tail) for tail in tails]
        elsewhere = [as_stated, Path(os.path.normpath(Path.cwd() / base / written))] if base.parts else [as_stated]
        candidates = [as_stated] if as_stated.is_relative_to(home) else []
        candidates += [*local[:1], *elsewhere, *local[1:], *(home / base.name / Path(*tail) for tail in tails)]
        # os.path.exists is False, where Path.exists raises, in another user's home.
        return next(filter(os.path.exists, candidates), None)


def find_data_yaml(folder: Folder, given: Path | None) -> DataYaml | None:
    """A broken file may be the description whatever its name, unless a sound one would be preferred to it."""

    def rank(file: Path) -> tuple[int, bool]:
        return len(file.parts), file.stem.lower() not in _USUAL_NAMES

    found: list[DataYaml] = []
    for file in [given] if given else sorted(folder.files(*SUFFIXES), key=rank):
        if found and rank(found[0].file) < rank(file):
            break
        content = None
        with folder.reading(file):
            try:
                content = yaml.load(read_bytes(file), yaml.BaseLoader)  # all text: a class may be called `no` or `1`
            except yaml.YAMLError as error:
                read_text(file)  # a wrong encoding is the cause to give, if it is one
                mark = getattr(error, "problem_mark", None)
                cause = getattr(error, "problem", None) or getattr(error, "reason", "")
                folder.remarks.problem(file, f"not valid YAML: {cause}", mark and mark.line + 1)
        if isinstance(content, dict) and ("names" in content or isinstance(content.get("train"), str | list)):
            found.append(DataYaml(file, content))
    if len(found) > 1:
        raise InsulatorError(f"{folder.root} holds several datasets: give {found[0].file} or {found[1].file}")
    return found[0] if found else None


def _include(folder: Folder, source: Path) -> None:
    """Add the photos that `source` leads to outside the root, and their labels."""
    places = {source}
    if source.is_file():
        places = set()
        with folder.reading(source):
            listed = {source.parent / as_path(line).parent for _, line in read_lines(source)}
            places = set(filter(os.path.isdir, (Path(os.path.normpath(place)) for place in listed)))
    for place in sorted(place for place in places if not place.is_relative_to(folder.root)):
        folder.remarks.note(place, "photos are read from here, outside the dataset's folder")
        folder.include(place)
        before, images, after = f"{place.as_posix()}/".rpartition("/images/")
        if images and (labels := Path(f"{before}/labels/{after}")).is_dir():
            folder.include(labels)
