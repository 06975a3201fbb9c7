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


def examine_strips(search: Search, eye: Eye) -> Search:
    settings, label = eye.spec.strips, eye.spec.classes.index(eye.spec.string_class)
    X = settings.x or {}
    done, defects, queue, log = [], [], list(search.bands), []
    while queue and len(done) < settings.max_strings:
        band = queue.pop(0)
        if band.radius < settings.least_radius * 0.6:
            continue
        covered = np.zeros(len(band.cells), bool)
        for other in done:
            if 1 / X.get("ratio", 1.8) < band.radius / other.radius < X.get("ratio", 1.8):
                covered |= other.holds(
                    band.cells, settings.ends - X.get("slack", 1.5), settings.sides + X.get("side", 0.2)
                )
        if covered.mean() > X.get("cov", 0.97):
            continue
        done.append(band)
        scale = min(np.clip(band.radius, *settings.radius) / band.radius, settings.max_zoom)
        size = np.ptp(band.extent, axis=0) + 2 * band.radius * np.array([settings.ends, settings.sides])
        centre = band.extent.mean(0) @ band.axes
        views = [
            cut(search.photo, centre, band.axes * [[-1 if o & 1 else 1], [-1 if o & 2 else 1]], size, scale * gain)
            for gain, o in settings.looks
        ]
        seen = eye.look(views)
        confirmed = bands_in(seen[0].string_map, views[0].matrix, X.get("conf", 0.5))
        log.append((band, views[0], confirmed))
        found = fuse([each.found[each.found.labels != label] for each in seen])
        centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
        support = np.max([np.zeros(len(found)), *(c.holds(centres, 3, 0.5) * c.score for c in confirmed)], axis=0)
        support = np.maximum(support, X.get("off", 0.3)) * np.where(
            band.holds(centres, settings.ends - 0.5, settings.sides), 1, 0.3
        )
        defects.append(replace(found, scores=(found.scores * support).astype(np.float32)))
        if X.get("follow", 1) and band.cell * scale > 5:
            queue[:0] = [replace(c) for c in confirmed if c.score > 0.7]
    if "log" in X:
        X["log"].append(log)
    found = nms(Detections.join([search.found[search.found.labels == label], *defects]), eye.spec.nms_iou)
    return replace(search, found=one_for_each(found, label))


def one_for_each(found: Detections, label: int) -> Detections:
    centres = (found.boxes[:, :2] + found.boxes[:, 2:]) / 2
    holds = ((centres[:, None] >= found.boxes[:, :2]) & (centres[:, None] <= found.boxes[:, 2:])).all(-1)
    same = np.triu((holds | holds.T) & (found.labels == found.labels[:, None]) & (found.labels != label), 1)
    kept = np.ones(len(found), bool)
    for index in np.flatnonzero(same.any(1)):
        if kept[index]:
            kept &= ~same[index]
    return found[kept]
