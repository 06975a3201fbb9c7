"""The first pass: the whole photo, at a size that suits its strings."""

from collections.abc import Sequence
from dataclasses import replace

from insulator.core.photo import Photo
from insulator.inference.boxes import Detections, centres, nms
from insulator.inference.letterbox import whole_view
from insulator.inference.search import Eye, Search
from insulator.inference.string_map import Band, bands_in

_SMALL = 5.0  # pixels of disc radius in the glance; where one string is this small, others may be too small to see
_BOX_SCORE = 0.3  # a string's box with this score gets a strip even if the string map has nothing there
_SURE = 0.7  # a small band with this score is worth the closer look
_LARGE = 3  # times `size`: such a photo can hold strings that are sharp enough to judge, yet lost in a glance
_CLOSE_UP = 12.0  # pixels of disc radius in the glance, which then also shows strings five times as far off


def glance(photos: Sequence[Photo], eye: Eye) -> list[Search]:
    return _look(photos, eye, eye.spec.first_sizes[0])


def _look(photos: Sequence[Photo], eye: Eye, size: int) -> list[Search]:
    spec, searches = replace(eye.spec, size=size), []
    views = [whole_view(photo, spec) for photo in photos]
    for photo, view, (found, string_map) in zip(photos, views, eye.look(views), strict=True):
        bands = bands_in(string_map, view.matrix, spec.strips.band_score) if spec.strips else []
        searches.append(Search(photo, found, bands))
    return searches


def look_closer(search: Search, eye: Eye) -> Search:
    """Near strings fill a glance, and most photos need no more. Distant ones need more pixels to be found."""
    side, usual = max(search.photo.size), eye.spec.size
    first, larger = eye.spec.first_sizes
    clear = [band for band in search.bands if band.radius * first / side >= _SMALL]
    small = [band for band in search.bands if band.radius * first / side < _SMALL]
    distant = not clear or any(band.score > _SURE for band in small)
    close_up = any(band.score > _SURE and band.radius * first / side >= _CLOSE_UP for band in clear)
    if (distant and side > first) or (side > _LARGE * usual and not close_up):
        (closer,) = _look([search.photo], eye, larger if distant and side > usual else usual)
        # A near string is too long for the closer look, which boxes it in pieces.
        new = closer.found
        for band in clear:
            new = new[(new.labels != eye.spec.string_label) | ~band.holds(centres(new.boxes))]
        found = nms(Detections.join([search.found, new]), eye.spec.nms_iou)
        search = Search(search.photo, found, [*clear, *closer.bands, *small])
    strings = search.found[(search.found.labels == eye.spec.string_label) & (search.found.scores >= _BOX_SCORE)]
    for band in search.bands:
        strings = strings[~band.matches(strings.boxes)]
    boxed = map(Band.in_box, strings.boxes, strings.scores.tolist(), strict=True)
    return replace(search, bands=[*search.bands, *boxed])
