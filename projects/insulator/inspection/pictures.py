"""The report's pictures, cut while a photo's pixels are still in memory."""

import re
from collections.abc import Container
from pathlib import Path

import numpy as np
import simplejpeg

from insulator.core.photo import Photo
from insulator.inspection.records import Box, Coverage, Shot, short_hash

PICTURES = "report_files"
_MOST_CROPS = 24
_PREVIEW_SIDE = 1100
_CROP_WIDTH = 480
_OURS = re.compile(r"([0-9a-f]{16})(-\d+)?\.jpg")


def picture_stem(shot: Shot) -> str:
    """The preview is `<stem>.jpg` in the report's folder, and the crop of `shot.boxes[i]` is `<stem>-<i>.jpg`."""
    key = short_hash(shot.name)
    return f"{PICTURES}/{key[0]}/{key}"


def has_crop(shot: Shot, index: int) -> bool:
    """The page cuts the other boxes out of the preview, which holds every pixel of a small photo."""
    return index < _MOST_CROPS and max(shot.width, shot.height) > _PREVIEW_SIDE


def crop_region(shot: Shot, box: Box) -> tuple[int, int, int, int]:
    """A 4:3 part of the photo that shows the defect with its neighbouring discs."""
    x1, y1, x2, y2 = box.corners
    wanted = max(2.5 * (x2 - x1), 2.5 * (y2 - y1) * 4 / 3, max(shot.width, shot.height) / 12, 128)
    width, height = min(round(wanted), shot.width), min(round(wanted * 3 / 4), shot.height)
    left = min(max(0, round((x1 + x2 - width) / 2)), shot.width - width)
    top = min(max(0, round((y1 + y2 - height) / 2)), shot.height - height)
    return left, top, left + width, top + height


def write_pictures(folder: Path, shot: Shot, photo: Photo, string_class: str) -> None:
    """Photos with a defect get pictures, and so do those that were not inspected, for the engineer to see why."""
    defects = [(index, box) for index, box in enumerate(shot.boxes) if box.label != string_class]
    if not defects and (Coverage.of(shot, string_class).clears or shot.frame is not None):
        return
    stem, sharpest = folder / picture_stem(shot), photo.decoded_scale
    stem.parent.mkdir(parents=True, exist_ok=True)
    side = _PREVIEW_SIDE if defects else _CROP_WIDTH
    _save(Path(f"{stem}.jpg"), photo.pixels(min(sharpest, side / max(photo.width, photo.height))), 82)
    for index, box in defects:
        if has_crop(shot, index):
            region = crop_region(shot, box)
            pixels = photo.crop(region, min(sharpest, _CROP_WIDTH / (region[2] - region[0])))
            _save(Path(f"{stem}-{index}.jpg"), pixels, 90)


def sweep_pictures(folder: Path, stems: Container[str]) -> None:
    """Delete the pictures that the report does not show, such as those of an earlier flight."""
    for path in (folder / PICTURES).glob("?/*.jpg"):
        if (match := _OURS.fullmatch(path.name)) and f"{PICTURES}/{path.parent.name}/{match[1]}" not in stems:
            path.unlink()


def _save(path: Path, pixels: np.ndarray, quality: int) -> None:
    path.write_bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, colorsubsampling="420"))
