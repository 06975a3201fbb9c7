"""A dataset's folder: listing its files, and reading them so that a bad one becomes a problem in the list."""

import copy
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any
from xml.parsers.expat import ExpatError

from insulator.core.errors import InsulatorError
from insulator.core.photo import UNDECODABLE, is_photo
from insulator.datasets.formats.text import read_json
from insulator.datasets.remarks import Remarks

MAX_FILES = 1_000_000
_NOT_DATA = {"__MACOSX", "work_dirs"}
_YOLO_RUNS = {"detect", "segment", "obb", "train", "val"}  # plots and predictions, left in `runs` by other trainers


class Folder:
    def __init__(self, root: Path, remarks: Remarks) -> None:
        self.root, self.remarks = root, remarks
        self.photos: list[Path] = []
        self.used: set[Path] = set()  # the files that a reader took as its own
        self._others: dict[str, list[Path]] = defaultdict(list)
        self._visited: set[str] = set()
        self._count = 0
        self.include(root)

    def include(self, top: Path) -> None:
        """Add the files under `top`, which may lie outside the root, in an order that no file system changes."""
        for parent, folders, names in os.walk(top, followlinks=True, onerror=self._unlisted):
            here = Path(parent)
            is_output = here.name == "runs" and set(folders) <= _YOLO_RUNS
            if parent in self._visited or (here != top and (is_output or (here.is_symlink() and _loops(here)))):
                folders.clear()
                continue
            self._visited.add(parent)
            folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_DATA)
            self._count += len(names) + len(folders)
            if self._count > MAX_FILES:
                raise InsulatorError(f"{self.root} holds more than {MAX_FILES:,} files: is it the dataset's folder?")
            for path in (here / name for name in sorted(names) if not name.startswith(".")):
                (self.photos if is_photo(path) else self._others[path.suffix.lower()]).append(path)

    def files(self, *suffixes: str) -> list[Path]:
        return [path for suffix in suffixes for path in self._others[suffix]]

    def apart(self) -> Folder:
        """The same files with remarks of their own, so that a format can be tried and then given up."""
        _ = self.documents  # parsed once, for all
        other = copy.copy(self)
        other.remarks, other.used = Remarks(), set()
        return other

    @cached_property
    def undecodable(self) -> dict[str, list[Path]]:
        """Photos of formats that cannot be decoded, by their names without the extension."""
        by_stem = defaultdict(list)
        for file in self.files(*UNDECODABLE):
            by_stem[file.stem.casefold()].append(file)
        return dict(by_stem)

    def undecodable_hint(self, written: str) -> str:
        """An ending for the message that the photo `written` is missing, if it is there in such a format."""
        path = PureWindowsPath(written.casefold())
        files = self.undecodable.get(path.stem) or self.undecodable.get(path.name)
        return f"; {files[0].name} cannot be decoded, so convert it to JPEG" if files else ""

    @contextmanager
    def reading(self, file: Path, line: int | None = None, item: str = "") -> Iterator[None]:
        """Turn what goes wrong inside into a problem of `file`, and carry on."""
        try:
            yield
            return
        except UnicodeError:
            cause = "not UTF-8 text: save it as UTF-8"
        except json.JSONDecodeError as error:
            cause, line = f"not valid JSON: {error.msg}", error.lineno
        except ExpatError as error:
            cause, line = f"not valid XML: {error}", error.lineno
        except OSError as error:
            cause = error.strerror or str(error)
        except KeyError as error:
            cause = f"{error} is missing"
        except TypeError, AttributeError, RecursionError:
            cause = "not laid out as its format requires"
        except ValueError as error:
            cause = str(error)
        self.remarks.problem(file, f"{item}: {cause}" if item else cause, line)

    @cached_property
    def documents(self) -> dict[Path, Any]:
        """The content of every sound JSON file."""
        documents = {}
        for file in self.files(".json"):
            with suppress(OSError, ValueError, RecursionError):
                documents[file] = read_json(file)
        return documents

    def _unlisted(self, error: OSError) -> None:
        self.remarks.problem(Path(error.filename), error.strerror or str(error))


def _loops(link: Path) -> bool:
    return any(link.samefile(parent) for parent in link.parents)
