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

_UNFINISHED = ""


class Outputs:
    """The journal holds a digest of each file or folder that was written here."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._digests = journal, journal.recall("outputs")

    def check(self, names: Iterable[str]) -> None:
        for name in names:
            if (path := self._journal.folder / name).exists() and not self._is_ours(name):
                raise InsulatorError(f"{path} was made or edited outside Insulator; move it so that it is not lost")

    def remove_all_but(self, names: Iterable[str]) -> None:
        """Reports of an earlier run would contradict the new ones. Call this once those are written."""
        for name in self._digests.keys() - set(names):
            if Path(name).name == name != ".." and (self._journal.folder / name).exists() and self._is_ours(name):
                _remove(self._journal.folder / name)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Yield the path at which to write a file or to make a folder. It replaces the old one once it is whole."""
        path = self._journal.folder / name
        draft = path.with_name(f".{name}.draft")
        if draft.exists():
            _remove(draft)
        try:
            yield draft
            self._record(name, _UNFINISHED)
            if path.is_dir():
                _remove(path)
            draft.replace(path)
        finally:
            if draft.exists():
                _remove(draft)
        self._record(name, _digest(path))

    def _is_ours(self, name: str) -> bool:
        return self._digests.get(name) in (_UNFINISHED, _digest(self._journal.folder / name))

    def _record(self, name: str, digest: str) -> None:
        self._digests[name] = digest
        self._journal.remember("outputs", self._digests)


@contextmanager
def text_file(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    with replacing(path) as stream:
        text = TextIOWrapper(stream, encoding, errors="backslashreplace", newline="")
        yield text
        text.detach()


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink()


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(path.rglob("[!.]*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                digest.update(ascii(file.relative_to(path).parts).encode())
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
