"""What a model remembers of its training photos: enough to know a copy, resized or flipped, and too little to see.

A fingerprint is the sign of the detail that `copies` compares, at 32×32. Checkpoints and exports store these, so a
change to how they are made needs a new version of both formats.
"""

import base64
from collections.abc import Sequence

import cv2
import numpy as np

from insulator.core.photo import Photo
from insulator.datasets.leaks.copies import fine_detail, thumbnail, turned
from insulator.datasets.parallel import for_each_photo
from insulator.datasets.record import Record

_SIDE = 32
_COPY = 0.5  # the least correlation of two fingerprints
_BLOCK = 256


def fingerprints(records: Sequence[Record], earlier: str = "") -> str:
    """Those of `records` and the `earlier` ones, as text, with 128 bytes for each photo."""
    signs = np.concatenate([_decoded(earlier), _signs(records)])
    return base64.b64encode(np.unique(np.packbits(signs.reshape(-1, _SIDE**2), axis=1), axis=0).tobytes()).decode()


def among(records: Sequence[Record], stored: str) -> list[bool]:
    """For each record, whether it is a copy of a photo whose fingerprint is `stored`."""
    if not stored:
        return [False] * len(records)
    known, signs = _units(_decoded(stored)), _signs(records)
    best: list[float] = []
    for start in range(0, len(signs), _BLOCK):
        scores = [(_units(turned(signs[start : start + _BLOCK], turn)) @ known.T).max(1) for turn in range(8)]
        best += np.max(scores, axis=0).tolist()
    return [score > _COPY for score in best]


def _signs(records: Sequence[Record]) -> np.ndarray:
    def signs(record: Record) -> np.ndarray:
        return cv2.resize(fine_detail(thumbnail(Photo(record.path))), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA) > 0

    return np.array(for_each_photo(signs, records, "Fingerprinting"), bool).reshape(-1, _SIDE, _SIDE)


def _decoded(text: str) -> np.ndarray:
    return np.unpackbits(np.frombuffer(base64.b64decode(text), np.uint8)).reshape(-1, _SIDE, _SIDE).astype(bool)


def _units(signs: np.ndarray) -> np.ndarray:
    """Centred, so that a featureless photo matches nothing."""
    rows = signs.reshape(len(signs), -1).astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1)
