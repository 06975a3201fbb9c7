"""From rows to the runs that they need. Rows with equal configs, data and code share a run."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.benchmark.code import Code, code_of
from insulator.benchmark.identity import data_digest, digest, file_digest, settings
from insulator.benchmark.source import Target
from insulator.config.data import dataset_of
from insulator.config.load import teacher_config
from insulator.config.locate import CONFIGS, find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.datasets.record import Dataset

FINISHED = "finished"  # an empty file in the folder of a run whose training has ended
PUBLISHED = CONFIGS.with_name("results")


@dataclass(frozen=True, eq=False)
class Run:
    key: str
    config: Config
    dataset: Dataset
    data_key: str
    work_dir: Path
    result: Path
    teacher: Run | None
    code: Code = field(default_factory=dict)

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
    results: Sequence[Path]  # all are read, and the first is written to
    _runs: dict[str, Run] = field(default_factory=dict)
    _datasets: dict[str, tuple[Dataset, str]] = field(default_factory=dict)

    def runs(self, config: Config, seeds: int) -> list[Run]:
        """One for each of `seeds` seeds, counting up from the config's."""
        name = Path(config.filename).stem
        return [self._run(changed(config, {"seed": config.seed + step}), name) for step in range(seeds)]

    def _run(self, config: Config, name: str) -> Run:
        dataset, data_key = self._dataset(config)
        code = code_of_run(config)
        key = digest([settings(config), data_key, code])
        if key not in self._runs:
            untaught = config.get("distillation") and not config.distillation.get("checkpoint")
            self._runs[key] = Run(
                key,
                config,
                dataset,
                data_key,
                _keyed([self.work_dir / "runs"], name, key),
                _keyed(self.results, name, f"{key}.npz"),
                self._run(teacher_config(config), f"{name}_teacher") if untaught else None,
                code,
            )
        return self._runs[key]

    def _dataset(self, config: Config) -> tuple[Dataset, str]:
        source = digest([config.data_root, config.get("data")])
        if source not in self._datasets:
            dataset = dataset_of(config)
            self._datasets[source] = dataset, data_digest(dataset)
        return self._datasets[source]


def code_of_run(config: Config) -> Code:
    code = code_of(Target("insulator.benchmark.worker", "train_and_test"), settings(config))
    for name in filter(None, (config.get("load_from"), (config.get("distillation") or {}).get("checkpoint"))):
        with suppress(InsulatorError):  # the row fails with this cause when it is trained
            if (path := find_checkpoint(name)) != Path(name):  # shipped weights keep their name from release to release
                code[path.name] = file_digest(path)
    return code


def changed(config: Config, values: Mapping[str, Any]) -> Config:
    copy = deepcopy(config)
    copy.merge_from_dict(dict(values))
    return copy


def _keyed(folders: Sequence[Path], name: str, ending: str) -> Path:
    """The name is for people: what an equal config left under another name serves as well."""
    return next((path for folder in folders for path in folder.glob(f"*-{ending}")), folders[0] / f"{name}-{ending}")
