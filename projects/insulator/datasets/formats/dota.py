"""DOTA: a text file for each photo, with rows of `x1 y1 x2 y2 x3 y3 x4 y4 class difficult` in pixels."""

import re
from pathlib import Path

from insulator.datasets.formats.entry import ROTATED, Box, Labels, around, class_name, numbers
from insulator.datasets.formats.folder import Folder
from insulator.datasets.formats.layout import only_label, pair
from insulator.datasets.formats.lists import named_labels
from insulator.datasets.formats.text import read_lines, start_of

_HEADINGS = ("imagesource:", "gsd:", "acquisition dates:")
_ROW = re.compile(rb"(?m)^(\xef\xbb\xbf)?[ \t]*(imagesource:|gsd:|([-\d.][-+\d.eE]*[ \t]+){8}\d*[A-Za-z_\x80-\xff])")
_ONLY_NUMBERS = re.compile(rb"(\xef\xbb\xbf)?\s*[\d.]+([ \t]+[-+\d.eE]+){4,}\s*($|[\r\n#])")


def looks_like_dota(file: Path) -> bool:
    start = start_of(file)
    return bool(_ROW.search(start)) and not _ONLY_NUMBERS.match(start)


def dota_files(folder: Folder) -> list[Path]:
    """An empty or damaged file goes with its neighbours. One with a YOLO row does not."""
    files = folder.files(".txt")
    homes = {file.parent for file in files if looks_like_dota(file)}
    return [file for file in files if file.parent in homes and not _ONLY_NUMBERS.match(start_of(file))]


def read_dota(folder: Folder) -> Labels | None:
    files = dota_files(folder)
    if not files:
        return None
    paired = pair(folder, files, looks_like_dota)
    return named_labels(folder, {photo: _read_file(folder, only_label(folder, paired[photo])) for photo in paired})


def _read_file(folder: Folder, file: Path) -> list[Box]:
    boxes = []
    with folder.reading(file):
        for number, line in read_lines(file):
            if line.lower().startswith(_HEADINGS):
                continue
            with folder.reading(file, number):
                fields = line.split()
                if len(fields) < 9:
                    raise ValueError(f"{len(fields)} columns, where DOTA needs four corners and a class")
                words = fields[8:-1] if len(fields) > 9 and fields[-1] in ("0", "1", "2") else fields[8:]
                if len(words) > 1 and re.fullmatch(r"[-\d.]+", words[-1]):
                    raise ValueError(f"{words[-1]} follows the class, where only a difficulty of 0, 1 or 2 may")
                points = numbers(fields[:8])
                boxes.append(Box(class_name(" ".join(words)), around(points), file, number))
                if len(set(points[::2])) > 2:
                    folder.remarks.note(file, ROTATED, number)
    return boxes
