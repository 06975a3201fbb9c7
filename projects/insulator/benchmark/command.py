"""The whole of `insulator benchmark`: plan, train what is missing, time, and write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

from insulator.benchmark.cost import Costs, seconds_to_train
from insulator.benchmark.outcome import Outcome
from insulator.benchmark.plan import OUR_COPY, PUBLISHED, Planner, Run, missing
from insulator.benchmark.report import write_report
from insulator.benchmark.result import load_result
from insulator.benchmark.scheduler import devices, epochs_done, execute
from insulator.benchmark.table import PROTOCOLS, Table, load_table
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.datasets.source import Source
from insulator.evaluation.outputs import keep_out_of_dataset


@dataclass(frozen=True)
class Options:
    overrides: Mapping[str, Any] = field(default_factory=dict)  # for every row's config
    protocol: str = "full"
    paper_recipe: bool = False
    seeds: int = 1
    rows: Sequence[str] = ()  # train only these. A config that is no row becomes one
    jobs: int = 1  # runs at a time on each GPU
    train: bool = True
    retrain: bool = False
    keep_older: bool = False  # a run is not trained again for a change in the user's own modules
    estimate: bool = True
    report: bool = True
    time_on: str | None = "cpu"
    work_dir: Path = Path("work_dirs", "benchmark")
    results: Path | None = None  # by default in `work_dir`, as is `out`
    out: Path | None = None

    @property
    def data(self) -> list[str]:
        """With no "data_root" in `overrides`, nothing is trained and tables hold the results that exist."""
        return Source(self.overrides.get("data_root", [])).roots

    @property
    def folders(self) -> list[Path]:
        return [self.results] if self.results else [self.work_dir / "results", PUBLISHED]


@dataclass(frozen=True)
class Sheet:
    """A table on one dataset."""

    table: Table
    data: str
    outcomes: list[Outcome]


def run_benchmark(names: Sequence[str | Path], options: Options) -> dict[str, str]:
    """Return the cause for each row that failed, by the row's name."""
    sheets = fill_tables(names, options)
    for sheet in sheets if options.report else ():
        variant = [options.protocol] * (options.protocol != "full") + ["paper"] * options.paper_recipe
        name = "-".join(filter(None, [sheet.table.name, sheet.data, *variant]))
        write_report(sheet.table, sheet.outcomes, sheet.data, (options.out or options.work_dir / "tables") / name)
    outcomes = [outcome for sheet in sheets for outcome in sheet.outcomes]
    for outcome in [] if options.report else [each for each in _chosen(outcomes, options.rows) if each.results]:
        print(f"{outcome.label}: mAP50", *(f"{value:.1f}" for value in outcome.values("mAP50")))
    return {outcome.row.name: outcome.failure for outcome in outcomes if outcome.failure}


def fill_tables(names: Sequence[str | Path], options: Options) -> list[Sheet]:
    """All but the writing."""
    tables = _with_rows([load_table(name) for name in names], options.rows)
    keep_out_of_dataset(options.data, work_dir=options.work_dir, results=options.results, out=options.out)
    if options.time_on == "cuda" and not torch.cuda.is_available():
        raise InsulatorError("--time-on cuda: PyTorch sees no GPU here")
    planner = Planner(options.work_dir, options.folders)
    sheets = [sheet for table in tables for sheet in _plan(table, options, planner)]
    outcomes = [outcome for sheet in sheets for outcome in sheet.outcomes]
    failures = _train(_chosen(outcomes, options.rows), options, planner) if options.data else {}
    for outcome in outcomes:
        outcome.failure = next((failures[run] for run in outcome.runs if run in failures), outcome.failure)
        mark = min((run.mark for run in outcome.runs if run.result), default="")  # a mean over seeds never mixes them
        with _surviving(outcome):
            paths = {run: run.result for run in outcome.runs if run.mark == mark}
            outcome.results = {run: load_result(path, run.data.dataset) for run, path in paths.items() if path}
    if options.report:
        _measure(outcomes, Costs(options.folders, options.time_on))
    return sheets


def _with_rows(tables: list[Table], names: Sequence[str]) -> list[Table]:
    for name in names:
        if not any(row.goes_by(name) for table in tables for row in table.rows):
            tables = [table.with_row(name) for table in tables]
        if not any(row.goes_by(name) for table in tables for row in table.rows):
            known = ", ".join(dict.fromkeys(row.config.stem for table in tables for row in table.rows))
            raise InsulatorError(f"--rows {name}: no such row or config; the rows are {known}")
    return tables


def _chosen(outcomes: list[Outcome], names: Sequence[str]) -> list[Outcome]:
    """In the order asked for, which is then the order of training."""
    return [outcome for name in names for outcome in outcomes if outcome.row.goes_by(name)] or outcomes


def _plan(table: Table, options: Options, planner: Planner) -> Iterator[Sheet]:
    if options.paper_recipe and not table.paper_recipe:
        raise InsulatorError(f"--paper-recipe: the table {table.name} has no `paper_recipe`")
    recipe = dict(table.paper_recipe) if options.paper_recipe else {}
    loaded = [Outcome(row) for row in table.rows]
    for outcome in loaded:
        with _surviving(outcome):
            config = outcome.sized = load_config(outcome.row.config, recipe | dict(options.overrides))
            if budget := PROTOCOLS[options.protocol].overrides(config):
                config = load_config(outcome.row.config, recipe | budget | dict(options.overrides))
            outcome.config = config
    if not (configs := [outcome.config for outcome in loaded if outcome.config]):
        raise InsulatorError(loaded[0].failure)
    datasets = [planner.data_of(configs[0])] if options.data else planner.data_with_results(configs)
    if not datasets:
        yield Sheet(table, "", loaded)
    for data in datasets:
        outcomes = {each.row.name: replace(each) for each in loaded}
        for name, each in outcomes.items():
            if (other := each.row.versus or table.baseline) != name:
                each.versus = outcomes[other]
            if each.config:  # a fault in the data is every row's, so it stops here
                its_data = planner.data_of(each.config) if options.data else data
                each.runs = planner.runs(each.config, its_data, options.seeds)
        yield Sheet(table, data.name, list(outcomes.values()))


def _train(outcomes: Sequence[Outcome], options: Options, planner: Planner) -> dict[Run, str]:
    runs = list(dict.fromkeys(run for outcome in outcomes for run in outcome.runs))
    for run in runs if options.retrain else ():
        run.restart()
    # A new row's gain over one of our results would include whatever the user's copy of the photos is worth.
    new = [each for each in outcomes if options.train and not any(OUR_COPY in run.stored for run in each.runs)]
    baselines = [run for each in new if each.versus for run in each.versus.runs if run.mark == OUR_COPY]
    wanted = missing(runs, keep_older=options.keep_older or not options.train, also=baselines)
    notes = [planner.why_not_reused(run) for run in wanted]
    notes += [f"{run.name} is trained too, as our result is on another copy of the photos" for run in baselines]
    notes += [
        f"{each.row.name} is trained on another recipe than {each.versus.row.name}: {changes}"
        for each in outcomes
        if each.versus and set(each.runs) & set(wanted) and (changes := each.changes(recipe_only=True))
    ]
    for note in dict.fromkeys(filter(None, notes)):
        print(f"note: {note}")
    if not (wanted and options.train):
        return {}
    if options.estimate:
        _print_estimate(wanted)
    return execute(wanted, options.jobs)


def _print_estimate(runs: Sequence[Run]) -> None:
    print("Estimating the time of each run from one step of its network:", flush=True)
    total = 0.0
    for run in runs:
        with suppress(Exception):  # a model that cannot be built says so when it is trained
            assert run.data.dataset
            seconds = seconds_to_train(run.config, len(run.data.dataset.splits["train"]), epochs_done(run))
            total += seconds
            print(f"  {run.name}: {seconds / 60:.0f} min", flush=True)
    torch.cuda.empty_cache()  # the runs need that memory
    hours = total / min(len(runs), len(devices())) / 3600
    print(f"In all about {hours:.1f} h, not counting data, losses and testing. It is safe to interrupt.", flush=True)


def _measure(outcomes: Sequence[Outcome], costs: Costs) -> None:
    for turn in range(costs.turns):
        for number, outcome in enumerate(outcomes, 1):
            with _surviving(outcome):
                if outcome.sized and costs.is_due(outcome.sized, turn):
                    print(f"Measuring {outcome.row.name}: row {number} of {len(outcomes)}, turn {turn + 1}", flush=True)
                    costs.measure(outcome.sized)
                outcome.cost = costs.of(outcome.sized) if outcome.sized else {}


@contextmanager
def _surviving(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # one row's config or model must not cost the table
        outcome.failure = outcome.failure or (str(error).strip() or repr(error)).splitlines()[0]
