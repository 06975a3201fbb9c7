"""Finding the photos and videos of a flight, and telling what kind each one is."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Literal, NamedTuple

from insulator.core import photo
from insulator.core.errors import InsulatorError
from insulator.review import PICTURES

JOURNAL, REVIEWED = "inspection.sqlite", "reviewed"  # in a report's folder
THERMAL = "thermal image"

_VIDEOS = {
    *(".mp4", ".mov", ".m4v", ".avi", ".mkv", ".webm", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg", ".wmv", ".flv"),
    *(".3gp", ".mxf", ".h264", ".h265"),
}
_UNSUPPORTED = {*photo.UNDECODABLE, ".insv", ".insp", ".osv", ".360", ".braw", ".r3d", ".ogv", ".vob", ".asf"}
_PREVIEWS = {".thm", ".scr", ".lrf", ".lrv"}  # the small copies that a camera makes for its own screen
_DOCUMENTS = {".txt", ".csv", ".json", ".xml", ".srt", ".ass", ".vtt"}  # not worth opening to see if they are media
_SIGNATURES = {
    "photo": re.compile(rb"\xff\xd8\xff|\x89PNG"),
    "video": re.compile(rb"....ftyp|\x1a\x45\xdf\xa3|RIFF....AVI ", re.S),
    "unsupported": re.compile(rb"II\*\0|MM\0\*"),  # most raw formats are TIFF inside
}
_THERMAL_NAME = re.compile(r"DJI_[\d_]+_T(_.*)?|.*\d{4}_T|IRX_\d+")  # DJI's, renamed ones, and Autel's
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "__MACOSX", "@eaDir", "lost+found"}


class Source(NamedTuple):
    path: Path
    kind: Literal["photo", "video", "unsupported", "aside"]
    cause: str | None = None  # why the last two kinds are not examined

    @property
    def has_thermal_name(self) -> bool:
        return bool(_THERMAL_NAME.fullmatch(self.path.stem))


def find_sources(paths: Sequence[Path]) -> dict[str, Source]:
    """Each file once, by its path below the folder that holds all of `paths`."""
    roots = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100  (links keep their names)
    found: list[Source] = []
    visited: set[Path] = set()
    for given, root in zip(paths, roots, strict=True):
        if not os.path.lexists(root):
            raise InsulatorError(f"{given}: no such file or folder")
        found += _walk(root, visited) if _is_folder(root) else filter(None, [_source(root)])
    if not found:
        raise InsulatorError(f"no photos or videos in {', '.join(map(str, paths))}")
    developed = {each.path.with_suffix(""): each.path.name for each in found if each.kind == "photo"}
    for index, (path, kind, _) in enumerate(found):
        if kind == "unsupported" and (twin := developed.get(path.with_suffix(""))):
            found[index] = Source(path, "aside", f"the same shot as {_name([twin])}")
    folders = [root if _is_folder(root) else root.parent for root in roots]
    levels = zip(*(folder.parts for folder in folders), strict=False)
    depth = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return dict(sorted((_name(each.path.parts[depth:] or each.path.parts[-1:]), each) for each in found))


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  (Path.is_dir raises without permission)


def _name(parts: Sequence[str]) -> str:
    """Valid Unicode even if the file's name is not, and never an absolute path."""
    relative = "/".join(part.strip(":\\/") if part.endswith(os.sep) else part for part in parts)
    return os.fsencode(relative).decode(errors="backslashreplace")


def _source(path: Path) -> Source | None:
    suffix = path.suffix.lower()
    if path.name.startswith(".") or suffix in _DOCUMENTS:
        return None
    if suffix in _PREVIEWS:
        return Source(path, "aside", "the camera's preview of another file")
    kind = "photo" if suffix in photo.SUFFIXES else "video" if suffix in _VIDEOS else None
    kind = kind or ("unsupported" if suffix in _UNSUPPORTED else _kind_by_content(path))
    if kind == "unsupported":
        return Source(
            path, "unsupported", f"{suffix[1:].upper() or 'such'} files are not supported: convert it to JPEG or MP4"
        )
    return Source(path, "photo" if kind == "photo" else "video") if kind else None


def _kind_by_content(path: Path) -> str | None:
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    try:
        with path.open("rb") as stream:
            start = stream.read(12)
    except OSError:
        return None
    return next((kind for kind, signature in _SIGNATURES.items() if signature.match(start)), None)


def _walk(folder: Path, visited: set[Path]) -> Iterator[Source]:
    if folder.resolve() in visited:  # through a link, or named twice
        return
    visited.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError:
        yield Source(folder, "photo")  # it is reported as skipped, with the cause
        return
    left_out = _SYSTEM_FOLDERS | ({PICTURES, REVIEWED} if folder / JOURNAL in paths else set())
    for path in paths:
        if not _is_folder(path):
            yield from filter(None, [_source(path)])
        elif not path.name.startswith(".") and path.name not in left_out:
            yield from _walk(path, visited)
