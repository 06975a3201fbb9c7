"""An inspection in a process of its own, which can be stopped at once and gives all its memory back."""

import os
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from insulator.app.choosing import Choices, in_the_pages_words, path_of

_BAR_FORMAT, _BAR = "files {n} {total} {remaining_s:.0f} {postfix}", re.compile(r"files (\d+) (\d+) (\d+) ?,? ?(.*)")
_FINISHED = (0, 3)  # the exit statuses with which the reports are written


class Run:
    """`finished` is called once the reports are written, and before `state` says so."""

    def __init__(self, choices: Choices, model: Path | None, finished: Callable[[], object]) -> None:
        self.folder = path_of(choices.out).resolve()
        self.state: dict[str, Any] = {"phase": "starting", "done": 0, "total": 0, "seconds": 0, "message": ""}
        self._stopped, self._finished = False, finished
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "insulator", "inspect", *_arguments(choices, model)],
            env=os.environ | {"TQDM_BAR_FORMAT": _BAR_FORMAT, "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def is_going(self) -> bool:
        return self.state["phase"] in ("starting", "examining", "writing")

    def stop(self) -> None:
        """The journal has each photo that was done, and the old reports stay until the new ones are whole."""
        self._stopped = True
        self._process.terminate()
        self._watcher.join()

    def _watch(self) -> None:
        last = ""
        with self._process as process:
            for line in filter(None, map(str.strip, process.stderr or ())):  # a carriage return ends a line too
                if bar := _BAR.fullmatch(line):
                    done, total, seconds = map(int, bar.groups()[:3])
                    phase = "examining" if done < total else "writing"
                    self.state = {"phase": phase, "done": done, "total": total, "seconds": seconds, "message": bar[4]}
                else:
                    last = line
        phase = "finished" if process.returncode in _FINISHED else "stopped" if self._stopped else "failed"
        said = in_the_pages_words(last.removeprefix("error: ")) or f"it ended with the status {process.returncode}"
        try:
            if phase == "finished":
                self._finished()
        finally:
            self.state = self.state | {"phase": phase, "message": said if phase == "failed" else ""}


def _arguments(choices: Choices, model: Path | None) -> list[str]:
    options: dict[str, object] = {
        "model": model or "",
        "out": path_of(choices.out),
        "tower-distance": choices.tower_distance,
        "previous": choices.previous and path_of(choices.previous),
    }
    if choices.towers:
        options |= {"towers": path_of(choices.towers), "tower-crs": choices.tower_crs.strip()}
        options |= {"tower-id": _joined(choices.tower_id), "tower-position": _joined(choices.tower_position)}
    return [str(path_of(choices.photos)), *(f"--{name}={value}" for name, value in options.items() if value != "")]


def _joined(headings: list[str]) -> str:
    """As in a CSV, because a heading may have a comma."""
    return ",".join('"{}"'.format(each.replace('"', '""')) for each in headings)
