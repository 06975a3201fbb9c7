"""A disc's place in its string: whether two sights agree on it, and its number from the tower's end."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from insulator.inspection.defects.sightlines import Rays, share_along, unit

_PITCH = 0.58  # from one disc to the next, in their diameters
_PARALLEL = 0.35  # the sine of the angle up to which two rays see a string alike
_CERTAIN = 8.0  # log odds: the most that a place may count against two sights
_SURE = 0.95  # the least probability with which an end counts as the tower's
_MAJORITY = 0.7  # of the views that count a string, the share that must agree

Rows = Sequence[int] | np.ndarray


class Axis(NamedTuple):
    """The tower's upright axis."""

    at: np.ndarray  # (2,)
    error: float  # standard, in metres


class Count(NamedTuple):
    disc: int | None  # from the tower's end
    discs: int | None
    tower_first: dict[int, bool]  # by row, where it is known: whether the first of the place's ends is the tower's


class Agreement:
    """Log odds that two rays show one disc, from their places alone. They do not depend on the cameras' positions."""

    def __init__(self, rays: Rays) -> None:
        self._rays, self._span = rays, rays.ends[:, 1] - rays.ends[:, 0]
        self._length = np.linalg.norm(self._span, axis=1)
        self._share = np.array([share_along(sight) for sight in rays.sights])
        places = [sight.place for sight in rays.sights]
        self._disc, self._discs, self._missing = np.array(
            [(place.disc, place.discs, place.missing) if place else (None,) * 3 for place in places], float
        ).T
        self._rows: dict[int, np.ndarray] = {}

    def with_each(self, row: int, owner: np.ndarray, groups: int) -> np.ndarray:
        """The mean over each group's rays. `owner` gives each ray's group, or -1."""
        odds = self._with_all(row)
        known = ~np.isnan(odds) & (owner >= 0)
        return np.bincount(owner[known], odds[known], groups) / np.bincount(owner[known], minlength=groups).clip(1)

    def between(self, ours: Rows, theirs: Rows) -> float:
        """The mean over all pairs."""
        odds = np.array([self._with_all(row)[list(theirs)] for row in ours], float)
        return 0 if np.isnan(odds).all() else float(np.nanmean(odds))

    def _with_all(self, row: int) -> np.ndarray:
        """NaN where places say nothing."""
        if row not in self._rows:
            self._rows[row] = self._compare(row).astype(np.float16)
            self._rows[row][row] = np.nan
        return self._rows[row]

    def _compare(self, row: int) -> np.ndarray:
        span, length, share = self._span, self._length, self._share
        if np.isnan(share[row]):
            return np.full(len(share), np.nan)
        # Two views see the same part of a string across the plane of their rays, and parallel views see all the same.
        normal = np.cross(self._rays.way[row], self._rays.way)
        parallel = np.linalg.norm(normal, axis=1) < _PARALLEL
        ours, theirs = unit(normal) @ span[row], np.vecdot(unit(normal), span)
        upright = (np.abs(ours) > 0.3 * length[row]) & (np.abs(theirs) > 0.3 * length)
        same_way = np.select([parallel, upright], [span @ span[row], ours * theirs])  # 0 if it cannot be told
        crossed = np.maximum(np.abs(ours), np.abs(theirs)) > 3 * np.minimum(np.abs(ours), np.abs(theirs)) + 2.5
        # How much more of the string the other view shows, and how sure that is. Steel often hides an end.
        ratio = np.select([parallel, upright], [length / length[row], np.abs(theirs) / np.abs(ours).clip(1e-6)], 1)
        doubt = np.select([parallel, upright], [0.87, 0.8], 0.6)
        seen = np.minimum(ratio, 1 / ratio.clip(1e-6)) * doubt
        odds = []
        for sign, other, disc in ((1, share, self._disc), (-1, 1 - share, self._discs + 1 - self._disc)):
            apart = share[row] - other
            alike = np.log(0.6 * _normal(apart, 0.05) + 0.33 * _normal(apart, 0.15) + 0.07)
            # What one view shows must fit into what the other shows.
            excess = np.minimum(
                np.where(ratio > doubt, _outside(other, share[row], seen), np.inf),
                np.where(ratio * doubt < 1, _outside(share[row], other, seen), np.inf),
            )
            by_share = alike - (excess / 0.04) ** 2 / 2
            # Adjacent discs that are gone make one gap, so gaps one disc apart are a miscount. Chips may be so.
            step, more = self._disc[row] - disc, self._discs[row] - self._discs
            off = np.minimum(np.abs(step), np.abs(step - more))
            by_count = np.select([off == 0, off == 1], [2, -1 if self._missing[row] else -4], -_CERTAIN)
            both = np.where(
                np.abs(more) <= 1, by_count + np.minimum(by_share, 0) / 2, by_share - 2 * (np.abs(more) > 2)
            )
            odds.append(np.where(sign * same_way < 0, -np.inf, both))
        return np.where(np.isnan(share), np.nan, (np.maximum(*odds) - 5 * crossed).clip(-_CERTAIN))


def count_from_tower(rays: Rays, rows: Sequence[int], point: np.ndarray, axis: Axis | None, compass: float) -> Count:
    """`point` is the defect's, and `compass` the error of the rays' headings."""
    places = {row: place for row in rows if (place := rays.sights[row].place)}
    counted = {
        row: (place.disc, place.discs, place.missing or 1)
        for row, place in places.items()
        if place.disc and place.discs
    }
    if not counted:
        return Count(None, None, {})
    # Steel often hides a string's end, so a count that falls well short of half or more of the views is of a part.
    usual = statistics.median_high(discs for _, discs, _ in counted.values())
    counted = {row: count for row, count in counted.items() if count[1] >= usual - 1}
    places = {row: place for row, place in places.items() if row in counted or not place.disc}
    tower_first = _tower_first(rays, list(places), point, axis, compass)
    discs = agreed([discs for _, discs, _ in counted.values()])
    numbers = []
    for row, (disc, total, missing) in counted.items():
        from_other_end = total + 2 - disc - missing  # a gap has the number of its disc that is nearest to the tower
        if row in tower_first or disc == from_other_end:
            numbers.append((disc if tower_first.get(row, True) else from_other_end, total))
    number, out_of = agreed(numbers) or (None, None)
    return Count(number if out_of == discs else None, discs, tower_first)


def agreed[T](votes: Sequence[T]) -> T | None:
    return next((vote for vote, n in Counter(votes).most_common(1) if n >= _MAJORITY * len(votes)), None)


def _tower_first(rays: Rays, rows: list[int], point: np.ndarray, axis: Axis | None, compass: float) -> dict[int, bool]:
    """Weigh each way in which the string may leave the tower, by how usual it is and how well it fits the views."""
    ways = _all_ways()
    slope, level = np.degrees(np.arcsin(ways[:, 2])), unit(ways[:, :2])
    # A string hangs, alone or in a V, or the conductor pulls it outwards and a little down.
    hanging, pulled = _normal(slope + 90, 25) * 6, _normal(slope + 7, 7)
    if axis:
        offset = point[:2] - axis.at
        sin, cos = math.sin(compass), math.cos(compass)
        ahead, aside = (level @ np.array([[cos, -sin], [sin, cos]]) @ each for each in (offset, offset[::-1] * [1, -1]))
        spread = 1 + axis.error**2 + (0.25 * aside) ** 2  # at an angle of the line, strings are not square to the arm
        pulled = pulled * 2 / (1 + np.exp(np.clip(-2 * 2.0 * ahead / spread, -4, 4)))  # a disc is about 2 m out
    odds, spans = np.log(hanging + pulled + 1e-4), rays.ends[rows, 1] - rays.ends[rows, 0]
    fits = np.zeros(len(ways))
    for row, span in zip(rows, spans, strict=True):
        place, length = rays.sights[row].place, np.linalg.norm(span)
        seen = np.sqrt((1 - (ways @ rays.way[row]) ** 2).clip(1e-4))  # of its length
        turn = np.sqrt((1 - (ways @ unit(span) / seen) ** 2).clip(0)) / (0.05 / seen + 0.3 / max(length, 1))
        stretch = np.log((length + 0.5) / (place.discs * _PITCH * seen + 0.5)) / 0.17 if place and place.discs else 0
        fits -= np.minimum(turn**2 + stretch**2, 16) / 2
    weights = np.exp((odds := odds + fits * min(1, 6 / len(rows))) - odds.max())  # many views share their errors
    first = weights @ (ways @ spans.T > 0) / weights.sum()
    return {row: bool(each > 0.5) for row, each in zip(rows, first, strict=True) if max(each, 1 - each) >= _SURE}


@cache
def _all_ways(number: int = 6000) -> np.ndarray:
    """Unit vectors, spread evenly on Fibonacci's spiral."""
    up, turn = np.linspace(-1, 1, 2 * number + 1)[1::2], np.arange(number) * math.pi * (3 - math.sqrt(5))
    return np.c_[np.sqrt(1 - up**2) * np.cos(turn), np.sqrt(1 - up**2) * np.sin(turn), up]


def _normal(value: np.ndarray, error: float) -> np.ndarray:
    return np.exp(-((value / error) ** 2) / 2) / (error * math.sqrt(2 * math.pi))


def _outside(whole: np.ndarray, part: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """How far a share of a string is from all that a share of a part could mean, if the part is `seen` of it."""
    return np.maximum(part * seen - whole, whole - (part * seen + 1 - seen)).clip(0)
