"""What is known of a row, and its figures as one flat record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mmengine import Config

from insulator.benchmark.code import differences
from insulator.benchmark.plan import Run
from insulator.benchmark.result import Result
from insulator.benchmark.table import Row
from insulator.evaluation.metrics import RESAMPLES, interval

Figures = dict[str, Any]


@dataclass
class Outcome:
    row: Row
    config: Config | None = None
    runs: list[Run] = field(default_factory=list)  # one for each seed
    results: dict[Run, Result] = field(default_factory=dict)  # of those that have one
    cost: dict[str, Any] = field(default_factory=dict)
    failure: str = ""

    @property
    def first(self) -> Result:
        return next(iter(self.results.values()))

    @property
    def older(self) -> str:
        """How the code behind the results differs from today's, if it does."""
        stale = [(each.facts.get("code"), run.code) for run, each in self.results.items() if run not in self.runs]
        return differences(*stale[0]) if stale else ""

    @property
    def status(self) -> str:
        return "failed" if self.failure else "older code" if self.older else "done" if self.results else "not run"

    @property
    def label(self) -> str:
        """The row's name, with what a reader must know beside its accuracy."""
        marks = {"leaky": self.results and self.first.facts["leaky"], "older code": self.older}
        return self.row.name + "".join(f" ({mark})" for mark, holds in marks.items() if holds)

    def values(self, metric: str) -> list[float]:
        return [result.scored.metrics[metric] for result in self.results.values() if metric in result.scored.metrics]

    def resampled(self, metric: str) -> np.ndarray:
        """The mean over seeds, on draws of the photos and of the seeds."""
        by_seed = np.array([result.scored.resampled[metric] for result in self.results.values()])
        rng = np.random.default_rng([int(run.key, 16) for run in self.results])  # unlike photos, seeds are not paired
        draws = max(1, len(by_seed) - 1)  # n draws from n seeds would understate their variance by (n - 1) / n
        drawn = rng.integers(len(by_seed), size=(draws, RESAMPLES))
        return np.take_along_axis(by_seed, drawn, axis=0).mean(axis=0)

    def terms(self) -> set[tuple[str, int, int]]:
        """Two rows can be compared if these are equal."""
        return {(run.data_key, len(each.facts["history"]), run.config.image_size) for run, each in self.results.items()}


def tabulate(outcomes: Sequence[Outcome]) -> list[Figures]:
    by_name = {outcome.row.name: outcome for outcome in outcomes}
    return [
        {
            "Row": outcome.row.name,
            "Status": outcome.status,
            **(_accuracy(outcome) | _gain(outcome, by_name[outcome.row.versus]) if outcome.results else {}),
            **outcome.cost,
            **({"Size": outcome.config.image_size} if outcome.config else {}),
            **{f"Paper {column}": value for column, value in outcome.row.paper.items()},
            "Config": outcome.row.config.name,
            **(_provenance(outcome) if outcome.results else {}),
        }
        for outcome in outcomes
    ]


def _accuracy(outcome: Outcome) -> Figures:
    figures = {}
    for metric in outcome.first.scored.metrics:
        values = outcome.values(metric)
        figures[metric] = float(np.mean(values))
        if metric in outcome.first.scored.resampled and len(values) == len(outcome.results):
            figures[f"{metric} low"], figures[f"{metric} high"] = interval(outcome.resampled(metric))
    if len(outcome.results) > 1:
        figures["SD over seeds"] = float(np.std(outcome.values("mAP50"), ddof=1))
    return figures


def _gain(outcome: Outcome, other: Outcome) -> Figures:
    if other is outcome or not other.results:
        return {}
    if outcome.terms() != other.terms():
        return {"Over": other.row.name, "Verdict": "not comparable"}
    low, high = interval(outcome.resampled("mAP50") - other.resampled("mAP50"))
    return {
        "Gain": float(np.mean(outcome.values("mAP50")) - np.mean(other.values("mAP50"))),
        "Gain low": low,
        "Gain high": high,
        "Over": other.row.name + (" (older code)" if other.older else ""),
        "Verdict": "better" if low > 0 else "worse" if high < 0 else "within noise",
    }


def _provenance(outcome: Outcome) -> Figures:
    def distinct(key: str) -> str:
        return "; ".join(dict.fromkeys(result.facts[key] for result in outcome.results.values()))

    return {
        **{key.capitalize(): distinct(key) for key in ("schedule", "pretraining", "hardware", "commit", "split")},
        "Seeds": " ".join(str(run.config.seed) for run in outcome.results),
        "Code": "older" if outcome.older else "current",
        "Leaky": "yes" if outcome.first.facts["leaky"] else "no",
    }
