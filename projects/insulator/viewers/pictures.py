"""The photos that a viewer reads, and the pictures that it writes, which never take a photo's place."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.core.photo import UnreadablePhotoError, opened
from insulator.inspection.media import Source, find_sources

type Paths = str | Path | Sequence[str | Path]

_MARK = b"Drawn by Insulator"  # a JPEG comment, by which a later run knows the pictures that it may replace


def find_photos(paths: Paths) -> dict[str, Source]:
    """By the names that `inspect` gives them. Our own pictures are left out of a folder."""
    given = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    named = {path.absolute() for path in given}
    sources = {
        name: Source(each.path, "unsupported", "a video: `insulator inspect` reads those")
        if each.kind == "video"
        else each
        for name, each in find_sources(given).items()
        if each.path in named or not _is_ours(each.path)
    }
    if not sources:
        raise InsulatorError(f"no photos in {', '.join(map(str, given))}, only pictures that Insulator drew")
    return sources


def check_free(*paths: Path) -> None:
    for path in paths:
        if path.suffix.lower() not in (".jpg", ".jpeg"):
            raise InsulatorError(f"{path}: give the name of a .jpg file")
        if os.path.lexists(path) and not _is_ours(path):
            raise InsulatorError(
                f"{path} was not drawn by Insulator, and would be lost: move it, or give another --out"
            )


def save(picture: Image.Image, path: Path) -> Path:
    check_free(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        picture.save(stream, "JPEG", quality=92, subsampling=0, comment=_MARK)
    return path


def _is_ours(path: Path) -> bool:
    if path.suffix.lower() in (".jpg", ".jpeg") and os.path.isfile(path):  # noqa: PTH113  (it never raises)
        with suppress(UnreadablePhotoError), opened(path) as image:
            return image.info.get("comment") == _MARK
    return False
