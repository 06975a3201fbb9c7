"""Where a run is written. A new run never takes an old one's place."""

from itertools import count
from pathlib import Path

from insulator.core.errors import InsulatorError


def choose_work_dir(asked: Path | None, name: str, *, resume: bool) -> Path:
    """Without `asked`: work_dirs/NAME, NAME_2, and so on. A new run takes the next, and `resume` the latest."""
    if asked:
        if not resume and any(asked.glob("*.pth")):
            raise InsulatorError(f"{asked} holds a run already: add --resume to go on, or give another --work-dir")
        asked.mkdir(parents=True, exist_ok=True)
        return asked
    numbered = {
        int(suffix[1:] or 1): path
        for path in Path("work_dirs").glob("*")
        if path.name.startswith(name) and ((suffix := path.name[len(name) :]) == "" or (suffix[0] == "_" and suffix[1:].isdecimal()))
    }
    if resume and numbered:
        return numbered[max(numbered)]
    for number in count(max(numbered, default=0) + 1):
        path = Path("work_dirs", name if number == 1 else f"{name}_{number}")
        try:
            path.mkdir(parents=True)  # two runs that start together cannot both succeed
        except FileExistsError:
            continue
        break
    return path
