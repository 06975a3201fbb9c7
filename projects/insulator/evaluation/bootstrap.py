"""How far AP would move on another sample of as many photos."""

from collections.abc import Mapping

import numpy as np

from insulator.evaluation.matching import OVERLAPS, Matches
from insulator.evaluation.metrics import weighted_ap

RESAMPLES = 1000
_ELEMENTS = 500_000  # in the largest array at a time


def resample_ap(matches: Mapping[str, Matches]) -> dict[str, np.ndarray]:
    """Each AP figure on RESAMPLES draws of the photos, with replacement.

    The draws depend on the number of photos alone. Two models' results on one split are therefore paired, and their
    difference is the bootstrap of the difference.
    """
    photos = len(next(iter(matches.values())).truths)
    width = max(photos, *(max(len(each.scores), len(OVERLAPS) * each.correct.sum(0)[0]) for each in matches.values()))
    step = max(1, _ELEMENTS // width)
    rng = np.random.default_rng(0)
    parts = []
    for start in range(0, RESAMPLES, step):
        draws = [rng.integers(photos, size=photos) for _ in range(min(step, RESAMPLES - start))]
        parts.append(weighted_ap(matches, np.array([np.bincount(draw, minlength=photos) for draw in draws])))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.nanpercentile(resampled, (2.5, 97.5))
    return float(low), float(high)
