"""Random numbers, colours and brushes that all parts of the renderer share. Layers are premultiplied RGBA bytes."""

import colorsys
from collections.abc import Sequence
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

_Choice = TypeVar("_Choice")
_FINE = 4  # bits of a pixel in OpenCV's coordinates


class Dice:
    """A generator with the few draws that the renderer makes."""

    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def __call__(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def count(self, least: int, most: int) -> int:
        return int(self(least, most + 1))

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def sign(self) -> int:
        return 1 if self.chance(0.5) else -1

    def pick(self, choices: Sequence[_Choice], weights: Sequence[float] | None = None) -> _Choice:
        ends = np.cumsum(weights or [1] * len(choices))
        return choices[int(np.searchsorted(ends, self(0, ends[-1]), side="right"))]

    def colour(
        self, hue: tuple[float, float], saturation: tuple[float, float], value: tuple[float, float]
    ) -> np.ndarray:
        """RGB between 0 and 1. The hue is in degrees."""
        return np.array(colorsys.hsv_to_rgb(self(*hue) / 360 % 1, self(*saturation), self.log(*value)), np.float32)

    def direction(self) -> np.ndarray:
        return unit(self(0, 2 * np.pi))

    def waves(self, points: np.ndarray, frequency: float, count: int = 4) -> np.ndarray:
        """Smooth noise at (D, N) points, with a spread of about 1."""
        vectors = self.rng.standard_normal((count, len(points)), np.float32) * np.float32(frequency)
        phases = self.rng.random((count, 1), np.float32) * np.float32(2 * np.pi)
        return np.sin(vectors @ points + phases).sum(0) * (2 / count) ** 0.5


def unit(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


def across(direction: np.ndarray) -> np.ndarray:
    return np.array([-direction[1], direction[0]])


def over(below: np.ndarray, layer: np.ndarray, left: int = 0, top: int = 0) -> None:
    """Lay `layer` on `below`, with its corner at (`left`, `top`)."""
    part = below[max(top, 0) : max(top + layer.shape[0], 0), max(left, 0) : max(left + layer.shape[1], 0)]
    if part.size:
        layer = layer[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]]
        clear = cv2.bitwise_not(cv2.extractChannel(layer, 3))
        cv2.add(cv2.multiply(part, cv2.merge([clear] * 4), scale=1 / 255), layer, dst=part)


def _ink(colour: np.ndarray, opacity: float = 1.0) -> list[float]:
    return [255 * opacity * min(value, 1) for value in (*colour.tolist(), 1)]


def _fine(points: ArrayLike) -> np.ndarray:
    return ((np.asarray(points) - 0.5) * (1 << _FINE)).astype(np.int32)


def polygon(layer: np.ndarray, corners: ArrayLike, colour: np.ndarray) -> None:
    cv2.fillPoly(layer, [_fine(corners)], _ink(colour), cv2.LINE_AA, _FINE)


def strokes(layer: np.ndarray, paths: ArrayLike, width: float, colour: np.ndarray) -> None:
    """Each path is (N, 2) points."""
    cv2.polylines(layer, list(_fine(paths)), False, _ink(colour), max(1, int(width)), cv2.LINE_AA, _FINE)


def tubes(layer: np.ndarray, paths: ArrayLike, width: float, colour: np.ndarray) -> None:
    """Strokes with a lit side, as wires, rings and steel members have."""
    if width < 2.5:
        strokes(layer, paths, width, colour)
        return
    strokes(layer, paths, width, colour * 0.6)
    strokes(layer, np.asarray(paths) - width * 0.16, width * 0.55, colour * 1.1)


def oval(centre: np.ndarray, first: np.ndarray, second: np.ndarray, squareness: float = 1.0) -> np.ndarray:
    """A closed path with the half axes `first` and `second`. Below 1, `squareness` gives it straight sides."""
    circle = unit(np.linspace(0, 2 * np.pi, 29))  # type: ignore[arg-type]
    return centre + (np.sign(circle) * np.abs(circle) ** squareness).T @ np.array([first, second])
