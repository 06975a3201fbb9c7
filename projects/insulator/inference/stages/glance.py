"""The first pass of a model with a string map: the whole photo, at a size that suits its strings."""

from dataclasses import replace

import numpy as np

from insulator.core.kinds import Amount, Fraction, Positive, Share
from insulator.inference.boxes import NO_DISCS, TOO_SMALL, Detections, centres, nms, one_for_each, voted
from insulator.inference.search import Eye, Search, Stage
from insulator.inference.string_map import Band, BandRules, largest


class MapLook(Stage, frozen=True):
    """How every view of a photo is read, the later stages' too."""

    band_score: Fraction = 0.4  # the least score of a cell of the string map that counts as string
    weakest: Share = 0.02  # a box with this score has a vote on the place of a better one,
    votes_for: Share = 0.4  # if the two have this IoU
    rules: BandRules = BandRules()

    def bands(self, string_map: np.ndarray, to_photo: np.ndarray, score: float | None = None) -> list[Band]:
        return self.rules.bands_in(string_map, to_photo, score or self.band_score)

    def voted(self, kept: Detections, found: Detections) -> Detections:
        return voted(kept, found[found.scores >= self.weakest], self.votes_for)


class OneLook(MapLook, frozen=True):
    """The first pass alone. It does not enlarge discs, so they must be as large as the least would be in a strip."""

    max_zoom: Positive = 2.5  # as for `Strips`
    least_radius: Amount = 6.0

    def __call__(self, search: Search, eye: Eye) -> Search:
        found, label = search.found, eye.spec.string_label
        radius, scale = largest(search.bands, found.boxes)[1], eye.spec.size / max(search.photo.size)
        too_small = radius * min(scale / self.max_zoom, 1) < self.least_radius
        unexamined = np.select([found.labels != label, radius == 0, too_small], [0, NO_DISCS, TOO_SMALL])
        found = replace(found, unexamined=unexamined.astype(np.int8))
        return replace(search, found=one_for_each(found, label, eye.spec.max_boxes))


class Glance(MapLook, frozen=True):
    """Near strings fill a glance, and most photos need no more. Distant ones need more pixels to be found."""

    share: Positive = 0.5  # the first pass sees the photo at this share of `size`,
    closer: Positive = 1.5  # and again at this share if it finds no string, or small ones
    small: Amount = 5.0  # pixels of disc radius; where one string is this small, others may be too small to see
    sure: Share = 0.7  # a small band with this score is worth the closer look
    large: Positive = 3.0  # times `size`: such a photo can hold strings that are sharp, yet lost in a glance
    close_up: Amount = 12.0  # pixels of disc radius in a glance that also shows strings five times as far off
    box_score: Share = 0.3  # a string's box with this score gets a band even if the string map has nothing there,
    box_radii: tuple[Positive, Positive] = (2.5, 8.0)  # and is taken to be at least so many disc radii wide and long

    def __call__(self, search: Search, eye: Eye) -> Search:
        side, usual, label = max(search.photo.size), eye.spec.size, eye.spec.string_label
        first, larger = eye.spec.first_size, round(usual * self.closer)
        clear = [band for band in search.bands if band.radius * first / side >= self.small]
        small = [band for band in search.bands if band.radius * first / side < self.small]
        distant = not clear or any(band.score > self.sure for band in small)
        close_up = any(band.score > self.sure and band.radius * first / side >= self.close_up for band in clear)
        if (distant and side > first) or (side > self.large * usual and not close_up):
            (closer,) = eye.look_at_whole([search.photo], larger if distant and side > usual else usual)
            # A near string is too long for the closer look, which boxes it in pieces.
            new = closer.found
            for band in clear:
                new = new[(new.labels != label) | ~band.holds(centres(new.boxes))]
            found = nms(Detections.join([search.found, new]), eye.spec.nms_iou)
            search = Search(search.photo, found, [*clear, *closer.bands, *small])
        strings = search.found[(search.found.labels == label) & (search.found.scores >= self.box_score)]
        for band in search.bands:
            strings = strings[~band.matches(strings.boxes)]
        boxed = zip(strings.boxes, strings.scores.tolist(), strict=True)
        return replace(search, bands=[*search.bands, *(Band.in_box(*each, self.box_radii) for each in boxed)])
