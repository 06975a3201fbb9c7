"""How far AP would move on another sample of as many photos."""

from collections.abc import Mapping

import numpy as np

from insulator.evaluation.matching import Matches
from insulator.evaluation.metrics import weighted_ap

RESAMPLES = 1000


def resample_ap(matches: Mapping[str, Matches]) -> dict[str, np.ndarray]:
    """Each AP figure on RESAMPLES draws of the photos, with replacement.

    The draws depend on the number of photos alone. Two models' results on one split are therefore paired, and their
    difference is the bootstrap of the difference.
    """
    photos = len(next(iter(matches.values())).truths)
    rng = np.random.default_rng(0)
    weights = [np.bincount(rng.integers(photos, size=photos), minlength=photos) for _ in range(RESAMPLES)]
    return weighted_ap(matches, np.array(weights, np.int32))


def interval(resampled: np.ndarray) -> tuple[float, float]:
    """The middle 95%."""
    low, high = np.nanpercentile(resampled, (2.5, 97.5))
    return float(low), float(high)
