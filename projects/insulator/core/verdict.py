"""The last stages of a model with a string map: which strings are real, which were examined, and one box a defect."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from insulator.core.boxes import NO_SECOND_LOOK, TOO_SMALL, Detections, centres
from insulator.core.search import Eye, Search
from insulator.core.string_map import Band

_NO_DISCS = 0.3  # factor on the score of a string in whose strip there were none
_NO_BOX = 0.4  # and on that of discs which the first pass gave no box
_SURE = 0.25  # a box with this score speaks for the discs in it


def judge_strings(search: Search, eye: Eye) -> Search:
    """A string counts as examined only if a strip has shown its discs, and they are large enough."""
    settings, label = eye.spec.strips, eye.spec.string_label
    assert settings is not None
    strings, others = search.found[search.found.labels == label], search.found[search.found.labels != label]
    loose = [band for band in search.discs if not band.matches(strings.boxes[strings.scores >= _SURE]).any()]
    boxes = np.array([band.box for band in loose], np.float32).reshape(-1, 4).clip(0, search.photo.size * 2)
    scores = np.array([_NO_BOX * band.score for band in loose], np.float32)
    strings = Detections.join([strings, Detections(boxes.astype(np.float32), scores, np.full(len(loose), label))])

    support, radius = _best(search.discs, strings.boxes)
    looked = _best(search.examined, strings.boxes)[0] > 0
    radius = np.where(support > 0, radius, _best(search.bands, strings.boxes)[1])
    unexamined = np.where((radius > 0) & (radius < settings.least_radius), TOO_SMALL, NO_SECOND_LOOK * (support == 0))
    factor = np.where(looked | (support > 0), np.maximum(support, _NO_DISCS), _UNSEEN)
    strings = replace(strings, scores=(strings.scores * factor).astype(np.float32), unexamined=unexamined.astype(np.int8))
    return replace(search, found=Detections.join([strings, others]))


_UNSEEN = 0.7


def _best(bands: Sequence[Band], boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each box, the score and the disc radius of the largest band that matches it, or zeros."""
    scores, radii = np.zeros((2, len(boxes)))
    for band in sorted(bands, key=lambda band: len(band.cells) * band.cell**2):
        matched = band.matches(boxes)
        scores[matched], radii[matched] = band.score, band.radius
    return scores, radii


def one_for_each(search: Search, eye: Eye) -> Search:
    """Two boxes are on one defect if each holds the other's centre, however little they overlap otherwise."""
    found = search.found[np.argsort(-search.found.scores, kind="stable")[: eye.spec.max_boxes]]
    middles = centres(found.boxes)[:, None]
    holds = ((middles >= found.boxes[:, :2]) & (middles <= found.boxes[:, 2:])).all(-1)
    is_defect = found.labels != eye.spec.string_label
    same = np.triu((holds | holds.T) & (found.labels == found.labels[:, None]) & is_defect, 1)
    kept = np.ones(len(found), bool)
    for index in np.flatnonzero(same.any(1)):
        if kept[index]:
            kept &= ~same[index]
    return replace(search, found=found[kept])
