"""The whole of `insulator benchmark`: plan, train what is missing, time, and write."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from insulator.benchmark.code import differences
from insulator.benchmark.cost import TURNS, cost_of
from insulator.benchmark.earlier import Earlier
from insulator.benchmark.figures import draw_figures
from insulator.benchmark.outcome import Outcome, tabulate
from insulator.benchmark.plan import PUBLISHED, Planner
from insulator.benchmark.result import load_result, read_facts
from insulator.benchmark.scheduler import execute, missing
from insulator.benchmark.sections import sections
from insulator.benchmark.table import Table, load_table
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.datasets.source import Source
from insulator.evaluation.outputs import keep_out_of_dataset
from insulator.evaluation.tables import Section, latex, markdown, write_csv


@dataclass(frozen=True)
class Options:
    overrides: Mapping[str, Any] = field(default_factory=dict)  # for every row's config
    seeds: int = 1
    rows: Sequence[str] = ()  # train only these
    jobs: int = 1  # runs at a time on each GPU
    train: bool = True
    keep_older: bool = False  # a run that other code has made is not trained again
    report: bool = True
    time_on: str = "cpu"
    work_dir: Path = Path("work_dirs", "benchmark")
    results: Path | None = None  # by default in `work_dir`, as is `out`
    out: Path | None = None

    @property
    def data(self) -> list[str]:
        """With no "data_root" in `overrides`, nothing is trained and tables hold sizes and latency only."""
        return Source(self.overrides.get("data_root", [])).roots


def run_benchmark(names: Sequence[str | Path], options: Options) -> dict[str, str]:
    """Return the cause for each row that failed, by the row's name."""
    tables = [load_table(name) for name in names]
    keep_out_of_dataset(options.data, work_dir=options.work_dir, results=options.results, out=options.out)
    if options.time_on == "cuda" and not torch.cuda.is_available():
        raise InsulatorError("--time-on cuda: PyTorch sees no GPU here")
    by_table = [[Outcome(row) for row in table.rows] for table in tables]
    outcomes = [outcome for each in by_table for outcome in each]
    chosen = _choose(outcomes, options.rows)
    folders = [options.results] if options.results else [options.work_dir / "results", PUBLISHED]
    _plan(outcomes, options, Planner(options.work_dir, folders))

    earlier = Earlier(folders)
    lacking = dict.fromkeys(run for outcome in outcomes for run in outcome.runs if not run.result.exists())
    older = {run: found for run in lacking if (found := earlier.of_other_code(run))}
    wanted = missing(run for outcome in chosen for run in outcome.runs if not (options.keep_older and run in older))
    for run in [run for run in wanted if run in lacking]:
        if run in older and options.train:
            change = differences(read_facts(older[run].result).get("code"), run.code)
            print(f"note: {older[run].result} is not reused: {change}. --keep-older would show it with a mark")
        elif run not in older and (reason := earlier.near_miss(run)):
            print(f"note: {reason}")
    failures = execute(wanted, options.jobs) if wanted and options.train else {}
    for outcome in outcomes:
        outcome.failure = next((failures[run] for run in outcome.runs if run in failures), outcome.failure)
        # A mean over seeds never mixes today's code with older code.
        shown = [run for run in outcome.runs if run.result.exists()] or [
            older[run] for run in outcome.runs if run in older
        ]
        with _surviving(outcome):
            outcome.results = {run: load_result(run.result, run.dataset) for run in shown}

    if options.report:
        turns = [(turn, outcome) for turn in range(TURNS) for outcome in outcomes if outcome.config]
        for turn, outcome in tqdm(turns, desc="Timing", leave=False, disable=None):
            with _surviving(outcome):
                outcome.cost = cost_of(outcome.config, options.time_on, options.work_dir / "timings", turn)
        for table, each in zip(tables, by_table, strict=True):
            _write(table, each, options)
    else:
        for outcome in [outcome for outcome in chosen if outcome.results]:
            print(f"{outcome.label}: mAP50", *(f"{value:.1f}" for value in outcome.values("mAP50")))
    return {outcome.row.name: outcome.failure for outcome in outcomes if outcome.failure}


def _choose(outcomes: list[Outcome], names: Sequence[str]) -> list[Outcome]:
    """In the order asked for, which is then the order of training."""
    for name in names:
        if not any(outcome.row.goes_by(name) for outcome in outcomes):
            known = ", ".join(dict.fromkeys(outcome.row.config.stem for outcome in outcomes))
            raise InsulatorError(f"--rows {name}: no such row; there are {known}")
    return [outcome for name in names for outcome in outcomes if outcome.row.goes_by(name)] or outcomes


def _plan(outcomes: Sequence[Outcome], options: Options, planner: Planner) -> None:
    for outcome in outcomes:
        with _surviving(outcome):
            outcome.config = load_config(outcome.row.config, options.overrides)
    if not any(outcome.config for outcome in outcomes):
        raise InsulatorError(outcomes[0].failure)
    for outcome in outcomes:
        if outcome.config and options.data:  # a fault in the data is every row's, so it stops here
            outcome.runs = planner.runs(outcome.config, options.seeds)


@contextmanager
def _surviving(outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # one row's config or model must not cost the table
        outcome.failure = outcome.failure or (str(error).strip() or repr(error)).splitlines()[0]


def _write(table: Table, outcomes: Sequence[Outcome], options: Options) -> None:
    data = "+".join(Path(root).resolve().name for root in options.data)
    folder = (options.out or options.work_dir / "tables") / "-".join(filter(None, [table.name, data]))
    folder.mkdir(parents=True, exist_ok=True)
    figures = tabulate(outcomes)
    laid_out = sections(table, outcomes, figures, data)
    write_csv(figures, folder / "table.csv")
    (folder / "table.tex").write_text(latex(table.title, laid_out), encoding="utf-8")
    pictures = draw_figures(outcomes, figures, folder)
    (folder / "table.md").write_text(markdown(table.title, laid_out, pictures), encoding="utf-8")
    _print(table, laid_out)
    print(f"table.md, table.csv, table.tex{' and figures' if pictures else ''}: {folder}")


def _print(table: Table, laid_out: Sequence[Section]) -> None:
    every = {heading: cells for section in laid_out for heading, cells in section.columns.items()}
    shown = ("Row", "mAP50", "Gain", "Verdict", "Size (px)", "Parameters (M)", "GFLOPs", "Latency (ms)")
    columns = [[heading, *every[heading]] for heading in shown if heading in every]
    print(f"\n{table.title}")
    for row in zip(*columns, strict=True):
        print(*(cell.ljust(max(map(len, column))) for cell, column in zip(row, columns, strict=True)), sep="  ")
