"""One model's detections on one split, and every figure that follows from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from insulator.datasets.record import Record
from insulator.evaluation.counts import confusion_matrix, defect_figures, precision_recall
from insulator.evaluation.matching import Matches, match
from insulator.evaluation.metrics import interval, resample_ap, weighted_ap
from insulator.inference.boxes import Detections
from insulator.inference.roles import Roles


@dataclass(frozen=True)
class Tally:
    """Which detections were correct. The figures and the plots follow from it, with no photo and no true box."""

    matches: Mapping[str, Matches]
    thresholds: Mapping[str, float]
    labelled: tuple[str, ...]
    confusion: np.ndarray

    @property
    def photos(self) -> int:
        return len(next(iter(self.matches.values())).truths)

    @cached_property
    def resampled(self) -> dict[str, np.ndarray]:
        return resample_ap(self.matches)

    @cached_property
    def metrics(self) -> dict[str, float]:
        """`average_precision`'s figures, "P <class>", "R <class>" and "F1 <class>", and their means over classes."""
        ap = weighted_ap(self.matches, np.ones((1, self.photos), np.int64))
        present = [name for name, each in self.matches.items() if each.truths.any()]
        by_class = {name: precision_recall(self.matches[name], self.thresholds[name]) for name in present}
        return {
            **{name: float(values[0]) for name, values in ap.items()},
            **{key: fmean([each[key] for each in by_class.values()] or [0]) for key in ("P", "R", "F1")},
            **{f"{key} {name}": value for name, each in by_class.items() for key, value in each.items()},
        }


@dataclass(frozen=True)
class Scored:
    records: Sequence[Record]
    found: Sequence[Detections]
    classes: tuple[str, ...]  # the dataset's, and then `unlabelled`
    thresholds: Mapping[str, float]
    unlabelled: tuple[str, ...] = ()  # the model's classes that the dataset lacks
    string_class: str = "insulator"
    defects: Mapping[str, int] | None = None  # as in `ModelSpec`

    @property
    def labelled(self) -> tuple[str, ...]:
        return self.classes[: len(self.classes) - len(self.unlabelled)]

    @cached_property
    def tally(self) -> Tally:
        judged = [each[each.labels < len(self.labelled)] for each in self.found]
        confusion = confusion_matrix(self.records, judged, self.labelled, self.thresholds)
        return Tally(match(self.records, self.found, self.classes), self.thresholds, self.labelled, confusion)

    @property
    def matches(self) -> Mapping[str, Matches]:
        return self.tally.matches

    @property
    def resampled(self) -> dict[str, np.ndarray]:
        return self.tally.resampled

    @property
    def metrics(self) -> dict[str, float]:
        return self.tally.metrics

    @property
    def confusion(self) -> np.ndarray:
        return self.tally.confusion

    def summary(self) -> dict[str, Any]:
        """Plain values, as metrics.json holds them."""
        defects = defect_figures(
            self.records,
            self.found,
            self.classes,
            self.thresholds,
            string_class=self.string_class,
            defects=self.defects,
            unlabelled=self.unlabelled,
        )
        roles = Roles.of(self.classes, self.string_class, self.defects)
        return {
            "photos": len(self.records),
            "boxes": {name: int(self.matches[name].truths.sum()) for name in self.labelled},
            "thresholds": dict(self.thresholds),
            "metrics": self.metrics,
            "intervals": {name: interval(values) for name, values in self.resampled.items()},
            "defect_classes": [name for name in self.classes if name in roles.defects],
            "defects": {name: {**each._asdict(), "percent": each.percent} for name, each in defects._asdict().items()},
            "confusion": self.confusion.tolist(),
        }
