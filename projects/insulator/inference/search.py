"""What the stages of detection pass to each other, and their one way of using the network."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import Detections, area, nms, voted
from insulator.inference.spec import ModelSpec
from insulator.inference.string_map import Band

Network = Callable[[np.ndarray], tuple[np.ndarray, ...]]
"""(B, H, W, 3) RGB bytes to (B, A, 4) boxes in those pixels and their (B, A, classes) scores, before NMS.

A network that can cut strips also gives its string maps.
"""

WEAKEST_VOTE = 0.02  # for a model that cuts strips
_VOTES_FOR = 0.4  # IoU
_CANDIDATES = 3000  # boxes of one view that go into NMS
_NO_MAP = np.zeros((4, 0, 0), np.float32)


class Picture(Protocol):
    """An input of the network that was cut from a photo."""

    @property
    def pixels(self) -> np.ndarray: ...

    def to_photo(self, boxes: np.ndarray) -> np.ndarray: ...


class Seen(NamedTuple):
    found: Detections  # in the photo's pixels, the best first
    string_map: np.ndarray = _NO_MAP


@dataclass(frozen=True)
class Search:
    """What is known of one photo so far."""

    photo: Photo
    found: Detections
    bands: Sequence[Band] = ()  # where the first pass takes strings to be
    examined: Sequence[Band] = ()  # those that were cut out as strips
    passed_over: Sequence[Band] = ()
    discs: Sequence[Band] = ()  # what the strips' own string maps show


@dataclass(frozen=True)
class Eye:
    network: Network
    spec: ModelSpec
    min_score: float

    def look(self, views: Sequence[Picture]) -> list[Seen]:
        """Views of one shape go through the network together."""
        by_shape = defaultdict(list)
        for index, view in enumerate(views):
            by_shape[view.pixels.shape].append(index)
        seen = {}
        for indices in by_shape.values():
            outputs = self.network(np.stack([views[index].pixels for index in indices]))
            for index, boxes, scores, *string_map in zip(indices, *outputs, strict=True):
                seen[index] = Seen(self._select(views[index], boxes, scores), *string_map)
        return [seen[index] for index in range(len(views))]

    def _select(self, view: Picture, boxes: np.ndarray, scores: np.ndarray) -> Detections:
        anchors, labels = np.divmod(np.flatnonzero(scores >= self.min_score), scores.shape[1])
        best = np.argsort(-scores[anchors, labels], kind="stable")[:_CANDIDATES]
        anchors, labels = anchors[best], labels[best]
        found = Detections(view.to_photo(boxes[anchors]), scores[anchors, labels], labels)
        found = found[area(found.boxes) > 0]
        kept = nms(found, self.spec.nms_iou)
        return voted(kept, found[found.scores >= WEAKEST_VOTE], _VOTES_FOR) if self.spec.strips else kept


Stage = Callable[[Search, Eye], Search]
