"""Knowing a photo by its pixels, and a file by its content."""

import hashlib
import os
from pathlib import Path

from PIL.ExifTags import Base
from xxhash import xxh3_128

from insulator.core.jpeg import coded_picture
from insulator.core.photo import Photo, opened

_PIECE, _PIECES = 1 << 20, 8


def identity_of(path: Path) -> str:
    """The same for a photo under any name and with any tags, as long as it stays the same way up, as its boxes do.

    A JPEG is known by its compressed pixels, which tagging leaves alone. That needs no decoding, and so does not change
    with the decoder's version.
    """
    with opened(path) as image:
        if image.format in ("JPEG", "MPO"):
            turn = image.getexif().get(Base.Orientation)
            digest = xxh3_128(f"{image.size} {turn if turn in range(2, 9) else 1}".encode())
            digest.update(coded_picture(path.read_bytes()))
            return digest.hexdigest()
    pixels = Photo(path).pixels()
    digest = xxh3_128(str(pixels.shape).encode())
    digest.update(pixels.tobytes())
    return digest.hexdigest()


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
