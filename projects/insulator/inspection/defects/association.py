"""Which rays meet at one defect.

All of a tower's defects are estimated together, as one Gaussian, because the rays of a photo share its errors. Each
photo in turn is taken out, and its rays are given to the defects that the other photos predict, one ray to each at
most. A ray that fits none starts a defect. In the end, a ray that fits two defects is given to neither.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from insulator.inspection.defects.counting import Agreement
from insulator.inspection.defects.sightlines import COMPASS_ERROR, Rays

_ANYWHERE = 30.0  # metres: the standard error of a point before any ray
_USUAL_DEPTH = 12.0
_NEW = math.log(5e-4)  # the density of rays that show something new, per square metre and unit of log depth
_APART = math.log(3e-4)  # and that of the offsets between two defects, per cubic metre and unit of log size
# A defect with more sightings is the likelier to be seen again, up to so many. One that is seen once is often false.
_FAMILIAR, _OFTEN_FALSE = 20, 0.7
_ROUGHEST = 2.5  # times the usual errors of a photo's pose
_SURE = 0.97  # the least probability with which a ray stays in its group
_LONE_RIVAL = 0.15
_RAYS_TO_TRY = 200  # over all starts but the first
_RIVAL_SCENE = 3.0  # log odds within which another outcome counts as a doubt
_SWEEPS, _RIVALS, _BEAM = 4, 6, 24
_MOST_DEFECTS = 200  # a step's cost grows with their square. Rays beyond them stay alone


class Meeting(NamedTuple):
    rows: list[int]
    point: np.ndarray  # (3,)
    covariance: np.ndarray  # (3, 3)


class _Evidence(NamedTuple):
    """`slopes @ state[columns] = values + noise`."""

    columns: np.ndarray
    slopes: np.ndarray
    values: np.ndarray
    noise: np.ndarray
    pose: np.ndarray  # `pose @ pose.T` is the part of `noise` that comes from the photo's pose


def meetings(rays: Rays, starts: int = 6) -> tuple[list[Meeting], float]:
    """Every ray is in one meeting. The number is the compass's error, in radians clockwise."""
    agreement, random = Agreement(rays), np.random.default_rng(0)
    # Early mistakes can hold, above all among few rays, so the photos are tried in several orders.
    scenes = [_Scene(rays, agreement).settled(random) for _ in range(min(starts, 1 + _RAYS_TO_TRY // len(rays)))]
    best = max(scenes, key=lambda scene: scene.score)
    for rival in scenes:
        if rival.score > best.score - _RIVAL_SCENE:
            best.doubt(rival.owner)
    best.owner[best.certainty < _SURE] = -1
    best.refit()
    return list(best.meetings()), float(best.mean[0])


def meeting_of(rays: Rays) -> tuple[list[Meeting], float]:
    """As `meetings`, for rays of different photos that are known to show one defect."""
    scene = _Scene(rays, Agreement(rays))
    scene.owner[:], scene.mean = 0, np.r_[0, scene.prior(0)[0]]
    scene.refit()
    return list(scene.meetings()), float(scene.mean[0])


class _Scene:
    """The state is the compass's error, and then four numbers for each defect."""

    def __init__(self, rays: Rays, agreement: Agreement) -> None:
        self.rays, self.agreement, self.score = rays, agreement, 0.0
        self.rows = [np.flatnonzero(rays.photo == photo) for photo in range(rays.photo.max() + 1)]
        self.owner, self.certainty = np.full(len(rays), -1), np.ones(len(rays))
        self.mean, self.covariance = np.zeros(1), np.array([[COMPASS_ERROR**2]])
        self.evidence: dict[int, _Evidence] = {}
        self.roughness = 1.0  # this flight's errors of pose, over the usual ones

    @property
    def defects(self) -> np.ndarray:
        return self.mean[1:].reshape(-1, 4)

    def settled(self, random: np.random.Generator) -> _Scene:
        """Photos with more rays come first, on the whole, because they tell neighbours apart."""
        order = np.argsort([-len(rows) for rows in self.rows] - 2.5 * random.random(len(self.rows))).tolist()
        for _ in range(_SWEEPS):
            before = self.partition()
            for photo in order:
                self.assign(photo)
            self.refit()
            self.weigh_errors()
            self.merge()
            if self.partition() == before:
                break
        return self

    def doubt(self, other: np.ndarray) -> None:
        """Where another outcome puts rays of two groups together, those that it has moved are uncertain."""
        for defect in np.unique(other[other >= 0]):
            rows = np.flatnonzero((other == defect) & (self.owner >= 0))
            rows = rows[self._sightings()[self.owner[rows]] > 1]
            if len(rows):
                self.certainty[rows[self.owner[rows] != np.bincount(self.owner[rows]).argmax()]] = 0

    def partition(self) -> set[tuple[int, ...]]:
        return {tuple(np.flatnonzero(self.owner == defect)) for defect in range(len(self.defects))}

    def meetings(self) -> Iterator[Meeting]:
        for defect, state in enumerate(self.defects):
            own = _columns(defect)[:3]
            yield Meeting(np.flatnonzero(self.owner == defect).tolist(), state[:3], self.covariance[np.ix_(own, own)])
        for row in np.flatnonzero(self.owner < 0).tolist():
            yield Meeting([row], self.prior(row)[0][:3], np.eye(3) * _ANYWHERE**2)

    def assign(self, photo: int) -> None:
        rows = self.rows[photo]
        if photo in self.evidence:
            self._update(self.evidence.pop(photo), -1)
        self.owner[rows] = -1
        self.owner[rows], self.certainty[rows] = self._choose(rows)
        for row in rows[self.owner[rows] < 0]:
            self._start(row)
        if len(rows := rows[self.owner[rows] >= 0]):
            self.evidence[photo] = self._evidence(rows, self.owner[rows])
            self._update(self.evidence[photo], 1)

    def refit(self) -> None:
        """Drop the defects that have no ray, and solve for the others anew: two steps of Gauss and Newton's method."""
        owned = np.flatnonzero(self.owner >= 0)
        kept, first, self.owner[owned] = np.unique(self.owner[owned], return_index=True, return_inverse=True)
        self.mean = np.r_[self.mean[0], self.defects[kept].ravel()]
        priors = [(np.zeros(1), np.array([COMPASS_ERROR**2])), *map(self.prior, owned[first])]
        mean, variance = map(np.concatenate, zip(*priors, strict=True))
        seen = {photo: own for photo, rows in enumerate(self.rows) if len(own := rows[self.owner[rows] >= 0])}
        for _ in range(2):
            self.evidence = {photo: self._evidence(own, self.owner[own], fitted=True) for photo, own in seen.items()}
            information, pull = np.diag(1 / variance), mean / variance
            for columns, slopes, values, noise, _ in self.evidence.values():
                weighted = np.linalg.solve(noise, slopes).T
                information[np.ix_(columns, columns)] += weighted @ slopes
                pull[columns] += weighted @ values
            self.covariance = np.linalg.inv(information)
            self.mean = self.covariance @ pull
        # The logarithm of the rays' probability, if they are grouped so. The terms are those that `_choose` adds up.
        self.score = (_NEW + math.log(_ANYWHERE**3 * (2 * math.pi) ** 1.5 / _USUAL_DEPTH)) * len(kept)
        self.score -= (
            ((self.mean - mean) ** 2 / variance + np.log(variance)).sum() + np.linalg.slogdet(information)[1]
        ) / 2
        for columns, slopes, values, noise, _ in self.evidence.values():
            self.score += float(_log_density(values - slopes @ self.mean[columns], noise))
        for rows in self.partition():
            self.score += _familiarity(np.arange(1, len(rows))).sum() + (len(rows) - 1) * self.agreement.between(
                rows, rows
            )

    def weigh_errors(self) -> None:
        """Allow greater errors of pose if the fit needs them. Never smaller ones: photos in a row err alike."""
        found = expected = 5.0  # as if two photos had the errors that are allowed now
        for columns, slopes, values, noise, pose in self.evidence.values():
            blame = np.linalg.solve(noise, pose).T
            found += ((blame @ (values - slopes @ self.mean[columns])) ** 2).sum()
            expected += np.trace(
                blame @ (noise - slopes @ self.covariance[np.ix_(columns, columns)] @ slopes.T) @ blame.T
            )
        self.roughness = min(max(self.roughness * math.sqrt(found / expected) * 1.1, 1), _ROUGHEST)

    def merge(self) -> None:
        """Join defects that stand in one place and share no photo, as when each began from one side of the tower."""
        number, owned = len(self.defects), np.flatnonzero(self.owner >= 0)
        shows, labels = np.zeros((number, len(self.rows))), np.zeros(number)
        shows[self.owner[owned], self.rays.photo[owned]], labels[self.owner[owned]] = 1, self.rays.label[owned]
        a, b = np.nonzero(np.triu((shows @ shows.T == 0) & (labels == labels[:, None]), 1))
        blocks = self.covariance[1:, 1:].reshape(number, 4, number, 4).swapaxes(1, 2)
        # Photos from one place share errors that the state does not know of, so no offset is surer than this.
        spread = blocks[a, a] + blocks[b, b] - blocks[a, b] - blocks[b, a] + np.diag([0.3, 0.3, 0.3, 0.1]) ** 2
        odds, joined = _log_density(self.defects[a] - self.defects[b], spread) - _APART, set[int]()
        for pair in np.argsort(-odds)[: (odds > 0).sum()]:
            ours, theirs = (np.flatnonzero(self.owner == defect) for defect in (a[pair], b[pair]))
            if joined.isdisjoint((a[pair], b[pair])) and odds[pair] + self.agreement.between(ours, theirs) > 0:
                joined |= {a[pair], b[pair]}
                self.owner[theirs] = a[pair]
        if joined:
            self.refit()

    def prior(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variances of a defect that this ray is the first to show."""
        point = self.rays.origin[row] + self.rays.way[row] * self.rays.depth(np.array(row), math.log(self.rays.size))
        return np.r_[point, math.log(self.rays.size)], np.array([*[_ANYWHERE] * 3, self.rays.size_varies[row]]) ** 2

    def _start(self, row: int) -> None:
        """A defect whose last ray has left is independent of all the others again, so its place can be reused."""
        defect = int(np.r_[self._sightings(), 0].argmin())
        if defect >= _MOST_DEFECTS:
            return
        if defect == len(self.defects):
            self.mean, self.covariance = np.pad(self.mean, (0, 4)), np.pad(self.covariance, (0, 4))
        own, self.owner[row] = _columns(defect), defect
        self.covariance[own], self.covariance[:, own] = 0, 0
        self.mean[own], self.covariance[own, own] = self.prior(row)

    def _evidence(self, rows: np.ndarray, defects: np.ndarray, *, fitted: bool = False) -> _Evidence:
        """That each of `rows` shows the defect beside it. A defect may stand there several times, as a candidate."""
        states = self.defects[defects]
        depth = self.rays.depth(rows, states[:, 3])
        if fitted:
            depth = np.clip(
                ((states[:, :3] - self.rays.origin[rows]) * self.rays.way[rows]).sum(1), depth / 2, depth * 2
            )
        own, values, compass, pose, errors = self.rays.measurements(rows, depth)
        pose = self.roughness * pose.reshape(values.size, -1)
        noise = pose @ pose.T + np.diag(errors.ravel() ** 2)
        slopes = (own[:, :, None] * np.eye(len(rows))[:, None, :, None]).reshape(3 * len(rows), -1)
        return _Evidence(
            np.r_[0, _columns(defects).ravel()], np.c_[compass.ravel(), slopes], values.ravel(), noise, pose
        )

    def _update(self, evidence: _Evidence, sign: int) -> None:
        """Kalman's step, which a `sign` of -1 undoes."""
        columns, slopes, values, noise, _ = evidence
        cross = slopes @ self.covariance[columns]
        gain = np.linalg.solve(cross[:, columns] @ slopes.T + sign * noise, cross).T
        self.mean += gain @ (values - slopes @ self.mean[columns])
        self.covariance -= gain @ cross
        self.covariance = (self.covariance + self.covariance.T) / 2

    def _candidates(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs of an index into `rows` and a defect near that ray, with the log odds of each before any geometry."""
        rays, owned = self.rays, np.flatnonzero(self.owner >= 0)
        sightings, labels = self._sightings(), np.full(len(self.defects), -1)
        labels[self.owner[owned]] = rays.label[owned]
        ray, defect = np.nonzero(rays.label[rows, None] == labels)
        if not len(ray):
            return ray, defect, np.zeros(0)
        own, states = _columns(defect), self.defects[defect]
        slopes, values, compass, pose, errors = rays.measurements(rows[ray], rays.depth(rows[ray], states[:, 3]))
        noise = self.roughness**2 * pose @ pose.mT + errors[..., None] ** 2 * np.eye(3)
        spread = slopes @ self.covariance[own[:, :, None], own[:, None]] @ slopes.mT + noise
        odds = _familiarity(sightings[defect]) - _NEW
        odds += np.array([self.agreement.with_each(row, self.owner, len(labels)) for row in rows])[ray, defect]
        alone = odds + _log_density(np.matvec(slopes, states) + compass * self.mean[0] - values, spread)
        best = np.lexsort((-alone, ray))
        best = best[(np.arange(len(ray)) - np.searchsorted(ray, ray) < _RIVALS) & (alone[best] > -4)]
        return ray[best], defect[best], odds[best]

    def _choose(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each ray's defect or -1, and how probable that is. A beam search, in which each choice informs the next."""
        ray, defect, odds = self._candidates(rows)
        chosen, scores = np.full((1, len(rows)), -1), np.zeros(1)
        if len(ray):
            columns, slopes, values, noise, _ = self._evidence(rows[ray], defect)
            misses = (slopes @ self.mean[columns] - values)[None]  # for each hypothesis in the beam
            spreads = (slopes @ self.covariance[np.ix_(columns, columns)] @ slopes.T + noise)[None]
        for index in np.unique(ray):
            options = np.flatnonzero(ray == index)
            own, rest = np.arange(3 * len(options)).reshape(-1, 3), slice(3 * len(options), None)
            miss, spread = misses[:, own], spreads[:, own[:, :, None], own[:, None]]
            gains = odds[options] + _log_density(miss, spread)
            gains[(chosen[:, :, None] == defect[options]).any(1)] = -np.inf
            table = scores[:, None] + np.c_[gains, np.zeros(len(gains))]
            best = np.argsort(-table, axis=None)[: min(_BEAM, (table > table.max() - 12).sum())]
            parent, option = np.unravel_index(best, table.shape)
            scores, chosen = table[parent, option], chosen[parent]
            chosen[:, index], taken = np.r_[defect[options], -1][option], option < len(options)
            option = np.where(taken, option, 0)
            cross = spreads[parent[:, None], own[option], rest] * taken[:, None, None]
            gain = np.linalg.solve(spread[parent, option], cross).mT
            misses = misses[parent, rest] - np.matvec(gain, miss[parent, option])
            spreads = spreads[parent, rest, rest] - gain @ cross
        weights = np.exp(scores - scores[0])
        # The doubt that counts is between two defects: whether a ray shows any of them is settled by the best score.
        # A lone finding stays on the list whatever becomes of this ray, so it is a lesser rival.
        threat = np.r_[np.where(self._sightings() > 1, 1, _LONE_RIVAL), 0][chosen]
        agrees = chosen == chosen[0]
        return chosen[0], np.where(chosen[0] < 0, 1, weights @ agrees / (weights @ np.where(agrees, 1, threat)))

    def _sightings(self) -> np.ndarray:
        return np.bincount(self.owner + 1, minlength=len(self.defects) + 1)[1:]


def _familiarity(sightings: np.ndarray) -> np.ndarray:
    return np.log(np.minimum(sightings, _FAMILIAR) - _OFTEN_FALSE)


def _columns(defects: np.ndarray | int) -> np.ndarray:
    return 1 + 4 * np.asarray(defects)[..., None] + np.arange(4)


def _log_density(miss: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    distance = np.vecdot(miss, np.linalg.solve(covariance, miss[..., None])[..., 0])
    return -(distance + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
