"""A dataset's folder: listing its files, and reading them so that a bad one becomes a problem in the list."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from insulator.core.errors import InsulatorError
from insulator.core.photo import is_photo
from insulator.datasets.findings import Findings

MAX_FILES = 1_000_000
MAX_LABEL_BYTES = 1 << 30
_NOT_DATA = {"__MACOSX", "work_dirs"}
_YOLO_RUNS = {"detect", "segment", "obb", "train", "val"}  # plots and predictions, left in `runs` by other trainers


class Folder:
    def __init__(self, root: Path, findings: Findings) -> None:
        self.root, self.findings = root, findings
        self.photos: list[Path] = []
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

    @contextmanager
    def reading(self, file: Path, line: int | None = None, item: str = "") -> Iterator[None]:
        """Turn what goes wrong inside into a problem of `file`, and carry on."""
        try:
            yield
            return
        except UnicodeDecodeError:
            cause = "not UTF-8 text: save it as UTF-8"
        except json.JSONDecodeError as error:
            cause, line = f"not valid JSON: {error.msg}", error.lineno
        except OSError as error:
            cause = error.strerror or str(error)
        except KeyError as error:
            cause = f"{error} is missing"
        except (TypeError, AttributeError, RecursionError):
            cause = "not laid out as its format requires"
        except ValueError as error:
            cause = str(error)
        self.findings.problem(file, f"{item}: {cause}" if item else cause, line)

    @cached_property
    def documents(self) -> dict[Path, Any]:
        """The content of every sound JSON file."""
        documents = {}
        for file in self.files(".json"):
            with suppress(OSError, ValueError, RecursionError):
                documents[file] = json.loads(read_bytes(file))
        return documents

    def report_broken_json(self) -> None:
        """Apart from `documents`, since such a file matters only where it may have held labels."""
        for file in (file for file in self.files(".json") if file not in self.documents):
            with self.reading(file):
                json.loads(read_bytes(file))

    def _unlisted(self, error: OSError) -> None:
        self.findings.problem(Path(error.filename), error.strerror or str(error))


def read_bytes(file: Path) -> bytes:
    if file.stat().st_size > MAX_LABEL_BYTES:
        raise ValueError(f"larger than {MAX_LABEL_BYTES >> 30} GiB")
    return file.read_bytes()


def read_lines(file: Path) -> list[tuple[int, str]]:
    """The lines that hold anything, each with its number."""
    lines = enumerate(read_bytes(file).decode("utf-8-sig").splitlines(), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]


def _loops(link: Path) -> bool:
    return any(link.samefile(parent) for parent in link.parents)
