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
from insulator.inspection.defects.sightlines import COMPASS_ERROR, DISC, Rays

_ANYWHERE = 30.0  # metres: the standard error of a point before any ray
_NEW = math.log(5e-4)  # the density of rays that show something new, per square metre and unit of log depth
_APART = math.log(3e-4)  # and that of the offsets between two defects, per cubic metre and unit of log size
_FAMILIAR = 6  # a defect with more sightings is the likelier to be seen again, up to so many
_SURE = 0.9  # the least probability with which a ray stays in its group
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


def meetings(rays: Rays) -> tuple[list[Meeting], float]:
    """Every ray is in one meeting. The number is the compass's error, in radians clockwise."""
    scene = _Scene(rays)
    for _ in range(_SWEEPS):
        before = scene.partition()
        for photo in scene.order:
            scene.assign(photo)
        scene.refit()
        scene.merge()
        if scene.partition() == before:
            break
    scene.owner[scene.certainty < _SURE] = -1
    scene.refit()
    return list(scene.meetings()), float(scene.mean[0])


class _Scene:
    """The state is the compass's error, and then four numbers for each defect."""

    def __init__(self, rays: Rays) -> None:
        self.rays, self.agreement = rays, Agreement(rays)
        self.rows = [np.flatnonzero(rays.photo == photo) for photo in range(rays.photo.max() + 1)]
        self.order = sorted(range(len(self.rows)), key=lambda photo: -len(self.rows[photo]))
        self.owner, self.certainty = np.full(len(rays), -1), np.ones(len(rays))
        self.mean, self.covariance = np.zeros(1), np.array([[COMPASS_ERROR**2]])
        self.evidence: dict[int, _Evidence] = {}

    @property
    def defects(self) -> np.ndarray:
        return self.mean[1:].reshape(-1, 4)

    def partition(self) -> set[tuple[int, ...]]:
        return {tuple(np.flatnonzero(self.owner == defect)) for defect in range(len(self.defects))}

    def meetings(self) -> Iterator[Meeting]:
        for defect, state in enumerate(self.defects):
            own = _columns(defect)[:3]
            yield Meeting(np.flatnonzero(self.owner == defect).tolist(), state[:3], self.covariance[np.ix_(own, own)])
        for row in np.flatnonzero(self.owner < 0).tolist():
            yield Meeting([row], self._prior(row)[0][:3], np.eye(3) * _ANYWHERE**2)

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
        priors = [(np.zeros(1), np.array([COMPASS_ERROR**2])), *map(self._prior, owned[first])]
        mean, variance = map(np.concatenate, zip(*priors, strict=True))
        seen = {photo: own for photo, rows in enumerate(self.rows) if len(own := rows[self.owner[rows] >= 0])}
        for _ in range(2):
            self.evidence = {photo: self._evidence(own, self.owner[own], fitted=True) for photo, own in seen.items()}
            information, pull = np.diag(1 / variance), mean / variance
            for columns, slopes, values, noise in self.evidence.values():
                weighted = np.linalg.solve(noise, slopes).T
                information[np.ix_(columns, columns)] += weighted @ slopes
                pull[columns] += weighted @ values
            self.covariance = np.linalg.inv(information)
            self.mean = self.covariance @ pull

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

    def _prior(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variances of a defect that this ray is the first to show."""
        point = self.rays.origin[row] + self.rays.way[row] * self.rays.depth(np.array(row), math.log(DISC))
        return np.r_[point, math.log(DISC)], np.array([*[_ANYWHERE] * 3, self.rays.size_varies[row]]) ** 2

    def _start(self, row: int) -> None:
        """A defect whose last ray has left is independent of all the others again, so its place can be reused."""
        defect = int(np.bincount(self.owner + 1, minlength=len(self.defects) + 2)[1:].argmin())
        if defect >= _MOST_DEFECTS:
            return
        if defect == len(self.defects):
            self.mean, self.covariance = np.pad(self.mean, (0, 4)), np.pad(self.covariance, (0, 4))
        own, self.owner[row] = _columns(defect), defect
        self.covariance[own], self.covariance[:, own] = 0, 0
        self.mean[own], self.covariance[own, own] = self._prior(row)

    def _evidence(self, rows: np.ndarray, defects: np.ndarray, *, fitted: bool = False) -> _Evidence:
        """That each of `rows` shows the defect beside it. A defect may stand there several times, as a candidate."""
        states = self.defects[defects]
        depth = self.rays.depth(rows, states[:, 3])
        if fitted:
            depth = np.clip(
                ((states[:, :3] - self.rays.origin[rows]) * self.rays.way[rows]).sum(1), depth / 2, depth * 2
            )
        own, values, compass, pose, errors = self.rays.measurements(rows, depth)
        noise = (shared := pose.reshape(values.size, -1)) @ shared.T + np.diag(errors.ravel() ** 2)
        slopes = (own[:, :, None] * np.eye(len(rows))[:, None, :, None]).reshape(3 * len(rows), -1)
        return _Evidence(np.r_[0, _columns(defects).ravel()], np.c_[compass.ravel(), slopes], values.ravel(), noise)

    def _update(self, evidence: _Evidence, sign: int) -> None:
        """Kalman's step, which a `sign` of -1 undoes."""
        columns, slopes, values, noise = evidence
        cross = slopes @ self.covariance[columns]
        gain = np.linalg.solve(cross[:, columns] @ slopes.T + sign * noise, cross).T
        self.mean += gain @ (values - slopes @ self.mean[columns])
        self.covariance -= gain @ cross
        self.covariance = (self.covariance + self.covariance.T) / 2

    def _candidates(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pairs of an index into `rows` and a defect near that ray, with the log odds of each before any geometry."""
        rays, owned = self.rays, np.flatnonzero(self.owner >= 0)
        sightings, labels = np.bincount(self.owner[owned], minlength=len(self.defects)), np.full(len(self.defects), -1)
        labels[self.owner[owned]] = rays.label[owned]
        ray, defect = np.nonzero(rays.label[rows, None] == labels)
        if not len(ray):
            return ray, defect, np.zeros(0)
        own, states = _columns(defect), self.defects[defect]
        slopes, values, compass, pose, errors = rays.measurements(rows[ray], rays.depth(rows[ray], states[:, 3]))
        noise = pose @ pose.mT + errors[..., None] ** 2 * np.eye(3)
        spread = slopes @ self.covariance[own[:, :, None], own[:, None]] @ slopes.mT + noise
        odds = np.log(np.minimum(sightings[defect], _FAMILIAR)) - _NEW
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
            columns, slopes, values, noise = self._evidence(rows[ray], defect)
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
        agrees, rivals = chosen == chosen[0], (chosen != chosen[0]) & (chosen >= 0)
        return chosen[0], np.where(chosen[0] < 0, 1, weights @ agrees / (weights @ (agrees | rivals)))


def _columns(defects: np.ndarray | int) -> np.ndarray:
    return 1 + 4 * np.asarray(defects)[..., None] + np.arange(4)


def _log_density(miss: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    distance = np.vecdot(miss, np.linalg.solve(covariance, miss[..., None])[..., 0])
    return -(distance + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
