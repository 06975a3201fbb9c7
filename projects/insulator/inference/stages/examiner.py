"""The last stage of a model with an examiner, which gives each candidate a second opinion and a better box."""

from dataclasses import replace

import numpy as np

from insulator.core.kinds import Bounds, Count, Positive, Share
from insulator.inference.boxes import Detections, area, centres, one_for_each
from insulator.inference.cutting import Flips, cut_window
from insulator.inference.search import Eye, Opinion, Search, Stage, WindowMaps
from insulator.inference.string_map import band_at


class Examiner(Stage, frozen=True):
    side: Count = 140  # of a window, in pixels; the network's own
    span: Positive = 5.0  # a window is this many times as wide as its candidate,
    width: Bounds = (2.8, 6.5)  # within these bounds in disc radii: a gap needs its neighbours, and a mark its detail
    candidate_score: Share = 0.02
    max_candidates: Count = 14
    looks: tuple[tuple[Positive, Flips], ...] = ((1.0, 0),)
    reach: Share = 0.14
    share: Share = 0.5
    unseen: Share = 0.01

    def __post_init__(self) -> None:
        self.check_bounds("width")

    def width_for(self, box: np.ndarray, radius: float) -> float:
        return float(np.clip(self.span * np.sqrt(area(box)), self.width[0] * radius, self.width[1] * radius))

    def __call__(self, search: Search, eye: Eye) -> Search:
        assert eye.examiner
        found, label, opinions = search.found, eye.spec.string_label, []
        boxes, is_defect = found.boxes.copy(), found.labels != label
        second = np.full(len(found), self.unseen, np.float32)
        for index in np.flatnonzero(is_defect & (found.scores >= self.candidate_score))[: self.max_candidates]:
            centre = centres(boxes[index])
            band = band_at(centre, search.discs or search.bands)
            width = self.width_for(boxes[index], band.radius if band else np.sqrt(area(boxes[index])) / 2)
            pixels, matrix = cut_window(search.photo, centre, np.eye(2) * width, self.side)
            maps = WindowMaps(*(each[0] for each in eye.examiner(pixels[None])))
            offsets = (np.arange(len(maps.gaps)) + 0.5) / len(maps.gaps) - 0.5
            heat = maps.scores[..., found.labels[index]] * (np.hypot(offsets, offsets[:, None]) < self.reach)
            weights = heat**3 / (heat**3).sum()
            box = np.tensordot(weights, maps.boxes).reshape(2, 2) @ matrix[:, :2].T + matrix[:, 2]
            second[index], boxes[index] = heat.max(), box.ravel().clip(0, search.photo.size * 2)
            opinions.append(Opinion(boxes[index], float((weights * maps.gaps).sum()), maps.features.mean((0, 1))))
        scores = np.where(is_defect, found.scores ** (1 - self.share) * second**self.share, found.scores)
        found = Detections(boxes, scores, found.labels, found.unexamined)
        return replace(search, found=one_for_each(found, label, eye.spec.max_boxes), opinions=opinions)
