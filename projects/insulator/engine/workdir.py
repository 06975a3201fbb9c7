"""Where a run is written. A new run never takes an old one's place."""

import re
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.core.files import make_numbered_dir
from insulator.engine.checkpoint import read_checkpoint

_OWNER = ".config_name"  # tells yolov5s's second run from the first of a config that is called yolov5s_2


def choose_work_dir(asked: Path | None, name: str, *, resume: bool) -> Path:
    """Without `asked`: work_dirs/NAME, NAME_2, and so on. A new run takes the next, and `resume` the latest."""
    if asked:
        _check(asked, resume)
        asked.mkdir(parents=True, exist_ok=True)
        return _own(asked, name)
    runs = runs_of(name)
    if resume and runs:
        _check(runs[max(runs)], resume)
        return runs[max(runs)]
    return _own(make_numbered_dir(name, max(runs, default=0) + 1), name)


def runs_of(name: str) -> dict[int, Path]:
    """The config's folders in work_dirs/, by their numbers."""
    return {
        int(match[1] or 1): path
        for path in Path("work_dirs").glob("*")
        if (match := re.fullmatch(rf"{re.escape(name)}(?:_(\d+))?", path.name)) and _owner(path) == name
    }


def _check(folder: Path, resume: bool) -> None:
    if folder.is_file():
        raise InsulatorError(f"{folder} is a file, not a folder")
    if not resume and any(folder.glob("*.pth")):
        raise InsulatorError(f"{folder} holds a run already: add --resume to go on, or give another --work-dir")
    if (folder / "last.pth").exists():
        return
    # Only a run that was killed while saving its first epoch has a best.pth of its own and no last.pth.
    best = folder / "best.pth"
    if best.exists() and not (_owner(folder) and read_checkpoint(best)["meta"].get("epoch") == 1):
        raise InsulatorError(f"{folder} has no last.pth to resume from, and a new run would replace its best.pth")
    if (folder / "config.py").exists() and not _owner(folder):
        raise InsulatorError(f"a run would replace {folder / 'config.py'}: give another --work-dir")


def _owner(folder: Path) -> str | None:
    return (folder / _OWNER).read_text("utf-8") if (folder / _OWNER).is_file() else None


def _own(folder: Path, name: str) -> Path:
    if not (folder / "last.pth").exists():
        (folder / _OWNER).write_text(name, "utf-8")
    return folder
