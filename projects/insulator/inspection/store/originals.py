"""Getting back to the pixels of a shot, only if they are still the same."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.inspection.media import digest_of, frames_at, identity_of, read_capture
from insulator.inspection.records import Shot


def path_of(shot: Shot) -> Path:
    return Path(os.fsdecode(shot.path))


def is_original(path: Path, shot: Shot) -> bool:
    """Cameras reuse names and cards reuse paths, so what lies at a shot's path may be another photo by now."""
    try:
        if not path.is_file():
            return False
        if shot.frame is None and shot.aliases:  # a photo of an earlier format has none
            return identity_of(path) == shot.digest
        if path.stat().st_size != shot.file_size:
            return False
        if shot.digest:
            return digest_of(path, is_video=shot.frame is not None) == shot.digest
        return shot.frame is not None or shot.capture.time in (None, read_capture(path).time)
    except OSError, UnreadablePhotoError:
        return False


def originals(shots: Iterable[Shot]) -> Iterator[tuple[Shot, Photo]]:
    """Those of `shots` whose files are still in their places."""
    by_file = defaultdict(list)
    for shot in shots:
        by_file[path_of(shot), shot.digest].append(shot)
    for (path, _), same in by_file.items():
        if not is_original(path, same[0]):
            continue
        with suppress(UnreadablePhotoError, OSError):
            if same[0].frame is None:
                yield same[0], Photo(path)
                continue
            by_frame = {shot.frame or 0: shot for shot in same}
            for index, pixels in frames_at(path, {index: shot.seconds or 0 for index, shot in by_frame.items()}):
                yield by_frame[index], Photo(pixels)
