"""What strips tell of the strings themselves: which are real, which were examined, and where they end."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from insulator.core.kinds import Amount, Settings, Share
from insulator.inference.boxes import NO_DISCS, NO_SECOND_LOOK, TOO_SMALL, Detections, holds, iou
from insulator.inference.search import Search
from insulator.inference.string_map import Band, largest


class StringRules(Settings, frozen=True):
    # Factors on a string's score.
    refuted: Share = 0.3  # its strip showed no discs
    unconfirmed: Share = 0.7  # it had no strip
    no_box: Share = 0.4  # it is on the string map alone

    sure: Share = 0.25  # a box with this score speaks for the bands in it
    fit: Share = 0.65  # the share of the way that a string's box moves to the bounds of its discs,
    fits: Share = 0.4  # if the two have this IoU
    loose: Amount = 0.15  # disc radii by which people's boxes exceed those bounds

    def judged(
        self, search: Search, label: int, cut: Sequence[Band], passed_over: Sequence[Band], least_radius: float
    ) -> Detections:
        """A string counts as examined only if a strip has shown its discs, and they are large enough."""
        strings, others = search.found[search.found.labels == label], search.found[search.found.labels != label]
        strings = self._with_boxes_for([*search.discs, *passed_over], strings, label, search.photo.size)
        support, measured = largest(search.discs, strings.boxes)
        looked = largest(cut, strings.boxes)[0] > 0
        radius = np.where(support > 0, measured, largest(search.bands, strings.boxes)[1])
        too_small = (radius > 0) & (radius < least_radius)
        why = np.select([too_small, support > 0, looked], [TOO_SMALL, 0, NO_DISCS], NO_SECOND_LOOK).astype(np.int8)
        factors = np.select([support > 0, looked], [support, self.refuted], self.unconfirmed).astype(np.float32)
        return Detections.join([replace(strings, scores=strings.scores * factors, unexamined=why), others])

    def fitted(self, search: Search, label: int) -> Detections:
        """The strips show where a string's discs end far more sharply than the glance that boxed it did."""
        found, outwards = search.found, self.loose * np.array([-1, -1, 1, 1])
        discs = np.reshape([band.box + band.radius * outwards for band in search.discs], (-1, 4))
        boxes, discs = found.boxes.copy(), discs.clip(0, search.photo.size * 2)
        own = holds(boxes, discs) & (found.labels == label)[:, None]
        for index in np.flatnonzero(own.any(1)):
            bounds = np.concatenate([discs[own[index], :2].min(0), discs[own[index], 2:].max(0)])
            if iou(bounds[None], boxes[index, None]) > self.fits:
                boxes[index] += self.fit * (bounds - boxes[index])
        return replace(found, boxes=boxes)

    def _with_boxes_for(
        self, bands: Sequence[Band], strings: Detections, label: int, bounds: tuple[int, int]
    ) -> Detections:
        sure, added = strings.boxes[strings.scores >= self.sure], [strings]
        for band in sorted(bands, key=lambda band: -band.area):
            if not band.matches(sure).any():
                box = band.box.clip(0, bounds * 2).astype(np.float32)[None]
                sure = np.concatenate([sure, box])
                added.append(Detections(box, np.array([self.no_box * band.score], np.float32), np.array([label])))
        return Detections.join(added)
