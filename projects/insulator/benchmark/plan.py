"""From rows to the runs that they need. Rows with equal configs and data share a run."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.benchmark.identity import data_digest, digest, settings
from insulator.config.data import dataset_of
from insulator.config.load import teacher_config
from insulator.datasets.record import Dataset

FINISHED = "finished"  # an empty file in the folder of a run whose training has ended


@dataclass(frozen=True, eq=False)
class Run:
    key: str
    config: Config
    dataset: Dataset
    data_key: str
    work_dir: Path
    result: Path
    teacher: "Run | None"

    @property
    def name(self) -> str:
        return self.work_dir.name

    @property
    def log(self) -> Path:
        return self.work_dir.with_name(f"{self.name}.log")

    @property
    def checkpoint(self) -> Path:
        return self.work_dir / "best.pth"


@dataclass
class Planner:
    work_dir: Path
    results: Path
    _runs: dict[str, Run] = field(default_factory=dict)
    _datasets: dict[str, tuple[Dataset, str]] = field(default_factory=dict)

    def runs(self, config: Config, seeds: int) -> list[Run]:
        """One for each of `seeds` seeds, counting up from the config's."""
        name = Path(config.filename).stem
        return [self._run(changed(config, {"seed": config.seed + step}), name) for step in range(seeds)]

    def _run(self, config: Config, name: str) -> Run:
        dataset, data_key = self._dataset(config)
        key = digest([settings(config), data_key])
        if key not in self._runs:
            untaught = config.get("distillation") and not config.distillation.get("checkpoint")
            self._runs[key] = Run(
                key,
                config,
                dataset,
                data_key,
                _keyed(self.work_dir / "runs", name, key),
                _keyed(self.results, name, f"{key}.npz"),
                self._run(teacher_config(config), f"{name}_teacher") if untaught else None,
            )
        return self._runs[key]

    def _dataset(self, config: Config) -> tuple[Dataset, str]:
        source = digest([config.data_root, config.get("data")])
        if source not in self._datasets:
            dataset = dataset_of(config)
            self._datasets[source] = dataset, data_digest(dataset)
        return self._datasets[source]


def changed(config: Config, values: Mapping[str, Any]) -> Config:
    copy = deepcopy(config)
    copy.merge_from_dict(dict(values))
    return copy


def _keyed(folder: Path, name: str, ending: str) -> Path:
    """The name is for people: what an equal config left under another name serves as well."""
    return next(folder.glob(f"*-{ending}"), folder / f"{name}-{ending}")
