"""Why a result that looks like a run's was not reused."""

import json
from typing import Any

from insulator.benchmark.identity import settings
from insulator.benchmark.plan import Run
from insulator.benchmark.result import read_facts


def near_miss(run: Run) -> str | None:
    """Of the results under this run's name, the closest one on the same data and seed, and how it differs."""
    wanted = json.loads(json.dumps(settings(run.config), default=repr))
    misses = {}
    for path in run.result.parent.glob("*.npz"):
        if path.name.rpartition("-")[0] == run.result.name.rpartition("-")[0]:
            facts = read_facts(path)
            if facts["data"] == run.data_key and facts["settings"]["seed"] == run.config.seed:
                misses[path] = _differences(facts["settings"], wanted)
    if not misses:
        return None
    closest = min(misses, key=lambda path: len(misses[path]))
    return f"{closest} is not reused: {'; '.join(misses[closest])}"


def _differences(old: Any, new: Any, name: str = "") -> list[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        return [line for key in old | new for line in _differences(old.get(key), new.get(key), f"{name}.{key}")]
    return [] if old == new else [f"{name[1:]} was {old!r} and is {new!r}"]
