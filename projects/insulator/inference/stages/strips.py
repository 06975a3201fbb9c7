"""The second pass of a model with a string map: each string is cut out level, at a known disc size."""

from dataclasses import replace

import numpy as np

from insulator.core.kinds import Amount, Bounds, Count, Fraction, Positive, Share
from insulator.core.photo import Photo
from insulator.inference.boxes import Detections, area, centres, fuse, nms, one_for_each
from insulator.inference.cutting import Cutter, Flips, flipped
from insulator.inference.search import Eye, Search, Stage
from insulator.inference.stages.strings import StringRules
from insulator.inference.string_map import STRIDE, Band


class Strips(Stage, frozen=True):
    """A strip also shows how its string goes on, and what lies beside it. Those parts join the queue."""

    max_strings: Count = 24
    length: Count = 448  # a string is scaled so that it is this many pixels long,
    radius: Bounds = (18.0, 44.0)  # as far as its discs' radius stays within these bounds
    max_zoom: Positive = 2.5  # and the photo's own pixels are enlarged by no more than this
    sharp: Share = 0.75  # the share of that scale that a strip accepts, to spare a photo a second decoding
    least_radius: Amount = 6.0  # in pixels of the photo: a string with smaller discs counts as not examined,
    smallest: Amount = 2.5  # and one with discs under this is not cut at all

    # Lengths in disc radii. Pairs are along and across.
    margin: tuple[Amount, Amount] = (3.0, 0.8)  # a string's last disc may be the one that is missing
    overlap: Amount = 4.0  # of strips along one string
    level: Amount = 2.0  # a string is not turned if that would make its strip narrower by less than this
    covers: tuple[Amount, Amount] = (1.5, 1.0)  # a band that lies this near to an examined one was in its strip,
    same_size: Positive = 1.8  # unless their discs differ in size by more than this factor
    covered: Share = 0.97  # the share of a band that must have been in other strips for it to need none

    discs_score: Fraction = 0.5  # the least score of a strip's own string map that confirms discs,
    new_band: Share = 0.7  # and that makes them worth a strip of their own,
    finer: Positive = 1.25  # if that map is finer by this factor than the one that showed the band
    beside: Amount = 0.5  # disc radii: a defect further than this from the side of confirmed discs
    no_discs: Share = 0.3  # has its score multiplied by this,
    first_pass: Share = 0.2  # and one that only the first pass saw, by this

    # Further looks at each possible defect. Each is a gain on the scale that suits it, and flips: 1 along, 2 across.
    looks: tuple[tuple[Positive, Flips], ...] = ((1.0, 3),)
    doubt: Share = 0.08  # a place that scores this gets them
    suited: Positive = 44.0  # they show its box at this many pixels,
    gains: Bounds = (0.6, 1.4)  # as far as these factors on its strip's scale allow
    near: Amount = 32.0  # a box within so many pixels of their centre needs none of its own
    same_object: Share = 0.5  # the IoU at which two looks agree

    cutter: Cutter = Cutter()
    strings: StringRules = StringRules()

    def __post_init__(self) -> None:
        self.check_bounds("radius", "gains")

    def __call__(self, search: Search, eye: Eye) -> Search:
        spec, label = eye.spec, eye.spec.string_label
        cut: list[Band] = []
        queue, discs, defects, passed_over = list(search.bands), [], [], []
        while queue:
            band = self._squared_up(queue.pop(0))
            if band.radius < self.smallest or self._was_shown(band, cut):
                continue
            if len(cut) == self.max_strings:
                passed_over.append(band)
                continue
            found, confirmed = self._examine(search.photo, band, eye)
            cut.append(band)
            discs += confirmed
            defects.append(found)
            if band.cell * self._scale(band, search.photo) > self.finer * STRIDE:
                queue[:0] = [each for each in confirmed if each.score > self.new_band]
        factors = np.where(search.found.labels == label, 1, self.first_pass).astype(np.float32)
        first = replace(search.found, scores=search.found.scores * factors)
        search = replace(search, found=nms(Detections.join([first, *defects]), spec.nms_iou), discs=discs)
        search = replace(search, found=self.strings.judged(search, label, cut, passed_over, self.least_radius))
        found = nms(self.strings.fitted(search, label), spec.nms_iou)
        return replace(search, found=one_for_each(found, label, spec.max_boxes))

    def _squared_up(self, band: Band) -> Band:
        """Boxes come back exactly from a strip that is not turned."""
        off = (band.angle + np.pi / 4) % (np.pi / 2) - np.pi / 4
        return replace(band, angle=band.angle - off) if abs(off) * band.length < self.level * band.radius else band

    def _was_shown(self, band: Band, cut: list[Band]) -> bool:
        shown = np.zeros(len(band.cells), bool)
        for other in cut:
            if 1 / self.same_size < band.radius / other.radius < self.same_size:
                shown |= other.holds(band.cells, *self.covers)
        return bool(shown.mean() > self.covered)

    def _scale(self, band: Band, photo: Photo) -> float:
        least, most = self.radius
        wanted = min(max(least / band.radius, self.length / band.length), most / band.radius, self.max_zoom)
        at_hand = photo.decoded_scale
        return at_hand if max(self.sharp * wanted, least / band.radius) <= at_hand < min(wanted, 1) else wanted

    def _examine(self, photo: Photo, band: Band, eye: Eye) -> tuple[Detections, list[Band]]:
        """The defects on a band, and the discs that its strips show."""
        scale, label, reader = self._scale(band, photo), eye.spec.string_label, eye.reader
        assert reader
        corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * photo.size @ band.axes.T
        extent = (band.extent + band.radius * np.array(self.margin) * [[-1], [1]]).clip(corners.min(0), corners.max(0))
        strips = self.cutter.strips(photo, band.axes, extent, scale, self.overlap * band.radius)
        seen = eye.look(strips)
        maps = zip((each.string_map for each in seen), (strip.matrix for strip in strips), strict=True)
        discs = [confirmed for each in maps for confirmed in reader.bands(*each, self.discs_score)]

        def weighed(found: Detections) -> Detections:
            near = [each.score * each.holds(centres(found.boxes), self.margin[0], self.beside) for each in discs]
            support = np.max([np.full(len(found), self.no_discs), *near], axis=0)
            return replace(found, scores=(found.scores * support).astype(np.float32))

        def defects(found: list[Detections]) -> Detections:
            joined = Detections.join(found)
            return nms(joined[joined.labels != label], eye.spec.nms_iou)

        votes = [defects([each.found for each in seen])]
        if not self.looks:
            return weighed(votes[0]), discs
        places = self._doubtful_places(votes[0][weighed(votes[0]).scores >= self.doubt], scale)
        for gain, flips in self.looks:
            axes = flipped(band.axes, flips)
            again = [self.cutter.around(photo, axes, centre, suited * gain) for centre, suited in places]
            votes.append(defects([each.found for each in eye.look(again)]))
        return weighed(fuse(votes, self.same_object)), discs

    def _doubtful_places(self, found: Detections, scale: float) -> list[tuple[np.ndarray, float]]:
        """The centre of each, and the scale that suits it: a gap needs its neighbours in view, a mark its detail."""
        places: list[tuple[np.ndarray, float]] = []
        for centre, side in zip(centres(found.boxes), np.sqrt(area(found.boxes)).tolist(), strict=True):
            suited = min(max(self.suited / side, self.gains[0] * scale), self.gains[1] * scale)
            if not any(np.hypot(*(centre - other)) * its < self.near for other, its in places):
                places.append((centre, min(suited, max(self.max_zoom, scale))))
        return places
