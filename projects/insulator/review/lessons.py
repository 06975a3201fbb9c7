"""What a model can learn from reviews, the layer that learns it, and the check on towers that are kept from it."""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from insulator.core.errors import InsulatorError
from insulator.core.wording import count, short_hash
from insulator.inference.boxes import Corners, area, either_holds

_HELD_SHARE = 0.3  # of the defects
_MOST = {"train": 300, "test": 100}  # photos, which keeps a run short
_LEAST_RUNS = 8  # into which photos with no tower are cut, in the order of their names
_LUCK = 0.05  # the chance, at most, that an equal model would have done as well

_STEEP = 5.0  # the odds that a candidate is a defect grow as its score's odds to about this power
_MISS = 2.0  # a missed defect costs as much as so many false findings
_FREEDOM = 10.0  # the variance that the layer's logits are taken to have, before any review
_BIAS = 0.5  # the input that stands for it, where the features have a length of about 1
_NEWTON_STEPS = 15


class Lesson(NamedTuple):
    """A photo whose every finding has a verdict."""

    key: str
    tower: Hashable | None  # the same in every flight
    defects: np.ndarray  # (N, 4)
    labels: tuple[str, ...]  # their classes
    worth: int  # 2 if a reviewer corrected the model in it, 1 if she agreed with it, and 0 if it had no finding


class Lessons(NamedTuple):
    splits: dict[str, list[Lesson]]  # "train" and "test"
    description: str


def choose_lessons(lessons: Sequence[Lesson]) -> Lessons:
    """Whole towers are kept from training, because photos of one tower show the same defects."""
    groups, placed = _by_tower(lessons)
    groups.sort(key=lambda group: short_hash(min(lesson.key for lesson in group)))
    defects = [sum(len(lesson.defects) for lesson in group) for group in groups]
    if (with_defects := sum(map(bool, defects))) < 2:
        raise InsulatorError(
            f"learning needs confirmed defects on two towers, one to learn from and one to compare on, and there are "
            f"{with_defects}. A photo counts once each of its findings has a verdict"
        )
    splits: dict[str, list[Lesson]] = {"train": [], "test": []}
    held = sound = 0
    for group, n in zip(groups, defects, strict=True):
        sound += not n
        hold = (held < _HELD_SHARE * sum(defects) and held + n < sum(defects)) if n else sound % 3 == 0
        splits["test" if hold else "train"] += group
        held += n * hold
    splits = {name: _at_most(each, _MOST[name]) for name, each in splits.items()}
    (taught, found), (kept, wanted) = ((len(each), sum(len(one.defects) for one in each)) for each in splits.values())
    return Lessons(
        splits,
        f"Learning from {count(taught, 'photo')} with {count(found, 'defect')}, and keeping {count(kept, 'photo')} "
        f"with {count(wanted, 'defect')} to compare on."
        + (
            ""
            if placed
            else " Photos with no tower were divided in the order of their names, so one tower may be on both sides."
        ),
    )


def _by_tower(lessons: Sequence[Lesson]) -> tuple[list[list[Lesson]], bool]:
    """The groups, and whether every photo has a tower."""
    towers: dict[Hashable, list[Lesson]] = defaultdict(list)
    for lesson in lessons:
        towers[lesson.tower].append(lesson)
    homeless = towers.pop(None, [])
    length = max(1, min(20, len(homeless) // _LEAST_RUNS))
    return [*towers.values(), *(homeless[at : at + length] for at in range(0, len(homeless), length))], not homeless


def _at_most(lessons: Sequence[Lesson], most: int) -> list[Lesson]:
    """Corrections teach most, and then confirmed findings. Sound photos are at most as many as those, or 20."""
    ordered = sorted(lessons, key=lambda lesson: (-lesson.worth, short_hash(lesson.key)))
    judged = sum(lesson.worth > 0 for lesson in ordered)
    return ordered[: min(most, judged + max(20, judged))]


def fit_layer(features: np.ndarray, scores: np.ndarray, is_defect: np.ndarray, threshold: float) -> np.ndarray:
    """(D + 1,) weights and a bias for `inference.stages.examiner.adjusted`, from (N, D) features of judged candidates.

    It is a logistic regression on top of the scores, pulled towards no change, so that few verdicts move little.
    """
    middle, spread = features.mean(0), features.std(0)
    spread = (spread + 0.1 * spread.mean() + 1e-6) * np.sqrt(len(middle))
    inputs = np.column_stack([(features - middle) / spread, np.full(len(features), _BIAS)]).astype(np.float64)
    given = _STEEP * (_logit(scores) - _logit(np.array(threshold)))
    costs = np.where(is_defect, _MISS, 1)
    weights, pull = np.zeros(inputs.shape[1]), np.eye(inputs.shape[1]) / _FREEDOM
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh((given + inputs @ weights) / 2)) / 2
        slope = inputs.T @ (costs * (chances - is_defect)) + pull @ weights
        step = np.linalg.solve((inputs.T * costs * chances * (1 - chances)) @ inputs + pull, slope)
        weights -= step / max(1, np.abs(inputs @ step).max() / 2)  # a long step can overshoot for ever
    return np.r_[weights[:-1] / spread, weights[-1] * _BIAS - weights[:-1] / spread @ middle] / _STEEP


def _logit(scores: np.ndarray) -> np.ndarray:
    scores = scores.clip(1e-6, 1 - 1e-6)
    return np.log(scores / (1 - scores))


def hits(found: np.ndarray, defects: np.ndarray) -> np.ndarray:
    """(N, M). People draw boxes loosely, so a finding is on a defect if either holds the other's centre."""
    return either_holds(found, defects) & (area(found)[:, None] <= 10 * area(defects))


class Errors(NamedTuple):
    """A model's, on each of the photos that were kept from training."""

    missed: np.ndarray
    false: np.ndarray

    @classmethod
    def of(cls, lessons: Sequence[Lesson], found: Mapping[str, Sequence[Corners]]) -> Errors:
        missed, false = np.zeros((2, len(lessons)), int)
        for index, lesson in enumerate(lessons):
            on = hits(np.reshape(found.get(lesson.key, ()), (-1, 4)), lesson.defects)
            missed[index], false[index] = np.count_nonzero(~on.any(0)), np.count_nonzero(~on.any(1))
        return cls(missed, false)


def judge(old: Errors, new: Errors) -> tuple[bool, str]:
    """Whether the new model is better, by a sign test over the photos, and that in words."""
    gains = (old.missed + old.false) - (new.missed + new.false)
    better, worse = int((gains > 0).sum()), int((gains < 0).sum())
    luck = sum(math.comb(better + worse, n) for n in range(worse + 1)) / 2 ** (better + worse)
    tally = f"fewer errors on {count(better, 'photo')} and more on {worse}"
    if new.missed.sum() > old.missed.sum():
        return False, "The new model is no better: it misses more defects. Keep the old one."
    if gains.sum() <= 0:
        return False, "The new model is no better: it makes no fewer errors. Keep the old one."
    if luck > _LUCK:
        return (
            False,
            f"The new model is not shown to be better: {tally} could be luck. Keep the old one for now.",
        )
    return True, f"The new model is better: it makes {tally}."
