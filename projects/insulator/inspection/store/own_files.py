"""Writing into a report's folder without ever replacing something that a person made or edited."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from pathlib import Path
from typing import TextIO

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.inspection.store.journal import Journal

_SAVED_IN_PLACE = ("xlsx", "csv", "pdf")


class Outputs:
    """The journal holds a digest of each file or folder that was written here."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._digests = journal, journal.recall("outputs")

    def free_name(self, name: str) -> str:
        """Where to write. People save a sheet or a PDF in place: theirs then stays, and ours goes beside it."""
        stem, dot, suffix = name.rpartition(".")
        while (path := self._journal.folder / name).exists() and not self._is_ours(name):
            if name not in self._digests or suffix not in _SAVED_IN_PLACE:
                raise InsulatorError(f"{path} was made or edited outside Insulator; move it so that it is not lost")
            name = (stem := f"{stem}.new") + dot + suffix
        return name

    def remove_all_but(self, names: Iterable[str]) -> None:
        """Reports of an earlier run would contradict the new ones. Call this once those are written."""
        for name in self._digests.keys() - set(names):
            if Path(name).name == name != ".." and (self._journal.folder / name).exists() and self._is_ours(name):
                _remove(self._journal.folder / name)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield the path at which to write a file or to make a folder. It replaces the old one once it is whole."""
        path = self._journal.folder / name
        draft, old = path.with_name(f".{name}.draft"), path.with_name(f".{name}.old")
        _remove(draft, old)
        try:
            yield draft
            # Until the new one is in place, either may be found there after a kill.
            self._record(name, f"{self._digests.get(name, '')} {(digest := _digest(draft))}")
            if path.is_dir():
                path.replace(old)
            draft.replace(path)
        finally:
            _remove(draft, old)
        self._record(name, digest)

    def _is_ours(self, name: str) -> bool:
        return _digest(self._journal.folder / name) in self._digests.get(name, "").split()

    def _record(self, name: str, digest: str) -> None:
        self._digests[name] = digest
        self._journal.remember("outputs", self._digests)


@contextmanager
def text_file(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    with replacing(path) as stream:
        text = TextIOWrapper(stream, encoding, errors="backslashreplace", newline="")
        yield text
        text.detach()


def _remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                digest.update(ascii(file.relative_to(path).parts).encode())
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
