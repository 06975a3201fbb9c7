"""What is known of a row, and its figures as one flat record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from mmengine import Config

from insulator.benchmark.identity import differences, in_words, settings
from insulator.benchmark.plan import OUR_COPY, Run
from insulator.benchmark.result import Result
from insulator.benchmark.table import Row
from insulator.evaluation.metrics import RESAMPLES, interval
from insulator.evaluation.scored import Tally

type Figures = dict[str, Any]

FOG = " in fog"  # ends the name of a figure from the fogged photos
_METHOD = ("model", "inference", "distillation", "custom_imports")  # every other setting is part of the recipe


@dataclass
class Outcome:
    row: Row
    versus: Outcome | None = None  # the row that its gain is measured over
    config: Config | None = None  # as it is trained
    sized: Config | None = None  # as its size and latency are measured, which no protocol changes
    runs: list[Run] = field(default_factory=list)  # one for each seed
    results: dict[Run, Result] = field(default_factory=dict)  # of those that have one
    cost: dict[str, Any] = field(default_factory=dict)
    failure: str = ""

    @property
    def first(self) -> Result:
        return next(iter(self.results.values()))

    @property
    def mark(self) -> str:
        return next((run.mark for run in self.results), "")

    @property
    def status(self) -> str:
        return "failed" if self.failure else self.mark or ("done" if self.results else "not run")

    @property
    def label(self) -> str:
        """The row's name, with what a reader must know beside its accuracy."""
        marks = ["leaky" if self.results and self.first.facts["leaky"] else "", self.mark]
        return self.row.name + "".join(f" ({mark})" for mark in marks if mark)

    def tallies(self, weather: str = "") -> list[Tally]:
        """One for each seed, or none if a seed lacks it."""
        each = [result.fog if weather else result.clear for result in self.results.values()]
        return [] if None in each else list(filter(None, each))

    def values(self, metric: str, weather: str = "") -> list[float]:
        return [tally.metrics[metric] for tally in self.tallies(weather) if metric in tally.metrics]

    def resampled(self, metric: str, weather: str = "") -> np.ndarray:
        """The mean over seeds, on draws of the photos and of the seeds."""
        by_seed = np.array([tally.resampled[metric] for tally in self.tallies(weather)])
        rng = np.random.default_rng([*"".join(run.name for run in self.results).encode()])  # seeds are not paired
        draws = max(1, len(by_seed) - 1)  # n draws from n seeds would understate their variance by (n - 1) / n
        drawn = rng.integers(len(by_seed), size=(draws, RESAMPLES))
        return np.take_along_axis(by_seed, drawn, axis=0).mean(axis=0)

    def changes(self, *, recipe_only: bool = False) -> str:
        """Every setting in which it differs from the row that it is compared with."""
        if not (self.config and self.versus and self.versus.config):
            return ""
        found = differences(settings(self.config), settings(self.versus.config))
        kept = {key: pair for key, pair in found.items() if not (recipe_only and key.partition(".")[0] in _METHOD)}
        return in_words(kept, "{} is {}, not {}")


def tabulate(outcomes: Sequence[Outcome]) -> list[Figures]:
    return [
        {
            "Row": outcome.row.name,
            "Status": outcome.status,
            **(_accuracy(outcome) | _gain(outcome) if outcome.results else {}),
            **outcome.cost,
            **{f"Paper {column}": value for column, value in outcome.row.paper.items()},
            "Config": outcome.row.config.name,
            **(_provenance(outcome) if outcome.results else {}),
        }
        for outcome in outcomes
    ]


def _accuracy(outcome: Outcome) -> Figures:
    figures = {}
    for weather in ("", FOG):
        for tally in outcome.tallies(weather)[:1]:
            for metric in tally.metrics:
                name, values = metric + weather, outcome.values(metric, weather)
                figures[name] = float(np.mean(values))
                if metric in tally.resampled and len(values) == len(outcome.results):
                    figures[f"{name} low"], figures[f"{name} high"] = interval(outcome.resampled(metric, weather))
    if len(outcome.results) > 1:
        figures["SD over seeds"] = float(np.std(outcome.values("mAP50"), ddof=1))
    return figures


def _gain(outcome: Outcome) -> Figures:
    if not (other := outcome.versus) or not other.results:
        return {}
    figures: Figures = {"Over": other.label, "Differs in": outcome.changes()}
    if outcome.runs[0].data.key != other.runs[0].data.key or (outcome.mark == OUR_COPY) != (other.mark == OUR_COPY):
        return figures | {"Verdict": "not comparable"}
    for weather in ("", FOG) if outcome.tallies(FOG) and other.tallies(FOG) else ("",):
        name, means = f"Gain{weather}", [np.mean(each.values("mAP50", weather)) for each in (outcome, other)]
        low, high = interval(outcome.resampled("mAP50", weather) - other.resampled("mAP50", weather))
        figures |= {name: float(means[0] - means[1]), f"{name} low": low, f"{name} high": high}
    verdict = "better" if figures["Gain low"] > 0 else "worse" if figures["Gain high"] < 0 else "within noise"
    return figures | {"Verdict": verdict + (", on another recipe" if outcome.changes(recipe_only=True) else "")}


def _provenance(outcome: Outcome) -> Figures:
    facts = [result.facts for result in outcome.results.values()]
    figures: Figures = {
        key.capitalize(): "; ".join(dict.fromkeys(each.get(key, "not recorded") for each in facts))
        for key in ("schedule", "pretraining", "hardware", "commit", "versions", "split")
    }
    seconds = [each.get("processor_seconds") or each["history"][-1]["seconds"] for each in facts]
    return figures | {
        "Epochs": len(facts[0]["history"]),
        **({"Jobs": facts[0]["jobs"]} if "jobs" in facts[0] else {}),
        "Minutes": float(np.mean(seconds)) / 60,
        "Clock": "processor" if facts[0].get("processor_seconds") else "elapsed",
        "Seeds": " ".join(str(run.config.seed) for run in outcome.results),
        "Leaky": "yes" if facts[0]["leaky"] else "no",
    }
