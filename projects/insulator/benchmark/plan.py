"""From rows to the runs that they need, and to the results that those have. Rows with one identity share a run."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mmengine import Config

from insulator.benchmark.identity import Data, Settings, differences, digest, in_words, own_files, settings
from insulator.benchmark.result import Facts, read_facts
from insulator.config.data import dataset_of, source_of
from insulator.config.load import changed, teacher_config
from insulator.config.locate import CONFIGS
from insulator.core.errors import InsulatorError

PUBLISHED = CONFIGS.with_name("results")
FINISHED = "finished"  # an empty file in the folder of a run that has written its result
OLDER_CODE, OUR_COPY = "older code", "our copy"


@dataclass(frozen=True, eq=False)
class Run:
    key: str
    config: Config
    data: Data
    work_dir: Path
    target: Path  # where it writes its result
    stored: Mapping[str, Path] = field(default_factory=dict)  # results that fit, by their mark: "" for an exact one
    files: Mapping[str, str] = field(default_factory=dict)
    teacher: Run | None = None

    @property
    def name(self) -> str:
        return self.work_dir.name

    @property
    def log(self) -> Path:
        return self.work_dir.with_name(f"{self.name}.log")

    @property
    def checkpoint(self) -> Path:
        return self.work_dir / "best.pth"

    @property
    def mark(self) -> str:
        """What a reader must know if its result is not exactly its own."""
        return "" if self.target.exists() else min(self.stored, default="")

    @property
    def result(self) -> Path | None:
        return self.target if self.target.exists() else self.stored.get(self.mark)

    @property
    def begun(self) -> bool:
        """Such a run goes on even if it has a result, which it then replaces."""
        return self.work_dir.exists() and not (self.work_dir / FINISHED).exists()

    def restart(self) -> None:
        shutil.rmtree(self.work_dir, ignore_errors=True)
        self.work_dir.mkdir(parents=True)


def missing(runs: Iterable[Run], *, keep_older: bool = False, also: Iterable[Run] = ()) -> list[Run]:
    """The runs that are to be trained, each after the teacher whose weights it still needs, and `also` in any case."""
    wanted = [run for run in runs if run.begun or not run.result or (run.mark == OLDER_CODE and not keep_older)]
    ordered: list[Run] = []
    for run in (*wanted, *also):
        teacher = run.teacher  # its result may have come from another machine, without the weights
        ordered += [teacher, run] if teacher and (teacher.begun or not teacher.checkpoint.exists()) else [run]
    return list(dict.fromkeys(ordered))


class Planner:
    def __init__(self, work_dir: Path, results: Sequence[Path]) -> None:
        """All of `results` are read, and the first is written to. Of several that fit, the first's newest is taken.

        A result is found by what it says of itself and not by its name, so that a new setting leaves it valid.
        """
        self._work_dir, self._results = work_dir, results[0]
        self._runs: dict[str, Run] = {}
        self._data: dict[str, Data] = {}
        self._stored: dict[Path, Facts] = {}
        for folder in results:
            for path in sorted(folder.glob("*.npz"), key=lambda path: -path.stat().st_mtime):
                try:
                    facts = read_facts(path)
                    self._stored[path] = facts | {"settings": settings(facts["settings"])}
                except InsulatorError as error:
                    print(f"note: {error}")

    def data_of(self, config: Config) -> Data:
        if (source := digest([config.data_root, config.get("data")])) not in self._data:
            name = "+".join(Path(root).resolve().name for root in source_of(config).roots)
            self._data[source] = Data.of(dataset_of(config), name)
        return self._data[source]

    def data_with_results(self, configs: Iterable[Config]) -> list[Data]:
        wanted = list(map(settings, configs))
        found = {
            facts["data"]: Data(facts["data_name"], facts["data"], facts["kin"])
            for facts in self._stored.values()
            if facts["version"] > 2 and facts["settings"] in wanted
        }
        return list({data.name: data for data in reversed(found.values())}.values())

    def runs(self, config: Config, data: Data, seeds: int = 1) -> list[Run]:
        """One for each of `seeds` seeds, counting up from the config's."""
        name = Path(config.filename).stem
        return [self._run(changed(config, {"seed": config.seed + step}), data, name) for step in range(seeds)]

    def why_not_reused(self, run: Run) -> str | None:
        """Of the results under this run's name, on its data and with its seed, what sets the closest one apart."""
        if run.mark == OLDER_CODE:
            return f"{run.result} is not reused: your own modules or weights differ. --keep-older would show it"
        name, wanted = run.name.rpartition("-")[0], settings(run.config)
        misses = {
            path: changes
            for path, facts in self._stored.items()
            if path.name.rpartition("-")[0] == name and _same_data(facts, run.data)
            if (changes := differences(facts["settings"], wanted)) and "seed" not in changes
        }
        closest = min(misses, key=lambda path: len(misses[path]), default=None)
        if run.result or closest is None:
            return None
        return f"{closest} is not reused: {in_words(misses[closest], '{} was {} and is {}')}"

    def _run(self, config: Config, data: Data, name: str) -> Run:
        values, files = settings(config), own_files(config)
        if (identity := digest([values, data.key, files])) not in self._runs:
            stored = self._fitting(values, data, files)
            # A result keeps the name that it was given, and so its run's folder is found too.
            name_and_key = stored[""].stem if "" in stored else f"{name}-{identity}"
            begun = (self._work_dir / "runs").glob(f"*-{identity}/")  # by an equal config of another name
            work_dir = next(begun, self._work_dir / "runs" / name_and_key)
            untaught = config.get("distillation") and not config.distillation.get("checkpoint")
            teacher = self._run(teacher_config(config), data, f"{name}_teacher") if untaught else None
            target = self._results / f"{name_and_key}.npz"
            self._runs[identity] = Run(identity, config, data, work_dir, target, stored, files, teacher)
        return self._runs[identity]

    def _fitting(self, values: Settings, data: Data, files: Mapping[str, str]) -> dict[str, Path]:
        found: dict[str, Path] = {}
        for path, facts in self._stored.items():
            if facts["settings"] == values:
                same_files = facts.get("files", {}) == files  # the earlier formats cannot vouch for a user's modules
                if _same_data(facts, data):
                    found.setdefault("" if same_files else OLDER_CODE, path)
                elif same_files and path.parent == PUBLISHED and facts["kin"] == data.kin:
                    found.setdefault(OUR_COPY, path)
        return found


def _same_data(facts: Facts, data: Data) -> bool:
    return facts["data"] == (data.key if facts["version"] > 1 else data.format_1_key)
