"""Unpacking an archive that may come from anywhere."""

import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from tqdm import tqdm

from insulator.core.errors import InsulatorError
from insulator.datasets.formats.folder import MAX_FILES
from insulator.datasets.get.download import MAX_BYTES

# RuntimeError is zipfile's word for a password or a compression that it lacks.
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError)


class BadArchiveError(InsulatorError):
    pass


class _Member(NamedTuple):
    name: str
    size: int
    is_plain: bool  # neither a link nor a device
    open: Callable[[], IO[bytes] | None]


def unpack(archive: Path, folder: Path) -> None:
    """Write the files of a zip or tar archive under `folder`, once all of its list has been found safe."""
    try:
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as zipped:
                _extract(_zip_members(zipped), folder)
        elif tarfile.is_tarfile(archive):
            with tarfile.open(archive) as tarred:
                _extract(_tar_members(tarred), folder)
        else:
            raise BadArchiveError("it is not a whole zip or tar archive")
    except (BadArchiveError, *_DAMAGE) as error:
        raise BadArchiveError(f"cannot unpack {archive}: {error}") from error


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        if not info.filename.endswith(("/", "\\")):
            is_plain = not stat.S_ISLNK(info.external_attr >> 16)
            yield _Member(info.filename, info.file_size, is_plain, partial(archive.open, info))


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    for info in archive:
        if not info.isdir():
            yield _Member(info.name, info.size, info.isfile(), partial(archive.extractfile, info))


def _extract(members: Iterator[_Member], folder: Path) -> None:
    targets = []
    total = 0
    for member in members:
        path = PureWindowsPath(member.name)  # the stricter reading: either slash divides, and drives count
        if path.anchor or ".." in path.parts or not member.is_plain:
            raise BadArchiveError(f"{member.name!r} is a link or leads outside the folder")
        targets.append((member, folder.joinpath(*path.parts)))
        total += member.size
        if total > MAX_BYTES or len(targets) > MAX_FILES:
            raise BadArchiveError(f"it holds more than {MAX_BYTES >> 30} GiB or {MAX_FILES:,} files")
    folder.mkdir(parents=True, exist_ok=True)
    if total > shutil.disk_usage(folder).free:
        raise InsulatorError(f"unpacking needs {total / 1e9:.1f} GB, which the disk does not have free")
    for member, target in tqdm(targets, "Unpacking", leave=False, unit="file", delay=1, disable=None):
        target.parent.mkdir(parents=True, exist_ok=True)
        source = member.open()
        assert source is not None
        with source, target.open("wb") as stream:
            shutil.copyfileobj(source, stream)
