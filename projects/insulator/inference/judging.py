"""The last stages of a model with a string map: which strings are real, which were examined, and one box a defect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from insulator.inference.boxes import NO_DISCS, NO_SECOND_LOOK, TOO_SMALL, Detections, either_holds, holds, iou, nms
from insulator.inference.search import Eye, Search
from insulator.inference.string_map import Band

# Factors on a string's score.
_REFUTED = 0.3  # its strip showed no discs
_UNCONFIRMED = 0.7  # it had no strip
_NO_BOX = 0.4  # it is on the string map alone

_SURE = 0.25  # a box with this score speaks for the bands in it
_FIT = 0.65  # the share of the way that a string's box moves to the bounds of its discs,
_FITS = 0.4  # if the two have this IoU
_LOOSE = 0.15  # disc radii by which people's boxes exceed those bounds


def judge_strings(search: Search, eye: Eye) -> Search:
    """A string counts as examined only if a strip has shown its discs, and they are large enough."""
    settings, label = eye.spec.strips, eye.spec.string_label
    assert settings is not None
    strings, others = search.found[search.found.labels == label], search.found[search.found.labels != label]
    strings = _with_boxes_for([*search.discs, *search.passed_over], strings, label, search.photo.size)
    support, measured = _largest(search.discs, strings.boxes)
    looked = _largest(search.examined, strings.boxes)[0] > 0
    radius = np.where(support > 0, measured, _largest(search.bands, strings.boxes)[1])
    too_small = (radius > 0) & (radius < settings.least_radius)
    unexamined = np.select([too_small, support > 0, looked], [TOO_SMALL, 0, NO_DISCS], NO_SECOND_LOOK).astype(np.int8)
    scores = strings.scores * np.select([support > 0, looked], [support, _REFUTED], _UNCONFIRMED).astype(np.float32)
    return replace(search, found=Detections.join([replace(strings, scores=scores, unexamined=unexamined), others]))


def fit_strings(search: Search, eye: Eye) -> Search:
    """The strips show where a string's discs end far more sharply than the glance that boxed it did."""
    found, outwards = search.found, _LOOSE * np.array([-1, -1, 1, 1])
    discs = np.reshape([band.box + band.radius * outwards for band in search.discs], (-1, 4))
    boxes, discs = found.boxes.copy(), discs.clip(0, search.photo.size * 2)
    own = holds(boxes, discs) & (found.labels == eye.spec.string_label)[:, None]
    for index in np.flatnonzero(own.any(1)):
        bounds = np.concatenate([discs[own[index], :2].min(0), discs[own[index], 2:].max(0)])
        if iou(bounds[None], boxes[index, None]) > _FITS:
            boxes[index] += _FIT * (bounds - boxes[index])
    return replace(search, found=nms(replace(found, boxes=boxes), eye.spec.nms_iou))


def judge_glance(search: Search, eye: Eye) -> Search:
    """One pass does not enlarge discs, so in it they must be as large as the least would be in a strip."""
    settings, found = eye.spec.strips, search.found
    assert settings is not None
    radius, scale = _largest(search.bands, found.boxes)[1], eye.spec.size / max(search.photo.size)
    too_small = radius * min(scale / settings.max_zoom, 1) < settings.least_radius
    unexamined = np.select([found.labels != eye.spec.string_label, radius == 0, too_small], [0, NO_DISCS, TOO_SMALL])
    return replace(search, found=replace(found, unexamined=unexamined.astype(np.int8)))


def _with_boxes_for(bands: Sequence[Band], strings: Detections, label: int, bounds: tuple[int, int]) -> Detections:
    sure, added = strings.boxes[strings.scores >= _SURE], [strings]
    for band in sorted(bands, key=lambda band: -band.area):
        if not band.matches(sure).any():
            box = band.box.clip(0, bounds * 2).astype(np.float32)[None]
            sure = np.concatenate([sure, box])
            added.append(Detections(box, np.array([_NO_BOX * band.score], np.float32), np.array([label])))
    return Detections.join(added)


def _largest(bands: Sequence[Band], boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the score and the disc radius of the largest band that matches it, or zeros."""
    scores, radii = np.zeros((2, len(boxes)))
    for band in sorted(bands, key=lambda band: band.area):
        matched = band.matches(boxes)
        scores[matched], radii[matched] = band.score, band.radius
    return scores, radii


def one_for_each(search: Search, eye: Eye) -> Search:
    """Two boxes of a class are on one defect if either holds the other's centre, however little they overlap."""
    found = search.found[np.argsort(-search.found.scores, kind="stable")[: eye.spec.max_boxes]]
    is_defect = found.labels != eye.spec.string_label
    same = np.triu(either_holds(found.boxes, found.boxes) & (found.labels == found.labels[:, None]) & is_defect, 1)
    kept = np.ones(len(found), bool)
    for index in np.flatnonzero(same.any(1)):
        if kept[index]:
            kept &= ~same[index]
    return replace(search, found=found[kept])
