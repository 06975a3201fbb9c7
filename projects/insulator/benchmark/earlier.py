"""Results that a run does not reuse: those of other code, which tables show with a mark, and of other settings."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from insulator.benchmark.identity import data_digest, digest, settings
from insulator.benchmark.plan import Run
from insulator.benchmark.result import read_facts
from insulator.config.locate import CONFIGS, read_config
from insulator.core.errors import InsulatorError
from insulator.datasets.record import Dataset


class Earlier:
    def __init__(self, folders: Iterable[Path]) -> None:
        """Where several results fit, the first folder's newest is taken."""
        self._folders = folders
        self._format_1_keys: dict[str, str] = {}

    def of_other_code(self, run: Run) -> Run | None:
        """`run` as it was made by other code, with the same settings and data."""
        for path, facts, differences in self._on_the_same_data(run):
            if not differences:
                return replace(run, key=digest([facts["settings"], facts["data"]]), result=path)
        return None

    def near_miss(self, run: Run) -> str | None:
        """Of the results under this run's name, the closest one, and how its settings differ."""
        name = run.result.name.rpartition("-")[0]
        misses = {path: each for path, _, each in self._on_the_same_data(run) if path.name.rpartition("-")[0] == name}
        closest = min(misses, key=lambda path: len(misses[path]), default=None)
        return f"{closest} is not reused: {'; '.join(misses[closest])}" if closest else None

    def _on_the_same_data(self, run: Run) -> Iterator[tuple[Path, dict[str, Any], list[str]]]:
        wanted = json.loads(json.dumps(settings(run.config), default=repr))
        for path, facts in self._stored.items():
            data_key = run.data_key if facts["version"] > 1 else self._format_1_key(run.data_key, run.dataset)
            if facts["data"] == data_key and facts["settings"]["seed"] == run.config.seed:
                # A setting that came later than the result was, in effect, at its default.
                later = {key: value for key, value in self._defaults.items() if key in wanted}
                yield path, facts, _differences(later | facts["settings"], wanted)

    def _format_1_key(self, data_key: str, dataset: Dataset) -> str:
        if data_key not in self._format_1_keys:
            self._format_1_keys[data_key] = data_digest(dataset, rounded=False)
        return self._format_1_keys[data_key]

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        return settings(read_config(CONFIGS / "_base_" / "runtime.py"))

    @cached_property
    def _stored(self) -> dict[Path, dict[str, Any]]:
        stored = {}
        for folder in self._folders:
            for path in sorted(folder.glob("*.npz"), key=lambda path: -path.stat().st_mtime):
                try:
                    stored[path] = read_facts(path)
                except InsulatorError as error:
                    print(f"note: {error}")
        return stored


def _differences(old: Any, new: Any, name: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [line for key in old | new for line in _differences(old.get(key), new.get(key), f"{name}.{key}")]
    return [] if old == new else [f"{name[1:]} was {old!r} and is {new!r}"]
