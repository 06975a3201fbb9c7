"""The second pass of a model with no string map: each string again, cut from the photo's own pixels."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from insulator.core.kinds import Amount, Count, Positive, Share, Whole
from insulator.core.photo import Photo
from insulator.inference.boxes import NO_SECOND_LOOK, Detections, area, fuse, intersection, iou, nms
from insulator.inference.letterbox import View, letterbox
from insulator.inference.search import Eye, Search, Stage

type Orientation = Annotated[int, Meta(ge=0, le=7, description="an orientation from 0 to 7")]
type Region = tuple[int, int, int, int]


class Crops(Stage, frozen=True):
    """Near a string, defects come from the close looks alone. Lengths are in pixels of the network's input."""

    string_score: Share = 0.2  # a string with at least this score gets a second look
    max_strings: Whole = 12
    length: Count = 448  # a string is scaled so that its box is this long,
    thickness: Whole = 96  # or this thick if that is more, which is how a long string comes to need tiles
    max_zoom: Positive = 2.0  # but the photo's own pixels are never enlarged by more than this,
    most_gain: Positive = 12.0  # nor the first pass's scale, which bounds the tiles of a box that is a sliver
    margin: Whole = 48
    tile: Count = 768
    overlap: Whole = 160  # of tiles; more than any defect's size
    edge: Amount = 2.0  # a box this near to a tile's edge is left to the next tile
    # Runtimes prepare and keep kernels for each input shape. Padding crops this coarsely leaves a few dozen shapes, not
    # hundreds, which is a third faster and takes a third of the memory.
    multiple: Count = 128
    # Each look is a gain on the scale and an orientation: 1 flips left to right, 2 flips top to bottom, 4 transposes.
    looks: tuple[tuple[Positive, Orientation], ...] = ((1.0, 0),)
    weakest: Share = 0.001  # the least score of a box that counts when looks are fused
    same_object: Share = 0.5  # the IoU at which two looks agree
    inside: Share = 0.5  # a defect of the first pass with this share of its box in a crop is left to that crop
    off_string: Share = 0.5  # factor on the score of any other

    def __post_init__(self) -> None:
        if not self.looks or self.overlap >= self.tile:
            raise ValueError("crops need one of `looks` at least, and a `tile` that is larger than their `overlap`")

    def __call__(self, search: Search, eye: Eye) -> Search:
        photo, first, spec = search.photo, search.found, eye.spec
        for_crops = replace(spec, stride=math.lcm(spec.stride, self.multiple), square=False)
        label = spec.string_label
        chosen = np.flatnonzero((first.labels == label) & (first.scores >= self.string_score))[: self.max_strings]
        votes: list[list[Detections]] = [[] for _ in self.looks]
        rest = np.ones(len(first), bool)
        rest[chosen] = False
        for index in chosen:
            string = first[index : index + 1]
            scale = self.scale_for(string.boxes[0], spec.size / max(photo.size))
            region = around(string.boxes[0], self.margin / scale, photo.width, photo.height)
            rest &= (first.labels == label) | (
                intersection(first.boxes, np.array([region]))[:, 0] < self.inside * area(first.boxes)
            )
            views = [
                (vote, letterbox(photo, tile, scale * gain, for_crops).turned(orientation))
                for vote, (gain, orientation) in zip(votes, self.looks, strict=True)
                for tile in tiles(region, self.tile / (scale * gain), self.overlap / (scale * gain))
            ]
            for (vote, view), (found, _) in zip(views, eye.look([view for _, view in views]), strict=True):
                vote.append(found[(found.labels != label) & ~self._cut_short(found, view, photo)])
                same = (found.labels == label) & (iou(found.boxes, string.boxes)[:, 0] > self.same_object)
                vote.append(
                    found[same][:1] if view.region == region else string
                )  # a tile shows only part of the string

        close = [nms(Detections.join(vote), spec.nms_iou) for vote in votes]
        strings = fuse([first[chosen], *(vote[vote.labels == label] for vote in close)], self.same_object)
        defects = fuse([vote[vote.labels != label] for vote in close], self.same_object)
        others = first[rest]
        passed_over = np.where(others.labels == label, NO_SECOND_LOOK, 0).astype(np.int8)
        others = replace(others, scores=others.scores * np.float32(self.off_string), unexamined=passed_over)
        return replace(search, found=nms(Detections.join([strings, defects, others]), spec.nms_iou))

    def scale_for(self, box: np.ndarray, whole: float) -> float:
        """The scale at which to show a string; never less than `whole`, that of the first pass."""
        short, long = sorted(np.maximum(box[2:] - box[:2], 1).tolist())
        wanted = max(self.length / long, self.thickness / short)
        return max(whole, min(wanted, self.max_zoom, self.most_gain * whole))

    def _cut_short(self, found: Detections, view: View, photo: Photo) -> np.ndarray:
        """Boxes that touch an edge of the view which is no edge of the photo. The next tile shows them whole."""
        slack = self.edge * (view.region[2] - view.region[0]) / (view.content[2] - view.content[0])
        inner = np.array(view.region) != (0, 0, photo.width, photo.height)
        return ((np.abs(found.boxes - view.region) < slack) & inner).any(1)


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
