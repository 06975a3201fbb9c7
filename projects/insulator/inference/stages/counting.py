"""Counting the discs of a string, through level windows of the examiner."""

from typing import NamedTuple

import cv2
import numpy as np

from insulator.core.kinds import Amount, Count, Positive, Settings, Share
from insulator.core.photo import Photo
from insulator.inference.cutting import cut_window
from insulator.inference.search import Network, WindowMaps
from insulator.inference.string_map import Band


class Row(NamedTuple):
    """The discs that were seen along one string, in order. Lengths are in pixels of the photo."""

    points: np.ndarray  # (N, 2): their centres
    slots: np.ndarray  # (N,): their places, from 0; a disc that is missing or hidden leaves one out
    whole: bool  # the spacing is regular, and both ends are in clear view

    def slot_at(self, point: np.ndarray) -> float:
        """It goes on beyond the ends, and is whole at a disc's centre."""
        way = (self.points[-1] - self.points[0]) / np.linalg.norm(self.points[-1] - self.points[0])
        along, at = self.points @ way, point @ way
        pitch = (along[-1] - along[0]) / self.slots[-1]
        return float(np.interp(at, along, self.slots) + (min(at - along[0], 0) + max(at - along[-1], 0)) / pitch)


class Counting(Settings, frozen=True):
    """Lengths are in disc radii."""

    width: Positive = 6.0  # of a window
    own: Share = 0.7  # the share of it, along the string, whose discs count
    beyond: Amount = 2.5  # how far the windows reach past each end of the string's band
    most_windows: Count = 16  # a longer string is not counted
    single: Positive = 3.0  # a band that is wider than this is a bundle, whose string is the one through the defect
    in_line: Positive = 0.7  # a disc further than this from the string's line is another string's
    disc_score: Share = 0.25  # the least score of a disc
    doubt: Share = 0.12  # a place beyond the last disc with this score may be one more
    least_pitch: Positive = 0.6  # discs that are closer than this are seen too nearly end-on
    regular: Share = 0.3  # the most, in pitches, by which a disc may be off its place
    most_unseen: Count = 3  # discs in a row that are missing or hidden

    def row(
        self, photo: Photo, band: Band, through: np.ndarray, examiner: Network, side: int, label: int
    ) -> Row | None:
        """The string of `band` on which the point `through` lies. `label` is that of the discs' map."""
        (start, low), (end, high) = band.extent + band.radius * np.array([[-self.beyond, 0], [self.beyond, 0]])
        line = (low + high) / 2 if high - low < self.single * band.radius else through @ band.axes[1]
        count = int(np.ceil((end - start) / (self.own * self.width * band.radius)))
        if count > self.most_windows:
            return None
        step, peaks = (end - start) / count, []
        for middle in start + step * (np.arange(count) + 0.5):
            centre, sides = np.array([middle, line]) @ band.axes, band.axes.T * self.width * band.radius
            pixels, matrix = cut_window(photo, centre, sides, side)
            points, scores = _peaks(WindowMaps(*examiner(pixels[None])).scores[0, ..., label], self.doubt)
            along, across = band.axes @ (matrix[:, :2] @ (side * points.T) + matrix[:, 2:])
            # Neighbouring windows overlap a little, so that a disc on their border is not lost.
            kept = (abs(along - middle) < step / 2 + band.radius / 4) & (
                abs(across - line) < self.in_line * band.radius
            )
            peaks += zip(along[kept], across[kept], scores[kept], strict=True)
        return self._in_order(np.reshape(peaks, (-1, 3)), band, photo)

    def _in_order(self, peaks: np.ndarray, band: Band, photo: Photo) -> Row | None:
        """`peaks` has rows of along, across and score."""
        distinct: list[np.ndarray] = []
        for peak in peaks[np.argsort(-peaks[:, 2])]:
            if all(abs(peak[0] - other[0]) > 0.75 * self.least_pitch * band.radius for other in distinct):
                distinct.append(peak)
        peaks = np.reshape(sorted(distinct, key=lambda peak: peak[0]), (-1, 3))
        discs = peaks[peaks[:, 2] >= self.disc_score]
        if len(discs) < 3:
            return None
        spaces = np.diff(discs[:, 0])
        # Perspective changes the pitch slowly, so each space is measured against those around it.
        pitches = np.array([np.median(spaces[max(0, at - 3) : at + 4]) for at in range(len(spaces))])
        steps = np.rint(spaces / pitches).clip(min=1)
        points = discs[:, :2] @ band.axes
        outside = np.array([points[0] - 2 * pitches[0] * band.axes[0], points[-1] + 2 * pitches[-1] * band.axes[0]])
        unexplained = np.array([discs[0, 0] - band.extent[0, 0], band.extent[1, 0] - discs[-1, 0]]) / pitches[[0, -1]]
        whole = (
            abs(spaces / pitches - steps).max() <= self.regular
            and steps.max() <= self.most_unseen + 1
            and pitches.min() >= self.least_pitch * band.radius
            and (peaks[0, 0], peaks[-1, 0]) == (discs[0, 0], discs[-1, 0])
            and unexplained.max() < 2
            and ((outside > 0) & (outside < photo.size)).all()
        )
        return Row(points, np.r_[0, steps.cumsum()].astype(int), bool(whole))


def _peaks(heat: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The (N, 2) places of a map's peaks, as shares of its side, and their (N,) heights."""
    heat, around = np.ascontiguousarray(heat, np.float32), np.ones((3, 3), np.float32)
    is_peak = (heat >= least) & (heat == cv2.dilate(heat, around))
    cells = np.dstack([*(np.mgrid[: len(heat), : len(heat)][::-1] + 0.5), np.ones_like(heat)])
    sums = cv2.filter2D(cells * heat[..., None] ** 2, -1, around, borderType=cv2.BORDER_CONSTANT)[is_peak]
    return sums[:, :2] / sums[:, 2:] / len(heat), heat[is_peak]
