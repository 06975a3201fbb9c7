"""The last stage of a model with an examiner, which gives each candidate a second opinion and a better box."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import field

from insulator.core.kinds import Bounds, Count, Positive, Share
from insulator.inference.boxes import area, centres, one_for_each
from insulator.inference.cutting import Flips, cut_window, flipped
from insulator.inference.search import Eye, Opinion, Search, Stage, WindowMaps
from insulator.inference.stages.counting import Counting
from insulator.inference.string_map import band_at


class _Look(NamedTuple):
    score: float
    box: np.ndarray
    gap: float
    features: np.ndarray


class Examiner(Stage, frozen=True):
    side: Count = 140  # of a window, in pixels; the network's own
    span: Positive = 5.0  # a window is this many times as wide as its candidate,
    width: Bounds = (2.8, 6.5)  # within these bounds in disc radii: a gap needs its neighbours, and a mark its detail
    candidate_score: Share = 0.04  # a box of the first network with this score gets a window
    max_candidates: Count = 14
    looks: tuple[tuple[Positive, Flips], ...] = ((1.0, 0), (0.7, 3))  # each is a gain on the width, and flips
    again: Share = 0.2  # only a chip or mark that scores this after the first look gets the others
    reach: Share = 0.14  # the cells within this share of the width from the middle speak for the candidate,
    sharpness: Positive = 3.0  # each with its score to this power
    share: Share = 0.5  # the examiner's, in the geometric mean of the two networks' scores
    unseen: Share = 0.005  # stands for its score of a candidate that got no window
    move: tuple[Share, Share] = (1.0, 0.25)  # how far the box of a chip or mark, and of a gap, goes to the examiner's
    gap_doubt: tuple[Share, Share] = (0.3, 0.7)  # between these chances, it is not said whether a disc is missing
    counting: Counting = Counting()
    # From reviews, by class: weights of the features and a bias, which add to a score's logit.
    learned: dict[str, tuple[float, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.check_bounds("width", "gap_doubt")
        if not self.looks:
            raise ValueError("an examiner needs one of `looks` at least")

    def width_for(self, box: np.ndarray, radius: float) -> float:
        return float(np.clip(self.span * np.sqrt(area(box)), self.width[0] * radius, self.width[1] * radius))

    def __call__(self, search: Search, eye: Eye) -> Search:
        found, label, opinions = search.found, eye.spec.string_label, []
        boxes, is_defect = found.boxes.copy(), found.labels != label
        scores = np.where(is_defect, self._joined(found.scores, self.unseen), found.scores)
        # No window is spent on a candidate that would be dropped whatever it showed.
        wanted = np.broadcast_to(0 if self.learned else eye.wanted, len(eye.spec.classes))[found.labels]
        for index in np.flatnonzero(is_defect & (found.scores >= self.candidate_score))[: self.max_candidates]:
            if self._joined(found.scores[index], 1.0) < wanted[index]:
                continue
            looks = [self._look(search, eye, index, *self.looks[0])]
            if self._joined(found.scores[index], looks[0].score) >= self.again and looks[0].gap < self.gap_doubt[1]:
                looks += [self._look(search, eye, index, *look) for look in self.looks[1:]]
            seconds = [look.score for look in looks]
            _, box, gap, features = (np.average(each, 0, seconds) for each in zip(*looks, strict=True))
            boxes[index] += np.interp(gap, (0, 1), self.move) * (box.clip(0, search.photo.size * 2) - boxes[index])
            score = float(self._joined(found.scores[index], np.mean(seconds)))
            kind = int(found.labels[index])
            scores[index] = score = adjusted(score, features, self.learned.get(eye.spec.classes[kind], ()))
            opinions.append(Opinion(boxes[index], kind, score, float(gap), features))
        found = one_for_each(replace(found, boxes=boxes, scores=scores), label, eye.spec.max_boxes)
        return replace(search, found=found, opinions=opinions)

    def _joined(self, first: np.ndarray, second: float | np.floating) -> np.ndarray:
        return first ** (1 - self.share) * np.float32(second) ** self.share

    def _look(self, search: Search, eye: Eye, index: int, gain: float, flips: int) -> _Look:
        assert eye.examiner
        box, label = search.found.boxes[index], search.found.labels[index]
        band = band_at(centres(box), search.discs or search.bands)
        width = gain * self.width_for(box, band.radius if band else float(np.sqrt(area(box))) / 2)
        pixels, matrix = cut_window(search.photo, centres(box), flipped(np.eye(2), flips) * width, self.side)
        maps = WindowMaps(*(each[0] for each in eye.examiner(pixels[None])))
        heat = np.maximum(maps.scores[..., label], 1e-6) * self._near(len(maps.scores))
        weights = (heat / heat.max()) ** self.sharpness
        weights /= weights.sum()
        corners = np.tensordot(weights, maps.boxes).reshape(2, 2) @ matrix[:, :2].T + matrix[:, 2]
        features = maps.features[self._near(len(maps.features))].mean(0)
        return _Look(float(heat.max()), np.r_[corners.min(0), corners.max(0)], (weights * maps.gaps).sum(), features)

    def _near(self, cells: int) -> np.ndarray:
        """The middle cells always are."""
        offsets = (np.arange(cells) + 0.5) / cells - 0.5
        return np.hypot(offsets, offsets[:, None]) <= max(self.reach, 0.75 / cells)


def adjusted(score: float, features: np.ndarray, learned: Sequence[float] | np.ndarray) -> float:
    """A score after what was learned from reviews."""
    if not len(learned):
        return score
    odds = score / max(1 - score, 1e-6) * np.exp(np.clip(features @ learned[:-1] + learned[-1], -30, 30))
    return float(odds / (1 + odds))
