"""Arrays kept between runs in the user's cache folder. Losing them costs only time."""

import hashlib
import os
import time
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

_KEPT_FOR = 30 * 24 * 3600  # seconds since last use
_MOST_FILES = 100


def digest(text: str) -> str:
    return hashlib.blake2b(os.fsencode(text), digest_size=12).hexdigest()


def recall(key: str) -> dict[str, np.ndarray]:
    """What `remember` stored under `key`, or nothing."""
    path = _path(key)
    try:
        with path.open("rb") as stream, np.load(stream) as stored:
            arrays = dict(stored)
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        return {}
    with suppress(OSError):
        os.utime(path)
    return arrays


def remember(key: str, **arrays: Any) -> None:
    """Several processes may do this at once: each writes a file of its own, then moves it into place."""
    path = _path(key)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)  # it holds thumbnails of the user's photos
        partial = path.with_name(f"{uuid.uuid4().hex}.npz")
        np.savez(partial, **arrays)
        partial.replace(path)
        newest_first = sorted(((file.stat().st_mtime, file) for file in path.parent.glob("*.npz")), reverse=True)
        for rank, (used, file) in enumerate(newest_first):
            if rank >= _MOST_FILES or used < time.time() - _KEPT_FOR:
                file.unlink()


def _path(key: str) -> Path:
    return user_cache_path("insulator") / "photos" / f"{digest(key)}.npz"
