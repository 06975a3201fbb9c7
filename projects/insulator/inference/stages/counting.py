"""Counting the discs of a string, through level windows of the examiner."""

from typing import NamedTuple

import cv2
import numpy as np

from insulator.core.kinds import Amount, Bounds, Count, Positive, Settings, Share
from insulator.core.photo import Photo
from insulator.inference.cutting import cut_window
from insulator.inference.search import Network, WindowMaps
from insulator.inference.string_map import Band

_SAMPLES = 512  # of a profile


class Row(NamedTuple):
    """The discs of a string that shows from end to end, in order. Lengths are in pixels of the photo."""

    points: np.ndarray  # (N, 2): their centres
    slots: np.ndarray  # (N,): their places, from 0; a disc that is missing or hidden leaves one out

    def slot_at(self, point: np.ndarray) -> float:
        """It goes on beyond the ends, and is whole at a disc's centre."""
        way = (self.points[-1] - self.points[0]) / np.linalg.norm(self.points[-1] - self.points[0])
        along, at = self.points @ way, point @ way
        pitch = (along[-1] - along[0]) / self.slots[-1]
        return float(np.interp(at, along, self.slots) + (min(at - along[0], 0) + max(at - along[-1], 0)) / pitch)


class Counting(Settings, frozen=True):
    """The examiner's map of discs gives a profile along the string, to which evenly spaced places are fitted.

    Lengths are in disc radii. A place's strength is the profile there, as a share of that at a usual disc.
    """

    width: Positive = 6.0  # of a window
    own: Share = 0.75  # the share of it, along the string, that counts
    beyond: Amount = 2.0  # how far the windows reach past each end of the string's band
    most_windows: Count = 12  # a longer string is not counted
    single: Positive = 3.0  # a band that is wider than this is a bundle, whose string is the one through the defect
    in_line: Positive = 0.5  # a disc further than this from the string's line is another string's
    pitch: Bounds = (0.7, 1.9)  # discs that are closer are seen too nearly end-on
    perspective: Share = 0.2  # the most by which the pitch at an end may differ from that in the middle
    disc_score: Share = 0.25  # the least score of a usual disc
    strength: tuple[Share, Share] = (0.55, 0.65)  # between these, it is not known whether a string has one more disc
    regular: Share = 0.9  # the share of the discs at which the profile must be higher than halfway to their neighbours,
    relief: Share = 0.2  # and the strength by which it must usually be so
    most_unseen: Count = 3  # discs in a row that are missing or hidden

    def __post_init__(self) -> None:
        self.check_bounds("pitch", "strength")

    def row(
        self, photo: Photo, band: Band, through: np.ndarray, examiner: Network, side: int, label: int
    ) -> Row | None:
        """The string of `band` on which the point `through` lies, if all of it shows. `label` is the discs' map's."""
        (start, low), (end, high) = band.extent + band.radius * np.array([[-self.beyond, 0], [self.beyond, 0]])
        line = (low + high) / 2 if high - low < self.single * band.radius else through @ band.axes[1]
        count, width = int(np.ceil((end - start) / (self.own * self.width * band.radius))), self.width * band.radius
        margin = np.array([[start, line], [end, line]]) @ band.axes
        if count > self.most_windows or ((margin < 0) | (margin > photo.size)).any():
            return None
        along = np.linspace(start, end, _SAMPLES)
        profile, weights = np.zeros((2, _SAMPLES))
        for middle in start + (end - start) * (np.arange(count) + 0.5) / count:
            pixels, _ = cut_window(photo, np.array([middle, line]) @ band.axes, band.axes.T * width, side)
            heat = WindowMaps(*examiner(pixels[None])).scores[0, ..., label]
            cells = ((np.arange(len(heat)) + 0.5) / len(heat) - 0.5) * width
            weight = (width / 2 - abs(along - middle)).clip(0) ** 2
            profile += weight * np.interp(along, middle + cells, heat[abs(cells) <= self.in_line * band.radius].max(0))
            weights += weight
        if not (discs := self._discs(profile / weights, (end - start) / band.radius)):
            return None
        shares, slots = discs
        return Row(np.column_stack([start + shares * (end - start), np.full(len(slots), line)]) @ band.axes, slots)

    def _discs(self, profile: np.ndarray, length: float) -> tuple[np.ndarray, np.ndarray] | None:
        """Where each disc lies, as a share of the profile's `length`, and its place."""
        shares = np.linspace(0, 1, _SAMPLES)
        turns = self._turns(profile, length)
        places = np.arange(np.ceil(turns[0]), turns[-1])
        on, before, after = (np.interp(places + off, turns, profile) for off in (0, -0.5, 0.5))
        if len(on) < 5 or (usual := np.quantile(on, 0.6)) < self.disc_score:
            return None
        doubtful, there = (np.flatnonzero(on >= least * usual) for least in self.strength)
        if len(there) < 3:
            return None
        at, relief = np.interp(places[there], turns, shares), (on - (before + after) / 2)[there] / usual
        # The band says where the discs end too, if only roughly.
        unexplained = (np.array([at[0], 1 - at[-1]]) * length - self.beyond) * (turns[-1] - turns[0]) / length
        whole = (
            (doubtful[0], doubtful[-1]) == (there[0], there[-1])
            and np.diff(there).max() <= self.most_unseen + 1
            and np.mean(relief > 0) >= self.regular
            and np.median(relief) >= self.relief
            and ((unexplained > -0.5) & (unexplained < 1.6)).all()
        )
        return (at, there - there[0]) if whole else None

    def _turns(self, profile: np.ndarray, length: float) -> np.ndarray:
        """The phase of the profile's strongest wave at each sample, which is whole at the discs."""
        shares = np.linspace(0, 1, _SAMPLES)
        evened = shares + np.linspace(-1, 1, 17)[:, None] * self.perspective * shares * (shares - 1)
        waves = profile - cv2.GaussianBlur(profile[None], (0, 0), _SAMPLES / length)[0]
        spectra = np.fft.rfft([np.interp(shares, each, waves) for each in evened], 16 * _SAMPLES)
        counts = np.fft.rfftfreq(16 * _SAMPLES, shares[1])  # of waves in the profile
        strengths = abs(spectra) * (counts > length / self.pitch[1])
        bend, best = np.unravel_index(strengths.argmax(), strengths.shape)
        is_end_on = counts[best] > length / self.pitch[0]
        return (
            np.zeros(_SAMPLES) if is_end_on else counts[best] * evened[bend] + np.angle(spectra[bend, best]) / 2 / np.pi
        )
