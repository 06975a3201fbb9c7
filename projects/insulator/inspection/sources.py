"""Finding the photos and videos of a flight."""

import os
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from insulator.core import photo
from insulator.core.errors import InsulatorError
from insulator.inspection.journal import JOURNAL
from insulator.inspection.pictures import PICTURES

VIDEO_SUFFIXES = frozenset({".mp4", ".mov", ".m4v", ".avi", ".mkv", ".mts", ".webm"})
REVIEWED = "reviewed"
# Photos that we cannot decode. They are reported as skipped unless the camera also wrote a JPEG of the same name.
UNSUPPORTED_SUFFIXES = frozenset({".dng", ".heic", ".heif", ".arw", ".cr2", ".cr3", ".nef", ".iiq", ".rw2", ".raf"})
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "__MACOSX", "@eaDir", "lost+found"}


def find_sources(paths: Sequence[Path]) -> dict[str, Path]:
    """Each file once, by its path below the folder that holds all of `paths`."""
    roots = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (links keep their names)
    found: list[Path] = []
    visited: set[Path] = set()
    for given, root in zip(paths, roots, strict=True):
        if not root.exists():
            raise InsulatorError(f"{given}: no such file or folder")
        if root.is_dir():
            found += _walk(root, visited)
        elif _is_media(root):
            found.append(root)
    if not found:
        raise InsulatorError(f"no photos or videos in {', '.join(map(str, paths))}")
    folders = [root if root.is_dir() else root.parent for root in roots]
    levels = zip(*(folder.parts for folder in folders), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return dict(sorted((_name(path.parts[depth:] or path.parts[-1:]), path) for path in found))


def _name(parts: Sequence[str]) -> str:
    """Valid Unicode even if the file's name is not, and never an absolute path."""
    relative = "/".join(part.strip(":\\/") if part.endswith(os.sep) else part for part in parts)
    return os.fsencode(relative).decode(errors="backslashreplace")


def _is_media(path: Path) -> bool:
    others = VIDEO_SUFFIXES | UNSUPPORTED_SUFFIXES
    return photo.is_photo(path) or (path.suffix.lower() in others and not path.name.startswith("."))


def _walk(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if folder.resolve() in visited:  # through a link, or named twice
        return
    visited.add(folder.resolve())
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield folder  # it is reported as skipped, with the cause
        return
    is_report = any(entry.name == JOURNAL for entry in entries)
    left_out = _SYSTEM_FOLDERS | ({PICTURES, REVIEWED} if is_report else set())
    files = [path for entry in entries if not entry.is_dir() and _is_media(path := folder / entry.name)]
    developed = {path.stem for path in files if photo.is_photo(path)}
    yield from (path for path in files if path.suffix.lower() not in UNSUPPORTED_SUFFIXES or path.stem not in developed)
    for entry in entries:
        if entry.is_dir() and not entry.name.startswith(".") and entry.name not in left_out:
            yield from _walk(folder / entry.name, visited)
