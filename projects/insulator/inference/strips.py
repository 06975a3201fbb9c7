"""The second pass of a model with a string map: each string is cut out level, at a known disc size."""

from dataclasses import replace

import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import Detections, area, centres, nms
from insulator.inference.cutting import cut, window
from insulator.inference.search import Eye, Search
from insulator.inference.second_pass import fuse
from insulator.inference.spec import Strips
from insulator.inference.string_map import STRIDE, Band, bands_in

# Lengths are in disc radii.
_MARGIN = np.array([3.0, 0.8])  # of a strip, along and across. A string's last disc may be the one that is missing
_COVERS = (1.5, 1.0)  # a band that lies this near to an examined one was in its strip,
_SAME_SIZE = 1.8  # unless their discs differ in size by more than this factor
_OVERLAP = 4.0  # of strips along one string
_SMALLEST = 2.5  # pixels of disc radius under which a strip shows nothing
_DISCS = 0.5  # the least score of a strip's own string map that confirms discs
_NEW_BAND = 0.7  # and that makes them worth a strip of their own
_NO_DISCS = 0.3  # factor on the score of a defect that is near none
_FIRST_PASS = 0.2  # and of one that only the first pass saw
_DOUBT = 0.08  # a place that scores this gets the further looks
_LEVEL = 2.0  # a string is not turned if that would make its strip narrower by less than this
_COVERED = 0.97  # the share of a band that must have been in other strips for it to need none
_SHARP = 0.75  # the share of its wanted scale that a strip accepts, to spare a photo a second decoding

# A further look, in pixels of the network's input.
_SUITED = 44.0  # it shows a doubtful box at this size,
_GAINS = (0.6, 1.4)  # as far as these factors on its strip's scale allow
_NEAR = 32.0  # a box this near to its centre needs no look of its own


def examine_strips(search: Search, eye: Eye) -> Search:
    """A strip also shows how its string goes on, and what lies beside it. Those parts join the queue."""
    settings, label = eye.spec.strips, eye.spec.string_label
    assert settings is not None
    examined: list[Band] = []
    queue, discs, defects, passed_over = list(search.bands), [], [], []
    while queue:
        band = _squared_up(queue.pop(0))
        if band.radius < _SMALLEST or _was_shown(band, examined):
            continue
        if len(examined) == settings.max_strings:
            passed_over.append(band)
            continue
        found, confirmed = _examine(search.photo, band, eye, settings)
        examined.append(band)
        discs += confirmed
        defects.append(found)
        if band.cell * _scale(band, search.photo, settings) > 1.25 * STRIDE:  # the strip's map is the finer
            queue[:0] = [each for each in confirmed if each.score > _NEW_BAND]
    is_string = search.found.labels == label
    first = replace(search.found, scores=search.found.scores * np.where(is_string, 1, _FIRST_PASS).astype(np.float32))
    found = nms(Detections.join([first, *defects]), eye.spec.nms_iou)
    return replace(search, found=found, examined=examined, discs=discs, passed_over=passed_over)


def _squared_up(band: Band) -> Band:
    """Boxes come back exactly from a strip that is not turned."""
    off = (band.angle + np.pi / 4) % (np.pi / 2) - np.pi / 4
    return replace(band, angle=band.angle - off) if abs(off) * band.length < _LEVEL * band.radius else band


def _was_shown(band: Band, examined: list[Band]) -> bool:
    shown = np.zeros(len(band.cells), bool)
    for other in examined:
        if 1 / _SAME_SIZE < band.radius / other.radius < _SAME_SIZE:
            shown |= other.holds(band.cells, *_COVERS)
    return bool(shown.mean() > _COVERED)


def _scale(band: Band, photo: Photo, settings: Strips) -> float:
    least, most = settings.radius
    wanted = min(max(least / band.radius, settings.length / band.length), most / band.radius, settings.max_zoom)
    at_hand = photo.decoded_scale
    return at_hand if max(_SHARP * wanted, least / band.radius) <= at_hand < min(wanted, 1) else wanted


def _examine(photo: Photo, band: Band, eye: Eye, settings: Strips) -> tuple[Detections, list[Band]]:
    """The defects on a band, and the discs that its strips show."""
    scale, reach, label = _scale(band, photo, settings), _OVERLAP * band.radius, eye.spec.string_label
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * photo.size @ band.axes.T
    extent = (band.extent + band.radius * _MARGIN * [[-1], [1]]).clip(corners.min(0), corners.max(0))
    strips = cut(photo, band.axes, extent, scale, reach)
    seen = eye.look(strips)
    discs = [
        b for strip, each in zip(strips, seen, strict=True) for b in bands_in(each.string_map, strip.matrix, _DISCS)
    ]

    def weighed(found: Detections) -> Detections:
        near = [each.score * each.holds(centres(found.boxes), _MARGIN[0], 0.5) for each in discs]
        support = np.max([np.full(len(found), _NO_DISCS), *near], axis=0)
        return replace(found, scores=(found.scores * support).astype(np.float32))

    def defects(found: list[Detections]) -> Detections:
        joined = Detections.join(found)
        return nms(joined[joined.labels != label], eye.spec.nms_iou)

    votes = [defects([each.found for each in seen])]
    places = _doubtful_places(votes[0][weighed(votes[0]).scores >= _DOUBT], scale, settings)
    for gain, orientation in settings.looks:
        axes = band.axes * np.array([[-1 if orientation & 1 else 1], [-1 if orientation & 2 else 1]])
        again = [window(photo, axes, centre, suited * gain) for centre, suited in places]
        votes.append(defects([each.found for each in eye.look(again)]))
    return weighed(fuse(votes) if settings.looks else votes[0]), discs


def _doubtful_places(found: Detections, scale: float, settings: Strips) -> list[tuple[np.ndarray, float]]:
    """The centre of each, and the scale that suits it: a gap needs its neighbours in view, and a mark its detail."""
    places: list[tuple[np.ndarray, float]] = []
    for centre, side in zip(centres(found.boxes), np.sqrt(area(found.boxes)).tolist(), strict=True):
        suited = min(max(_SUITED / side, _GAINS[0] * scale), _GAINS[1] * scale, max(settings.max_zoom, scale))
        if not any(np.hypot(*(centre - other)) * its < _NEAR for other, its in places):
            places.append((centre, suited))
    return places
