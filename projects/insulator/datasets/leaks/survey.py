"""Decoding every photo of a dataset once, to learn its size, whether it is readable, and which photos it copies."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.datasets.leaks import cache
from insulator.datasets.leaks.copies import SIDE, group_copies, thumbnail
from insulator.datasets.parallel import for_each_photo
from insulator.datasets.remarks import Remarks

_VERSION = 1  # part of the cache's key, so no version reads another's results


class Surveyed(NamedTuple):
    width: int
    height: int
    group: int  # the same for all copies of a photo


def survey(photos: Iterable[Path], remarks: Remarks) -> dict[Path, Surveyed]:
    """Unreadable photos become problems and are left out. Photos unchanged since an earlier run are not opened."""
    paths = sorted(set(photos), key=str)
    key = repr((_VERSION, sorted({str(path.parent) for path in paths})))
    stored = cache.recall(key)
    rows = {stamp: row for row, stamp in enumerate(stored["stamps"].tolist())} if stored else {}
    stamps = {path: _stamp(path) for path in paths}
    seen = {
        path: (stored["sizes"][rows[stamp]], stored["thumbnails"][rows[stamp]])
        for path, stamp in stamps.items()
        if stamp in rows
    }

    def look(path: Path) -> None:
        try:
            photo = Photo(path)
            seen[path] = np.array([photo.width, photo.height]), thumbnail(photo)
        except UnreadablePhotoError as error:
            remarks.problem(path, f"unreadable photo: {error.cause}")

    for_each_photo(look, [path for path in paths if path not in seen], "Reading photos")
    paths = [path for path in paths if path in seen]
    if not paths:
        return {}
    current = [stamps[path] for path in paths]
    sizes = np.array([seen[path][0] for path in paths])
    if current == list(rows):
        groups = stored["groups"]
    else:
        thumbnails = np.array([seen[path][1] for path in paths]).reshape(-1, SIDE, SIDE)
        groups = group_copies(thumbnails)
        cache.remember(key, stamps=current, sizes=sizes, thumbnails=thumbnails, groups=groups)
    return {path: Surveyed(*row) for path, row in zip(paths, np.c_[sizes, groups].tolist(), strict=True)}


def _stamp(path: Path) -> str:
    """Changes whenever the file does, even if a copying tool restores its modification time."""
    try:
        status = path.stat()
    except OSError:
        return ""  # opening the photo will give the cause
    return cache.digest(f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
