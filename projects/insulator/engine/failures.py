"""What stops a run, and what to do about it."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from insulator.core.errors import InsulatorError, one_line

# Outside torch's CUDA allocator, only the text tells: torch on Unix and on Windows, CUDA itself, and OpenCV.
_NO_MEMORY = ("can't allocate memory", "not enough memory", "out of memory", "Insufficient memory")


class DivergedError(InsulatorError):
    """The loss or the weights are no longer finite."""


@contextmanager
def building(part: str) -> Iterator[None]:
    """MMEngine reports a mistake in a part's config with one of several exceptions."""
    try:
        yield
    except (KeyError, TypeError, ValueError, AssertionError) as error:
        raise InsulatorError(f"{part} cannot be built: {one_line(error)}") from error


@contextmanager
def advising(work_dir: Path) -> Iterator[None]:
    """Turn a full disk, a lack of memory and divergence into one line of advice."""
    try:
        yield
    except Exception as error:
        last = work_dir / "last.pth"
        code = error.errno if isinstance(error, OSError) else None
        # A new run, because --resume refuses another recipe.
        kept = f"; the last good checkpoint is {last}, and --load-from starts a new run from it"
        if code in (errno.ENOSPC, errno.EDQUOT):
            advice = f"the disk that holds {work_dir} is full: free some, then add --resume"
            kept = f"; the last good checkpoint is {last}"
        elif isinstance(error, DivergedError):
            advice = f"{error}: lower optimizer.lr, or set schedule.clip_norm=10 or precision=fp32"
        elif code == errno.ENOMEM or _lacks_memory(error):
            advice = "out of memory: lower --batch-size or --size or, if it is not the GPU's, cache_gb"
        else:
            raise
        raise InsulatorError(advice + (kept if last.exists() else "")) from error


def _lacks_memory(error: Exception) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in _NO_MEMORY)
