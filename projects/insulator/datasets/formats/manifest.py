"""Collecting the photos of formats in which one file lists many."""

from collections.abc import Iterable
from pathlib import Path

from insulator.datasets.formats.entry import Box, Entry
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import PhotoIndex, split_in, split_named, split_of
from insulator.datasets.formats.lists import listed_splits


class Manifest:
    def __init__(self, folder: Folder, files: Iterable[Path]) -> None:
        folder.used.update(files)
        self._folder = folder
        self._index = PhotoIndex(folder)
        self._listed: dict[Path, dict[str | None, tuple[Path, list[Box]]]] = {}

    def split_of(self, file: Path) -> str | None:
        """By the label file's name, as in `instances_val2017.json` or `line7_val.json`, or else by its folder."""
        return split_of(file, self._folder.root) or split_in([*file.stem.replace("-", "_").split("_"), file.stem])

    def add(self, file: Path, written: str, boxes: list[Box], subset: str = "") -> None:
        """Record that `file` gives `boxes`, which may still grow, to the photo that it calls `written`."""
        split = split_named(subset) or self.split_of(file)
        photo = self._index.named(f"{subset}/{written}" if subset else written, file, split)
        if photo is None:
            hint = self._folder.undecodable_hint(written)
            raise ValueError(f"a label with no photo: {written!r} was not found{hint}")
        by_split = self._listed.setdefault(photo, {})
        if split in by_split:
            raise ValueError(f"{written!r} is already listed in {by_split[split][0].name}")
        by_split[split] = file, boxes

    def entries(self) -> list[Entry]:
        """These formats list their background photos too, so a photo that no file lists is left out."""
        entries, by_lists = [], listed_splits(self._folder)
        labelled_splits = {
            split or split_of(photo, self._folder.root) for photo, splits in self._listed.items() for split in splits
        }
        for photo in self._folder.photos:
            by_folder = split_of(photo, self._folder.root)
            by_split = self._listed.get(photo, {})
            if len(by_split) > 1 and None in by_split:
                self._folder.remarks.note(by_split.pop(None)[0], "a photo was read from its split's file instead")
            by_list = by_lists.get(photo, {})
            for split, (file, boxes) in by_split.items():
                if split and by_list and not by_list.keys() & by_split.keys():
                    cause = f"lists photos that {file.name} puts in {split}: correct or remove the list"
                    self._folder.remarks.problem(next(iter(by_list.values())), cause)
                if split or not by_list:
                    entries.append(Entry(photo, split or by_folder, boxes))
                else:
                    entries += [Entry(photo, name, boxes) for name in by_list]
            if by_split:
                continue
            if by_folder is None or by_folder in labelled_splits:
                self._folder.remarks.note(photo, "left out, since no label file lists it")
            else:
                entries.append(Entry(photo, by_folder))  # a whole split lacks its file, which is reported later
        return entries
