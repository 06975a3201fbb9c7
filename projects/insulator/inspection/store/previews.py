"""The report's pictures: a preview of each photo, and a crop of each box that the preview shows too coarsely."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import simplejpeg

from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.inference.boxes import Corners
from insulator.inspection.records import Shot
from insulator.inspection.store.originals import originals
from insulator.review import PICTURES

Region = tuple[int, int, int, int]

_MOST_CROPS = 48  # of the model's boxes in one photo
_PREVIEW_SIDE, _CROP_WIDTH, _STRING_SIDE = 1100, 480, 800
_WORTH_A_CROP = 1.5  # times the preview's scale
_OURS = re.compile(r"[0-9a-f]{16}[-0-9a-f_]*\.jpg")


def preview_name(shot: Shot) -> str:
    """A picture's name follows from its content, so that a rerun never changes what an earlier page shows."""
    return f"{PICTURES}/{shot.key[0]}/{shot.key}_.jpg"


def crop_name(shot: Shot, region: Region) -> str:
    return f"{PICTURES}/{shot.key[0]}/{shot.key}_{'_'.join(map(str, region))}.jpg"


def crop_region(shot: Shot, corners: Corners) -> Region:
    """A 4:3 part of the photo that shows a defect with its neighbouring discs."""
    x1, y1, x2, y2 = corners
    width = max(2.5 * (x2 - x1), 2.5 * (y2 - y1) * 4 / 3, max(shot.width, shot.height) / 12, 128)
    return _around(shot, corners, width, width * 3 / 4)


def _string_region(shot: Shot, corners: Corners) -> Region:
    width, height = corners[2] - corners[0], corners[3] - corners[1]
    margin = 0.3 * max(width, height, 8)  # a missing last disc lies beyond the box
    return _around(shot, corners, width + margin, height + margin)


def _around(shot: Shot, corners: Corners, across: float, down: float) -> Region:
    width, height = min(round(across), shot.width), min(round(down), shot.height)
    left = min(max(0, round((corners[0] + corners[2] - width) / 2)), shot.width - width)
    top = min(max(0, round((corners[1] + corners[3] - height) / 2)), shot.height - height)
    return left, top, left + width, top + height


def crops_of(shot: Shot, string_class: str) -> dict[int, tuple[Region, float]]:
    """The region and the scale of each crop, by the index of its box."""
    crops, least = {}, _WORTH_A_CROP * _PREVIEW_SIDE / max(shot.width, shot.height)
    for index, box in enumerate(shot.boxes if least <= 1 else ()):
        is_string = box.label == string_class
        region = (_string_region if is_string else crop_region)(shot, box.corners)
        side = _STRING_SIDE if is_string else _CROP_WIDTH
        scale = min(1, side / max(region[2] - region[0], region[3] - region[1]))
        if scale >= least and (index < _MOST_CROPS or box.review):
            crops[index] = region, scale
    return crops


def _wanted(shot: Shot, string_class: str) -> dict[str, tuple[Region, float]]:
    whole = (0, 0, shot.width, shot.height), min(1, _PREVIEW_SIDE / max(shot.width, shot.height))
    return {preview_name(shot): whole} | {
        crop_name(shot, crop[0]): crop for crop in crops_of(shot, string_class).values()
    }


def write_pictures(folder: Path, shot: Shot, photo: Photo, string_class: str, sharpest: float = 1.0) -> None:
    """Write those that are not there yet, at no more than the scale `sharpest`."""
    for name, (region, scale) in _wanted(shot, string_class).items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{path.stem}_{id(photo):x}.jpg")  # two workers may hold copies of one photo
            draft.write_bytes(
                encode(photo.crop(region, min(scale, sharpest)), 78 if name == preview_name(shot) else 88)
            )
            draft.replace(path)


def stored_pictures(folder: Path) -> set[str]:
    parts = ((part.name, os.listdir(part)) for part in (folder / PICTURES).glob("[0-9a-f]"))  # noqa: PTH208  (faster)
    return {f"{PICTURES}/{part}/{name}" for part, names in parts for name in names if _OURS.fullmatch(name)}


def complete_pictures(folder: Path, shots: Sequence[Shot], paths: Mapping[str, str], string_class: str) -> set[str]:
    """Cut those that are missing, as for a box that a person drew, where the original is at hand. Return all wanted."""
    stored, wanted = stored_pictures(folder), {shot.name: _wanted(shot, string_class).keys() for shot in shots}
    for shot, photo in originals((shot for shot in shots if not wanted[shot.name] <= stored), paths):
        with suppress(UnreadablePhotoError):
            write_pictures(folder, shot, photo, string_class)
    return set().union(*wanted.values())


def sweep_pictures(folder: Path, wanted: Collection[str]) -> None:
    for name in stored_pictures(folder).difference(wanted):
        (folder / name).unlink()


def encode(pixels: np.ndarray, quality: int, subsampling: str = "420") -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, colorsubsampling=subsampling, fastdct=True)
