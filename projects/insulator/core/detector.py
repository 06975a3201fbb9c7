"""Photos in, boxes out. Validation, testing and inspection all detect through this one class."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from insulator.core.boxes import Detections, area, nms
from insulator.core.letterbox import View, whole_view
from insulator.core.photo import Photo
from insulator.core.second_pass import look_again
from insulator.core.spec import ModelSpec

Network = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""(B, H, W, 3) RGB bytes to (B, A, 4) boxes in those pixels and their (B, A, classes) scores, before NMS."""

SCORING_THRESHOLD = 0.001  # low enough that AP sees the whole precision-recall curve
_CANDIDATES = 3000  # boxes of one view that go into NMS


class Detector:
    """Keeps no state between calls, so threads may share it if they may share `network`."""

    def __init__(self, network: Network, spec: ModelSpec) -> None:
        self.network, self.spec = network, spec

    def __call__(self, photos: Sequence[Photo], min_score: float = SCORING_THRESHOLD) -> list[Detections]:
        """For each photo, its detections with the best first."""
        views = [whole_view(photo, self.spec) for photo in photos]
        if self.spec.second_pass and self.spec.string_class in self.spec.classes:
            # Weak boxes vote too, so they are kept whatever `min_score` is, and it changes no score.
            look = partial(self._look, min_score=min(min_score, SCORING_THRESHOLD))
            found = [look_again(*pair, self.spec, look) for pair in zip(photos, look(views), strict=True)]
            found = [each[each.scores >= min_score] for each in found]
        else:
            found = self._look(views, min_score)
        return [each[: self.spec.max_boxes] for each in found]

    def _look(self, views: Sequence[View], min_score: float) -> list[Detections]:
        """Views of one shape go through the network together."""
        by_shape = defaultdict(list)
        for index, view in enumerate(views):
            by_shape[view.pixels.shape].append(index)
        found = {}
        for indices in by_shape.values():
            boxes, scores = self.network(np.stack([views[index].pixels for index in indices]))
            for row, index in enumerate(indices):
                found[index] = self._select(views[index], boxes[row], scores[row], min_score)
        return [found[index] for index in range(len(views))]

    def _select(self, view: View, boxes: np.ndarray, scores: np.ndarray, min_score: float) -> Detections:
        anchors, labels = np.nonzero(scores >= min_score)
        best = np.argsort(-scores[anchors, labels], kind="stable")[:_CANDIDATES]
        anchors, labels = anchors[best], labels[best]
        found = Detections(view.to_photo(boxes[anchors]), scores[anchors, labels], labels)
        return nms(found[area(found.boxes) > 0], self.spec.nms_iou)
