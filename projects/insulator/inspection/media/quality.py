"""Whether a string's pixels could have shown a defect. `docs/grouping.md` says how the limits were chosen."""

import math

import cv2
import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import Corners

DARK, BURNT_OUT, BLURRED, NO_ROW = "too dark", "burnt out", "blurred", "no row of discs"

_SIDE = 384  # pixels along the string. Its discs then have much the same size, however large the photo is
_DIMMEST = 64  # of 255: the brightest hundredth of the box must pass this
_LEAST_CONTRAST = 40
_CLIPPED, _MOST_CLIPPED, _PALE = 250, 0.45, 150
_LEAST_SHARPNESS = 3.5
_FIRM, _LEAST_RHYTHM = 1.4, 0.05

_ANGLES = np.arange(12) * np.pi / 12
_CURVATURES = np.array([np.cos(_ANGLES) ** 2, np.sin(2 * _ANGLES), np.sin(_ANGLES) ** 2], np.float32).T
_LAGS = np.array([(y, x) for y in range(21) for x in range(-20, 21) if math.hypot(x, y) >= 4]).T


def why_unusable(photo: Photo, string: Corners, margin: float = math.inf) -> str | None:
    """Why finding no defect on this string means nothing, or None.

    `margin` is the string's score over the least that counts. The model gives a tree's shadow or a road's edge a score
    just above that, so such a string must also show a row of discs.
    """
    x1, y1, x2, y2 = np.clip(string, 0, photo.size * 2).round().astype(int).tolist()
    if min(x2 - x1, y2 - y1) < 2:
        return NO_ROW
    pixels = photo.crop((x1, y1, x2, y2), min(1, _SIDE / max(x2 - x1, y2 - y1)))
    grey, brightest = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32), np.maximum.reduce(cv2.split(pixels))
    low, high = np.percentile(grey[::2, ::2], [1, 99])
    if high <= _DIMMEST:
        return DARK
    if high - low < _LEAST_CONTRAST:
        return BURNT_OUT if low > _PALE else DARK if high < 2 * _DIMMEST else BLURRED
    # A string may stand well exposed before a white sky. It is lost when what is left of it is pale too.
    rest = brightest[brightest < _CLIPPED]
    if rest.size < (1 - _MOST_CLIPPED) * grey.size and (rest.size < grey.size / 20 or np.median(rest) > _PALE):
        return BURNT_OUT
    if (_curvature(grey, 1) < _LEAST_SHARPNESS * _curvature(grey, 3)).any():
        return BLURRED
    return NO_ROW if margin < _FIRM and _rhythm(grey) < _LEAST_RHYTHM else None


def _curvature(grey: np.ndarray, smoothing: float) -> np.ndarray:
    """The strength of the sharpest details in each direction. Smoothing weakens blurred ones but little.

    A shake blurs one direction only. Fourth powers let a few edges speak for a plain sky, and outweigh the noise.
    """
    smooth = cv2.GaussianBlur(grey, (0, 0), smoothing)
    inner = (slice(2, -2, 2) if side > 8 else slice(None) for side in grey.shape)
    second = np.array([cv2.Sobel(smooth, -1, 2 - down, down) for down in range(3)])[:, *inner]
    return np.square(np.square(_CURVATURES @ second.reshape(3, -1))).mean(1) ** 0.25


def _rhythm(grey: np.ndarray) -> float:
    """How much better the edges match themselves after some step than after half of it, at most 1.

    They must do so again after a second step, or two wires across a road would pass.
    """
    best = 0.0
    while max(grey.shape) >= 24 and min(grey.shape) >= 6:
        edges = np.array([cv2.Sobel(cv2.GaussianBlur(grey, (0, 0), 0.7), -1, 1 - axis, axis) for axis in (0, 1)])
        padded = grey.shape[0] + 44, grey.shape[1] + 44
        spectra = np.fft.rfft2(edges / (np.hypot(*edges) ** 0.5 + 1), padded)
        match = np.fft.irfft2((np.abs(spectra) ** 2).sum(0), padded)
        first, second = (
            match[*step] - np.maximum(match[*twice_half // 2], match[*(twice_half + 1) // 2]).clip(0)
            for step, twice_half in ((_LAGS, _LAGS), (2 * _LAGS, 3 * _LAGS))
        )
        by_chance = 3 / math.sqrt(grey.size)  # few pixels often match themselves
        best = max(best, float(np.minimum(first, 2 * second).max() / max(match[0, 0], 1)) - by_chance)
        grey = cv2.pyrDown(grey)
    return best
