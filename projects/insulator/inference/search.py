"""What the stages of detection pass to each other, and their one way of using the networks."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from insulator.core.kinds import Settings
from insulator.core.photo import Photo
from insulator.inference.boxes import Detections, area, nms
from insulator.inference.letterbox import View, whole_view
from insulator.inference.string_map import Band

if TYPE_CHECKING:
    from insulator.inference.spec import ModelSpec
    from insulator.inference.stages import MapLook

type Network = Callable[[np.ndarray], tuple[np.ndarray, ...]]
"""(B, H, W, 3) RGB bytes to (B, A, 4) boxes in those pixels and their (B, A, classes) scores, before NMS.

A network that can cut strips also gives its string maps. An examiner gives `WindowMaps`.
"""

_NO_MAP = np.zeros((4, 0, 0), np.float32)


class WindowMaps(NamedTuple):
    """What an examiner sees in B windows, at each of G × G cells."""

    boxes: np.ndarray  # (B, G, G, 4): of the defect there, in the window's pixels
    scores: np.ndarray  # (B, G, G, classes); that of the string class is for the centre of a disc
    gaps: np.ndarray  # (B, G, G): the chance that a defect there is a missing disc
    features: np.ndarray  # (B, G / 2, G / 2, D)


class Opinion(NamedTuple):
    """What an examiner made of one candidate."""

    box: np.ndarray
    label: int
    score: float  # of both networks, and of what was learned from reviews
    gap: float  # the chance that it is a missing disc
    features: np.ndarray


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
    discs: Sequence[Band] = ()  # what the strips' own string maps show
    opinions: Sequence[Opinion] = ()


class Stage(Settings, frozen=True, tag=True, tag_field="type"):
    def __call__(self, search: Search, eye: Eye) -> Search:
        raise NotImplementedError


@dataclass(frozen=True)
class Eye:
    network: Network
    spec: ModelSpec
    min_score: float
    reader: MapLook | None = None  # the stage that says how string maps are read
    examiner: Network | None = None
    wanted: float | np.ndarray = 0.0  # the caller drops a box under this score, which may be one for each class

    def look_at_whole(self, photos: Sequence[Photo], size: int) -> list[Search]:
        views: list[View] = [whole_view(photo, size, self.spec) for photo in photos]
        return [
            Search(photo, found, self.reader.bands(string_map, view.matrix) if self.reader else [])
            for photo, view, (found, string_map) in zip(photos, views, self.look(views), strict=True)
        ]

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
        best = np.argsort(-scores[anchors, labels], kind="stable")[: self.spec.most_candidates]
        anchors, labels = anchors[best], labels[best]
        found = Detections(view.to_photo(boxes[anchors]), scores[anchors, labels], labels)
        found = found[area(found.boxes) > 0]
        kept = nms(found, self.spec.nms_iou)
        return self.reader.voted(kept, found) if self.reader else kept
