"""Knowing a file by its content."""

import hashlib
import os
from pathlib import Path

from xxhash import xxh3_128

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
