"""A contact sheet: a sample of each split's photos with their boxes, to see at a glance that labels are read right."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from insulator.core.drawing import class_colour, draw_text, legible, text_width
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo, is_photo
from insulator.datasets.parallel import for_each_photo
from insulator.datasets.read import Splits
from insulator.datasets.record import Record

_WIDTH, _HEIGHT, _CAPTION, _GAP = 384, 272, 22, 6
_COLUMNS = 4
_PER_SPLIT = 8
_PAPER = "#1c1c1c"


def check_sheet_path(path: Path, roots: Sequence[Path]) -> None:
    if not is_photo(path):
        raise InsulatorError(f"{path}: the contact sheet's name must end in .jpg or .png")
    if any(path.resolve().is_relative_to((root.parent if root.is_file() else root).resolve()) for root in roots):
        raise InsulatorError(f"{path} is inside the dataset, where it would be taken for a photo")


def write_sheet(splits: Splits, classes: Sequence[str], path: Path) -> None:
    chosen = [(split, record) for split, records in splits.items() for record in _sample(records, len(classes))]
    tiles = for_each_photo(lambda item: _tile(*item), chosen, "Drawing")
    across, down, top = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP, 40
    sheet = Image.new("RGB", (_COLUMNS * across + _GAP, top + -(-len(tiles) // _COLUMNS) * down), _PAPER)
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (_GAP + index % _COLUMNS * across, top + index // _COLUMNS * down))
    left = float(_GAP)
    for label, name in enumerate(legible(classes)):
        ImageDraw.Draw(sheet).rectangle((left, 12, left + 16, 28), outline=class_colour(label), width=3)
        draw_text(sheet, left + 24, 8, name, "white", 18)
        left += 48 + text_width(name, 18)
    path.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(path, quality=90)


def _sample(records: Sequence[Record], classes: int) -> list[Record]:
    """A photo of each class, so that a rare one is seen, then photos spread over the split."""
    of_class = [next((record for record in records if label in record.labels), None) for label in range(classes)]
    spread = [records[index] for index in np.linspace(0, len(records) - 1, _PER_SPLIT, dtype=int)]
    return list(dict.fromkeys(filter(None, of_class + spread)))[:_PER_SPLIT]


def _tile(split: str, record: Record) -> Image.Image:
    scale = min(_WIDTH / record.width, _HEIGHT / record.height)
    photo = Image.fromarray(Photo(record.path).pixels(scale))
    for box, label in zip(record.boxes * scale, record.labels, strict=True):
        ImageDraw.Draw(photo).rectangle(box.tolist(), outline=class_colour(label), width=2)
    tile = Image.new("RGB", (_WIDTH, _HEIGHT + _CAPTION), _PAPER)
    tile.paste(photo, (0, _CAPTION))
    draw_text(tile, 0, 2, f"{split}: {record.path.name}", "white", 14)
    return tile
