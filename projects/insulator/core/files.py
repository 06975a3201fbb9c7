"""Writing files that an interruption never leaves half done, and that a spreadsheet does not run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content takes the place of `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def make_numbered_dir(name: str, number: int = 1) -> Path:
    """The first of work_dirs/NAME, NAME_2, and so on that is free, from `number` up."""
    Path("work_dirs").mkdir(exist_ok=True)
    while True:
        path = Path("work_dirs", name if number == 1 else f"{name}_{number}")
        try:
            path.mkdir()  # two runs that start together cannot both succeed
        except FileExistsError:
            number += 1
        else:
            return path


def as_text[Cell](cell: Cell) -> Cell | str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
