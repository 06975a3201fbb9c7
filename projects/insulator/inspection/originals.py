"""Knowing a file by its content, and getting back to the pixels of a shot only if they are still the same."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from xxhash import xxh3_128

from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.inspection.capture import read_capture
from insulator.inspection.records import Shot
from insulator.inspection.video import frames_at

_PIECE, _PIECES = 1 << 20, 8


def digest_of(path: Path, *, is_video: bool) -> str:
    """A video is known by its size and by pieces from all along it, because it may be gigabytes on a slow card."""
    with path.open("rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        if not is_video or size <= _PIECE * _PIECES:
            return hashlib.file_digest(stream, xxh3_128).hexdigest()
        digest = xxh3_128(str(size).encode())
        for piece in range(_PIECES):
            stream.seek((size - _PIECE) * piece // (_PIECES - 1))
            digest.update(stream.read(_PIECE))
        return digest.hexdigest()


def is_original(path: Path, shot: Shot) -> bool:
    """Cameras reuse names and cards reuse paths, so what lies at a shot's path may be another photo by now."""
    try:
        if not path.is_file() or path.stat().st_size != shot.file_size:
            return False
        if shot.digest:
            return digest_of(path, is_video=shot.frame is not None) == shot.digest
        return shot.frame is not None or shot.capture.time in (None, read_capture(path).time)
    except OSError:
        return False


def originals(shots: Iterable[Shot], paths: Mapping[str, str]) -> Iterator[tuple[Shot, Photo]]:
    """Those of `shots` whose files are still at their `paths`."""
    by_file = defaultdict(list)
    for shot in shots:
        by_file[shot.file].append(shot)
    for file, same in by_file.items():
        if not is_original(path := Path(paths[file]), same[0]):
            continue
        with suppress(UnreadablePhotoError, OSError):
            if same[0].frame is None:
                yield same[0], Photo(path)
                continue
            by_frame = {shot.frame or 0: shot for shot in same}
            for index, pixels in frames_at(path, {index: shot.seconds or 0 for index, shot in by_frame.items()}):
                yield by_frame[index], Photo(pixels)
