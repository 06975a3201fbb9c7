"""Decoding a JPEG so that lost pixels are an error, and harmless oddities are not.

libjpeg reports only its first warning. One about the header would hide damage in the pixels, so the header is mended
and the file is decoded again.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import simplejpeg

_END, _SCAN, _BASELINE, _JFIF = b"\xff\xd9", 0xDA, (0xC0, 0xC1), 0xE0
_MARKER = re.compile(rb"\xff([\xc0-\xcf\xda-\xfe])")  # those that a length follows
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(\w\w)")
_MOST_PADDING = 16  # bytes of any value; some cameras round each block of data up
_LOST_PIXELS = ("premature end", "bad huffman code", "bad arithmetic code", "instead of rst", "progression")


class DamagedJpegError(ValueError):
    """Part of the picture is missing or is something else."""


def decode_jpeg(content: bytes, least_size: tuple[int, int], colorspace: str = "RGB") -> np.ndarray:
    """A plain `ValueError` means a kind of JPEG that this decoder does not take."""

    def decode(data: bytes, strict: bool = True) -> np.ndarray:
        return simplejpeg.decode_jpeg(
            data, colorspace, min_width=least_size[0], min_height=least_size[1], strict=strict
        )

    with suppress(ValueError):
        return decode(content)
    content = mended(content)
    try:
        return decode(content)
    except ValueError as error:
        if left_over := _LEFT_OVER.search(str(error)):
            count = int(left_over[1])
            if count <= _MOST_PADDING or (left_over[2] == "d9" and len(set(content[-2 - count : -2])) == 1):
                return decode(content, strict=False)
        if left_over or any(sign in str(error).lower() for sign in _LOST_PIXELS):
            raise DamagedJpegError(f"truncated or damaged ({error})") from error
        raise


def mended(content: bytes) -> bytes:
    """With no padding between the header's segments, with their usual values, and with one end marker."""
    segments, baseline = [content[:2]], False
    for kind, start, end in _header(content):
        segment, baseline = content[start:end], baseline or kind in _BASELINE
        if kind == _JFIF and segment[4:9] == b"JFIF\0":
            segment = segment[:9] + b"\1" + segment[10:]  # the major version
        if kind == _SCAN:
            header = segment[:-3] + b"\0\x3f\0" if baseline else segment  # some phones write zeros for this range
            return b"".join([*segments, header, coded_picture(content), _END])
        segments.append(segment)
    return content


def coded_picture(content: bytes) -> memoryview:
    """The compressed pixels, without the tags before them or the previews after them."""
    start = max((end for *_, end in _header(content)), default=0)
    end = content.find(_END, start)
    return memoryview(content)[start : None if end < 0 else end]


def _header(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Each segment's kind, start and end, up to that of the first scan."""
    end, kind = 2, None
    while kind != _SCAN and (marker := _MARKER.search(content, end)):
        start, kind = marker.start(), marker[1][0]
        end = start + 2 + max(2, int.from_bytes(content[start + 2 : start + 4]))
        yield kind, start, end
