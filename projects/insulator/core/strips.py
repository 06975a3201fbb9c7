"""The second pass of a model with a string map: each string is cut out level, at a known disc size."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from insulator.core.boxes import Detections, nms
from insulator.core.letterbox import GREY
from insulator.core.photo import Photo
from insulator.core.search import Eye, Search
from insulator.core.second_pass import fuse
from insulator.core.string_map import bands_in


@dataclass(frozen=True)
class Strip:
    pixels: np.ndarray
    matrix: np.ndarray  # (2, 3), from its pixels to the photo's
    bounds: tuple[int, int]  # the photo's width and height

    def to_photo(self, boxes: np.ndarray) -> np.ndarray:
        """The bounds of the ellipse in a box fit a turned object better than the bounds of the turned box do."""
        linear = self.matrix[:, :2].T
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2 @ linear + self.matrix[:, 2]
        halves = np.sqrt(np.square((boxes[:, 2:] - boxes[:, :2]) / 2) @ np.square(linear))
        return np.hstack([centres - halves, centres + halves]).clip(0, self.bounds * 2).astype(np.float32)


def cut(photo: Photo, centre: np.ndarray, axes: np.ndarray, size: np.ndarray, scale: float) -> Strip:
    width, height = size = np.ceil(size * scale / 32).astype(int) * 32
    linear = axes.T / scale
    matrix = np.column_stack([linear, centre - linear @ size / 2])
    reach, bounds = np.abs(linear) @ size / 2 + 1, (photo.width, photo.height)
    low = (np.clip(centre - reach, 0, np.subtract(bounds, 1)) // 8 * 8).astype(int)
    high = np.clip((centre + reach) // 8 * 8 + 8, low + 1, bounds).astype(int)
    part = photo.crop((*low.tolist(), *high.tolist()), min(1, 2 ** math.ceil(math.log2(scale) - 1e-6)))
    gain = part.shape[1::-1] / (high - low)
    to_part = np.column_stack([linear, matrix[:, 2] + linear.sum(1) / 2 - low]) * gain[:, None] - [0, 0, 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return Strip(cv2.warpAffine(part, to_part, (width, height), flags=flags, borderValue=(GREY,) * 3), matrix, bounds)


def scale_of(band: Band, settings) -> float:
    X = settings.x or {}
    wanted = np.clip(X.get("length", 448) / np.ptp(band.extent[:, 0]) * band.radius, *settings.radius)
    return min(wanted / band.radius, settings.max_zoom)


def examine_strips(search: Search, eye: Eye) -> Search:
    settings, label = eye.spec.strips, eye.spec.classes.index(eye.spec.string_class)
    X = settings.x or {}
    done, defects, queue, log, sure = [], [], list(search.bands), [], []
    strings = search.found[search.found.labels == label]
    for box in strings.boxes[strings.scores >= X.get("box", 0.3)]:
        if not any(_shares(band, box) for band in queue):
            queue.append(band_of_box(box))
    while queue and len(done) < settings.max_strings:
        band = queue.pop(0)
        if band.radius < X.get("tiny", 2.5):
            continue
        covered = np.zeros(len(band.cells), bool)
        for other in done:
            if 1 / X.get("ratio", 1.8) < band.radius / other.radius < X.get("ratio", 1.8):
                covered |= other.holds(band.cells, settings.ends - X.get("slack", 1.5), settings.sides + X.get("side", 0.2))
        if covered.mean() > X.get("cov", 0.97):
            continue
        off = (band.angle + np.pi / 4) % (np.pi / 2) - np.pi / 4
        if abs(off) * np.ptp(band.extent[:, 0]) < X.get("snap", 0) * band.radius:
            band = replace(band, angle=band.angle - off)
        done.append(band)
        scale, margin = scale_of(band, settings), band.radius * np.array([settings.ends, settings.sides])
        extent = band.extent + [-margin, margin]
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * (search.photo.width, search.photo.height) @ band.axes.T
        extent = extent.clip(corners.min(0), corners.max(0))
        view = cut(search.photo, extent.mean(0) @ band.axes, band.axes, np.ptp(extent, axis=0), scale)
        ((found, string_map),) = eye.look([view])
        confirmed = bands_in(string_map, view.matrix, X.get("conf", 0.5))
        log.append((band, view, confirmed))
        sure += confirmed
        found = found[found.labels != label]

        def weigh(found):
            centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
            support = np.max([np.zeros(len(found)), *(c.holds(centres, 3, 0.5) * c.score for c in confirmed)], axis=0)
            support = np.maximum(support, X.get("off", 0.3)) * np.where(band.holds(centres, settings.ends - 0.5, settings.sides), 1, 0.3)
            return replace(found, scores=(found.scores * support).astype(np.float32)), centres

        weighed, centres = weigh(found)
        along = centres[weighed.scores >= X.get("doubt", 0.08)] @ band.axes[0]
        votes = [found]
        if len(along):
            reach = X.get("reach", 4) * band.radius
            extent[:, 0] = np.clip([along.min() - reach, along.max() + reach], *extent[:, 0])
            for gain, o in settings.looks[1:]:
                again = cut(search.photo, extent.mean(0) @ band.axes, band.axes * [[-1 if o & 1 else 1], [-1 if o & 2 else 1]], np.ptp(extent, axis=0), scale * gain)
                more = eye.look([again])[0].found
                votes.append(more[more.labels != label])
        votes += [found[:0]] * (len(settings.looks) - len(votes))
        defects.append(weigh(fuse(votes))[0] if len(votes) > 1 else weighed)
        if X.get("follow", 1) and band.cell * scale > 5:
            queue[:0] = [c for c in confirmed if c.score > X.get("fs", 0.7)]
    if "log" in X:
        X["log"].append(log)
    if X.get("judge", 1):
        support = np.array([max([0.3, *(c.score for c in sure if _shares(c, box))]) for box in strings.boxes[:30]] + [0.3] * len(strings[30:]), np.float32)
        strings = replace(strings, scores=strings.scores * support)
    first = search.found[search.found.labels != label]
    defects.append(replace(first, scores=first.scores * np.float32(X.get("first", 0.2))))
    found = nms(Detections.join([strings, *defects]), eye.spec.nms_iou)
    return replace(search, found=one_for_each(found, label) if X.get("one", 1) else found)


def _shares(band, box):
    inside = ((band.cells >= box[:2]) & (band.cells <= box[2:])).all(1)
    return inside.mean() > 0.5 or band.holds((box[None, :2] + box[None, 2:]) / 2)[0]


def band_of_box(box):
    size = box[2:] - box[:2]
    cell = float(size.min()) / 4
    cells = np.stack(np.meshgrid(*(np.linspace(box[k] + cell / 2, box[k + 2] - cell / 2, 8) for k in (0, 1))), -1).reshape(-1, 2)
    return Band(cells, cell, np.pi / 2 * size.argmax(), float(min(size.min() / 2.5, size.max() / 8)), 0.5)


def one_for_each(found: Detections, label: int) -> Detections:
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    holds = ((centres[:, None] >= found.boxes[:, :2]) & (centres[:, None] <= found.boxes[:, 2:])).all(-1)
    same = np.triu((holds | holds.T) & (found.labels == found.labels[:, None]) & (found.labels != label), 1)
    kept = np.ones(len(found), bool)
    for index in np.flatnonzero(same.any(1)):
        if kept[index]:
            kept &= ~same[index]
    return found[kept]
