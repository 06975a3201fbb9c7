"""The report's pictures: a preview of each photo, a crop of each box that the preview shows too coarsely, and each
defect's whole string, lying level.
"""

import math
import os
import re
import shutil
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from insulator.core.files import replacing
from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.core.wording import short_hash
from insulator.inference.boxes import Corners
from insulator.inspection.records import Box, Shot
from insulator.inspection.store.originals import originals
from insulator.review import PICTURES

Region = tuple[int, int, int, int]

_MOST_CROPS = 48  # of the model's boxes in one photo
_PREVIEW_SIDE, _CROP_WIDTH, _STRING_SIDE = 1100, 480, 800
_LEVEL_SIDE = 1200
_WORTH_A_CROP = 1.5  # times the preview's scale
_OURS = re.compile(r"[0-9a-f]{16}[-0-9a-f_]*\.jpg")


def preview_name(shot: Shot) -> str:
    """A picture's name follows from its content, so that a rerun never changes what an earlier page shows."""
    return f"{PICTURES}/{shot.key[0]}/{shot.key}_.jpg"


def crop_name(shot: Shot, region: Region) -> str:
    return f"{PICTURES}/{shot.key[0]}/{shot.key}_{'_'.join(map(str, region))}.jpg"


def level_name(shot: Shot, defect: Box) -> str:
    place = short_hash(defect.origin.label, tuple(map(float, defect.origin.box)))
    return f"{PICTURES}/{shot.key[0]}/{shot.key}_{place}.jpg"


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


def _level(photo: Photo, sharpest: float, defect: Box, string: Corners | None) -> np.ndarray:
    """The string from end to end, turned to lie level, with a pointer above and below the defect."""
    if defect.place:
        ends, radius = np.reshape(defect.place.ends, (2, 2)), defect.place.radius
    else:
        assert string
        ends, radius = _axis(photo, defect.corners, string)
    middle = np.reshape(defect.corners, (2, 2)).mean(0)
    way = ends[1] - ends[0] if ends[1, 0] >= ends[0, 0] else ends[0] - ends[1]
    way = way / length if (length := float(np.linalg.norm(way))) else np.array([1.0, 0.0])
    axes = np.array([way, [-way[1], way[0]]])
    points = np.array([*ends, middle]) @ axes.T
    margin = np.array([3 * radius + 0.06 * length, 2 * radius + 0.04 * length])  # a string sags, and has fittings
    low, high = points.min(0) - margin, points.max(0) + margin
    corners = np.array([[x, y] for x in (low[0], high[0]) for y in (low[1], high[1])]) @ axes
    left, top = corners.min(0).clip(0, np.subtract(photo.size, 1)).astype(int).tolist()
    right, bottom = np.ceil(corners.max(0)).clip((left + 1, top + 1), photo.size).astype(int).tolist()
    scale = min(3, _LEVEL_SIDE / (high - low).max())
    part = photo.crop((left, top, right, bottom), min(scale, sharpest, 1))
    to_level = np.c_[axes * (right - left, bottom - top) / part.shape[1::-1], axes @ (left, top) - low] * scale
    width, height = ((high - low) * scale).round().clip(1).astype(int).tolist()
    level = cv2.warpAffine(part, to_level, (width, height), flags=cv2.INTER_CUBIC, borderValue=(128, 128, 128))
    x, size = (points[2, 0] - low[0]) * scale, max(6, min(height / 7, width / 40))
    for edge, tip in ((0, size), (height, height - size)):
        pointer = np.array([[x - size * 0.7, edge], [x + size * 0.7, edge], [x, tip]]).round().astype(np.int32)
        cv2.fillConvexPoly(level, pointer, (255, 210, 31), cv2.LINE_AA)
        cv2.polylines(level, [pointer], True, (0, 0, 0), 1, cv2.LINE_AA)
    return level


def _axis(photo: Photo, defect: Corners, string: Corners) -> tuple[np.ndarray, float]:
    """Where the model gives no ends, the string lies along the diagonal of its box that shows the most detail."""
    low, high = np.reshape(string, (2, 2))
    radius = max(2, min(*(high - low), max(defect[2] - defect[0], defect[3] - defect[1])) / 2)
    (x1, y1), (x2, y2) = low + radius, high - radius
    diagonals = np.array([[[x1, y1], [x2, y2]], [[x1, y2], [x2, y1]]])
    left, top = low.clip(0, np.subtract(photo.size, 1)).astype(int).tolist()
    right, bottom = high.clip((left + 1, top + 1), photo.size).astype(int).tolist()
    scale = min(photo.decoded_scale, 10 / radius)
    detail = np.abs(cv2.Laplacian(photo.crop((left, top, right, bottom), scale).mean(2), cv2.CV_64F))

    def merit(ends: np.ndarray) -> tuple[bool, float]:
        band = np.zeros(detail.shape, np.uint8)
        start, end = ((ends - low) * scale).round().astype(int).tolist()
        cv2.line(band, start, end, (1,), max(1, round(2 * radius * scale)))
        (dx, dy), (x, y) = ends[1] - ends[0], np.reshape(defect, (2, 2)).mean(0) - ends[0]
        return abs(dx * y - dy * x) <= radius * math.hypot(dx, dy), float((detail * band).sum())

    return max(diagonals, key=merit), radius


def _wanted(shot: Shot, string_class: str) -> dict[str, Callable[[Photo, float], np.ndarray]]:
    """How to make each picture from the photo, at no more than a scale."""

    def cut(photo: Photo, sharpest: float, region: Region, scale: float) -> np.ndarray:
        return photo.crop(region, min(scale, sharpest))

    whole = (0, 0, shot.width, shot.height), min(1, _PREVIEW_SIDE / max(shot.width, shot.height))
    cuts = {preview_name(shot): whole} | {
        crop_name(shot, crop[0]): crop for crop in crops_of(shot, string_class).values()
    }
    wanted: dict[str, Any] = {name: partial(cut, region=region, scale=scale) for name, (region, scale) in cuts.items()}
    for index, box in enumerate(shot.boxes):
        if box.label != string_class and (index < _MOST_CROPS or box.review):
            string = None if box.place else shot.string_of(box, string_class)
            if box.place or string is not None:
                corners = None if string is None else shot.boxes[string].corners
                wanted[level_name(shot, box)] = partial(_level, defect=box, string=corners)
    return wanted


def write_pictures(folder: Path, shot: Shot, photo: Photo, string_class: str, sharpest: float = 1.0) -> None:
    """Write those that are not there yet, at no more than the scale `sharpest`."""
    for name, make in _wanted(shot, string_class).items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f"{path.stem}_{id(photo):x}.jpg")  # two workers may hold copies of one photo
            draft.write_bytes(encode(make(photo, sharpest), 78 if name == preview_name(shot) else 88))
            draft.replace(path)


def stored_pictures(folder: Path) -> set[str]:
    parts = ((part.name, os.listdir(part)) for part in (folder / PICTURES).glob("[0-9a-f]"))  # noqa: PTH208  (faster)
    return {f"{PICTURES}/{part}/{name}" for part, names in parts for name in names if _OURS.fullmatch(name)}


def complete_pictures(folder: Path, shots: Sequence[Shot], string_class: str) -> set[str]:
    """Cut those that are missing, as for a box that a person drew, where the original is at hand. Return all wanted."""
    stored, wanted = stored_pictures(folder), {shot.key: _wanted(shot, string_class).keys() for shot in shots}
    for shot, photo in originals(shot for shot in shots if not wanted[shot.key] <= stored):
        with suppress(UnreadablePhotoError):
            write_pictures(folder, shot, photo, string_class)
    return set().union(*wanted.values())


def sweep_pictures(folder: Path, wanted: Collection[str], precious: Iterable[Shot]) -> None:
    """Every picture of a `precious` shot stays, because its original may be gone."""
    keys = {shot.key for shot in precious}
    for name in stored_pictures(folder).difference(wanted):
        if _key_in(name) not in keys:
            (folder / name).unlink()


def copy_pictures(source: Path, folder: Path, shots: Iterable[Shot]) -> None:
    keys = {shot.key for shot in shots}
    for name in stored_pictures(source) - stored_pictures(folder) if keys else ():
        if _key_in(name) in keys:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with (source / name).open("rb") as original, replacing(folder / name) as copy:
                shutil.copyfileobj(original, copy)


def _key_in(name: str) -> str:
    return name.rpartition("/")[2].partition("_")[0]


def encode(pixels: np.ndarray, quality: int, subsampling: str = "420") -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality, colorsubsampling=subsampling, fastdct=True)
