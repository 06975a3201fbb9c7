"""The second pass: each string again, cut from the photo's own pixels at the scale that the model knows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import NO_SECOND_LOOK, Detections, area, intersection, iou, nms
from insulator.inference.letterbox import View, letterbox
from insulator.inference.search import Eye, Search
from insulator.inference.spec import SecondPass

Region = tuple[int, int, int, int]

_SAME_OBJECT = 0.5  # IoU
_OFF_STRING = 0.5  # factor on the score of a defect that is near no string, which only the first pass has seen
# Runtimes prepare and keep kernels for each input shape. Padding crops this coarsely leaves a few dozen shapes, not
# hundreds, which is a third faster and takes a third of the memory.
_CROP_MULTIPLE = 128
_MOST_GAIN = 12.0  # over the first pass's scale; it bounds the tiles of a box that is a sliver


def look_again(search: Search, eye: Eye) -> Search:
    """Near a string, defects come from the close looks alone; the string's own box is refined by them."""
    photo, first, spec, settings = search.photo, search.found, eye.spec, eye.spec.second_pass
    assert settings is not None
    for_crops = replace(spec, stride=math.lcm(spec.stride, _CROP_MULTIPLE), square=False)
    label = spec.string_label
    chosen = np.flatnonzero((first.labels == label) & (first.scores >= settings.string_score))[: settings.max_strings]
    votes: list[list[Detections]] = [[] for _ in settings.looks]
    rest = np.ones(len(first), bool)
    rest[chosen] = False
    for index in chosen:
        string = first[index : index + 1]
        scale = string_scale(string.boxes[0], photo.width, photo.height, spec.size, settings)
        region = around(string.boxes[0], settings.margin / scale, photo.width, photo.height)
        rest &= (first.labels == label) | (intersection(first.boxes, np.array([region]))[:, 0] < area(first.boxes) / 2)
        views = [
            (vote, letterbox(photo, tile, scale * gain, for_crops).turned(orientation))
            for vote, (gain, orientation) in zip(votes, settings.looks, strict=True)
            for tile in tiles(region, settings.tile / (scale * gain), settings.overlap / (scale * gain))
        ]
        for (vote, view), (found, _) in zip(views, eye.look([view for _, view in views]), strict=True):
            vote.append(found[(found.labels != label) & ~_cut_short(found, view, photo)])
            same = (found.labels == label) & (iou(found.boxes, string.boxes)[:, 0] > _SAME_OBJECT)
            vote.append(found[same][:1] if view.region == region else string)  # a tile shows only part of the string

    close = [nms(Detections.join(vote), spec.nms_iou) for vote in votes]
    strings = fuse([first[chosen], *(vote[vote.labels == label] for vote in close)])
    defects = fuse([vote[vote.labels != label] for vote in close])
    others = first[rest]
    passed_over = np.where(others.labels == label, NO_SECOND_LOOK, 0).astype(np.int8)
    others = replace(others, scores=others.scores * np.float32(_OFF_STRING), unexamined=passed_over)
    return replace(search, found=nms(Detections.join([strings, defects, others]), spec.nms_iou))


def string_scale(box: np.ndarray, width: int, height: int, size: int, settings: SecondPass) -> float:
    """The scale at which to show a string of a `width` × `height` photo; never less than the first pass's."""
    short, long = sorted(np.maximum(box[2:] - box[:2], 1).tolist())
    whole = size / max(width, height)
    wanted = max(settings.length / long, settings.thickness / short)
    return max(whole, min(wanted, settings.max_zoom, _MOST_GAIN * whole))


def around(box: np.ndarray, margin: float, width: int, height: int) -> Region:
    x1, y1, x2, y2 = box.tolist()
    right, bottom = min(width, math.ceil(x2 + margin)), min(height, math.ceil(y2 + margin))
    return max(0, int(x1 - margin)), max(0, int(y1 - margin)), right, bottom


def tiles(region: Region, side: float, overlap: float) -> list[Region]:
    """The fewest equal tiles, at most `side` long, that cover `region` and share `overlap` with their neighbours."""

    def spans(start: int, end: int) -> list[tuple[int, int]]:
        count = max(1, math.ceil((end - start - overlap) / (side - overlap)))
        step = (end - start - overlap) / count
        return [(round(start + k * step), round(end - (count - 1 - k) * step)) for k in range(count)]

    return [(x1, y1, x2, y2) for y1, y2 in spans(*region[1::2]) for x1, x2 in spans(*region[::2])]


def fuse(votes: Sequence[Detections]) -> Detections:
    """Average the boxes on which several looks agree. A look that missed an object scores it 0."""
    leaders = nms(Detections.join(votes), _SAME_OBJECT)
    boxes, scores = np.zeros_like(leaders.boxes), np.zeros_like(leaders.scores)
    for vote in filter(len, votes):
        agrees = (iou(vote.boxes, leaders.boxes) > _SAME_OBJECT) & (vote.labels[:, None] == leaders.labels)
        members = np.flatnonzero(agrees.any(1))
        # Both lists have their best first: a box joins its best leader, and a leader hears a look's best box.
        groups, best = np.unique(agrees[members].argmax(1), return_index=True)
        voters = vote[members[best]]
        scores[groups] += voters.scores
        boxes[groups] += voters.boxes * voters.scores[:, None]
    heard = scores > 0
    return Detections(boxes[heard] / scores[heard, None], scores[heard] / len(votes), leaders.labels[heard])


def _cut_short(found: Detections, view: View, photo: Photo) -> np.ndarray:
    """Boxes that touch an edge of the view which is no edge of the photo. The next tile shows them whole."""
    slack = 2 * (view.region[2] - view.region[0]) / (view.content[2] - view.content[0])
    inner = np.array(view.region) != (0, 0, photo.width, photo.height)
    return ((np.abs(found.boxes - view.region) < slack) & inner).any(1)
