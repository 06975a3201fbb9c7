"""Choosing the least score that makes a finding."""

from collections.abc import Sequence

import numpy as np

from insulator.datasets.record import Record
from insulator.evaluation.matching import Matches, match
from insulator.inference.boxes import Detections

DEFAULT_THRESHOLD = 0.25  # for a class that the photos say nothing about

# Even steps in log-odds from 0.001 to 0.999, so that a model whose scores are all low is served as well as any.
_CANDIDATES = (1 / (1 + np.exp(-np.linspace(-6.9, 6.9, 691)))).round(4)
_WINDOW = np.hanning(51)  # ±0.12 around a score of 0.5. On a few dozen photos the raw peak is one lucky box


def choose_thresholds(
    records: Sequence[Record], found: Sequence[Detections], classes: Sequence[str]
) -> dict[str, float]:
    """For each class, the threshold with the best smoothed F1 at IoU 0.5. Give it photos that were not trained on."""
    return {name: _best(matches) for name, matches in match(records, found, classes).items()}


def _best(matches: Matches) -> float:
    if not matches.correct.any():
        return DEFAULT_THRESHOLD
    findings, hits = _counts(matches)
    f1 = 2 * hits / (findings + matches.truths.sum())
    smooth = np.convolve(np.pad(f1, len(_WINDOW) // 2, mode="edge"), _WINDOW, mode="valid")
    plateau = np.flatnonzero(np.isclose(smooth, smooth.max(), rtol=1e-9))
    return float(_CANDIDATES[plateau[len(plateau) // 2]])


def _counts(matches: Matches) -> tuple[np.ndarray, np.ndarray]:
    """At each candidate threshold: how many findings, and how many of them correct."""
    findings = np.searchsorted(-matches.scores, -_CANDIDATES, side="right")
    return findings, np.append(0, matches.correct[:, 0].cumsum())[findings]
