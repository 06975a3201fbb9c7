"""The first pass: the whole photo, at a size that suits its strings."""

from collections.abc import Sequence
from dataclasses import replace

from insulator.core.boxes import Detections, nms
from insulator.core.letterbox import whole_view
from insulator.core.photo import Photo
from insulator.core.search import Eye, Search
from insulator.core.string_map import bands_in


def glance(photos: Sequence[Photo], eye: Eye) -> list[Search]:
    return _look(photos, eye, eye.spec.strips.glance if eye.spec.strips else 1)


def _look(photos: Sequence[Photo], eye: Eye, gain: float) -> list[Search]:
    spec = replace(eye.spec, size=round(eye.spec.size * gain))
    views = [whole_view(photo, spec) for photo in photos]
    return [
        Search(photo, found, bands_in(strings, view.matrix, spec.strips.band_score) if spec.strips else ())
        for photo, view, (found, strings) in zip(photos, views, eye.look(views), strict=True)
    ]


def look_closer(search: Search, eye: Eye) -> Search:
    settings, side = eye.spec.strips, max(search.photo.width, search.photo.height)
    scale = eye.spec.size * settings.glance / side
    clear = [band for band in search.bands if band.radius * scale >= settings.small]
    if clear and len(clear) == len(search.bands):
        return search
    (closer,) = _look([search.photo], eye, min(settings.closer, side / eye.spec.size))
    found = nms(Detections.join([search.found, closer.found]), eye.spec.nms_iou)
    return Search(
        search.photo, found, [*clear, *closer.bands, *(b for b in search.bands if b.radius * scale < settings.small)]
    )
