"""A bundle of strings side by side, with its fittings and its labels."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from insulator.datasets.synthetic.designs import Design
from insulator.datasets.synthetic.discs import Flaw, Light, Unit, fitting
from insulator.datasets.synthetic.hardware import draw_hardware
from insulator.datasets.synthetic.paint import Dice, across, oval, over, unit

STRING, BROKEN, FLASHOVER, GAP = range(4)
_LEAST_FOR_GAPS = 4.5  # pixels of disc radius; on smaller discs nobody could tell
_LEAST_FOR_MARKS = 13.0
# At a string's end, a bare cap differs from a fitting only in its outline. Where that does not show, a gap would teach
# that every end may be one.
_LEAST_FOR_ENDS, _MOST_TILT_FOR_ENDS = 8.0, 0.7  # pixels of disc radius, and radians
_MARGIN = np.array([5, 1.6])  # of the canvas, for the fittings and the widest disc
_PIECE = 14  # discs to a straight piece of the axis


@dataclass(frozen=True)
class Pose:
    centre: np.ndarray  # in the scene
    angle: float
    radius: float  # of a disc at the centre, in pixels
    length: float  # about, in disc radii
    tilt: float


class Labels(NamedTuple):
    outlines: list[tuple[int, np.ndarray]]  # a class, and points in the scene whose bounds are its box
    axes: np.ndarray  # (N, 6), as in `Scene`
    discs: np.ndarray  # (K, 2), as in `Scene`
    ends: np.ndarray  # (E, 2), as in `Scene`


class Bundle:
    """Units are stacked on a level canvas, which is then put into the scene in perspective.

    On the canvas, `u` runs along the strings and `v` across them, in disc radii from the bundle's middle.
    """

    def __init__(self, design: Design, pose: Pose, dice: Dice, socket: tuple[float, float]) -> None:
        self._design, self._pose, self._dice = design, pose, dice
        self._step = design.pitch * np.cos(pose.tilt)
        self._count = max(3, round(pose.length / self._step))
        # A whole number of pixels from unit to unit keeps them evenly spaced.
        self._scale = max(3, round(max(pose.radius, 5) * 1.15 * self._step)) / self._step
        self._fineness = 2 if self._scale < 24 else 1
        light, scale = Light.draw(dice, pose.tilt), self._scale * self._fineness
        self._unit = Unit(design, pose.tilt, scale, light, dice)
        self._fitting = fitting(design, pose.tilt, scale, light, dice, socket)
        self._half = self._count * self._step / 2
        self._sag = dice(-0.1, 0.1) * dice(0, 1) / max(self._half, 8)
        self._rows = self._arrange()
        nearing = np.sin(pose.tilt) * dice(0, 0.3) / max(self._half, 10)
        along = unit(pose.angle) * pose.radius
        linear = np.c_[along + pose.centre * -nearing, across(along), pose.centre]
        self._to_scene = np.r_[linear, [[-nearing, 0, 1]]]

    def _arrange(self) -> list[tuple[float, float, float]]:
        """Each string's `u`, `v` and relative pitch, the farthest from the camera first."""
        dice = self._dice
        weights: dict[str, list[float]] = {
            "glass": [8, 7, 2, 3],
            "porcelain": [14, 5, 0.5, 0.5],
            "composite": [7, 3, 0, 0],
        }
        count = dice.pick([1, 2, 3, 4], weights[self._design.material])
        count = min(count, 2) if self._pose.radius > 22 else count
        gap = (
            dice.pick([dice(0.25, 1.2), dice(1.2, 2.3), dice(2.3, 4.2)], [3.5 if count == 2 else 0, 5, 3]) * dice.sign()
        )
        slip, drift = dice(-1.5, 1.5), dice(0, 0.03)
        places = [(slip * row, gap * row) for row in range(count)]
        if count == 4 and dice.chance(0.6):  # at the corners of a square
            second = dice(-1.5, 1.5), gap * dice(0.3, 0.7) if abs(gap) > 2.3 else gap * dice(1.7, 2.3)
            places = [(u + k * second[0], v + k * second[1]) for k in (0, 1) for u, v in places[:2]]
        middle = np.mean(places, 0)
        return [(u - middle[0], v - middle[1], 1 - drift * (count - 1 - k)) for k, (u, v) in enumerate(places)]

    def _scene(self, points: np.ndarray | list[tuple[float, float]]) -> np.ndarray:
        mapped = np.c_[points, np.ones(len(points))] @ self._to_scene.T
        return mapped[:, :2] / mapped[:, 2:]

    def _place(self, row: int, index: float) -> np.ndarray:
        """Where a unit's cap begins."""
        u, v, pitch = self._rows[row]
        along = (index * self._step - self._half) * pitch
        return np.array([u + along, v + self._sag * along**2])

    def _middle(self, row: int, index: float) -> np.ndarray:
        return self._place(row, index + self._design.rim / self._design.pitch)

    def _shell(self, row: int, index: float) -> np.ndarray:
        """The outline of a unit's shell."""
        depth = max(0.2, abs(np.sin(self._pose.tilt)) + 0.12 * np.cos(self._pose.tilt))
        return oval(self._middle(row, index), np.array([depth, 0]), np.array([0, 1]))

    def draw(self, scene: np.ndarray, front: np.ndarray, *, damage: float, marks: bool, at_ends: float) -> Labels:
        """The settings are those of `Style`."""
        flaws = self._flaws(scene.shape, damage, marks, at_ends)
        for end in (0, self._count):
            self._hardware(scene, front, end)
        canvas, corner, outlines = self._stack(flaws)
        self._project(scene, canvas, corner)
        shells = [(row, index) for row in range(len(self._rows)) for index in range(self._count)]
        rim = self._shell(0, 0)[::2] - self._middle(0, 0)
        middles = np.array([self._middle(*shell) for shell in shells])
        points = (middles[:, None] + rim).reshape(-1, 2)
        outlines = [(STRING, points), *outlines, *self._gaps(flaws)]
        discs = self._scene(middles)[[flaws.get(shell) != "missing" for shell in shells]]
        ends = self._scene(
            np.array([self._middle(row, k) for row in range(len(self._rows)) for k in (-1, self._count)])
        )
        return Labels([(label, self._scene(outline)) for label, outline in outlines], self._axes(), discs, ends)

    def _flaws(self, shape: tuple[int, ...], damage: float, marks: bool, at_ends: float) -> dict[tuple[int, int], Flaw]:
        dice, material, last = self._dice, self._design.material, self._count - 1
        flaws: dict[tuple[int, int], Flaw] = {}
        if self._pose.radius < _LEAST_FOR_GAPS:
            return flaws
        centres = self._scene(np.array([self._middle(0, index) for index in range(self._count)]))
        shown = np.flatnonzero(((centres > 0) & (centres < shape[1::-1])).all(1)).tolist() or [0]
        # A defect must show: at least a third of its string's width is clear of the nearer strings.
        rows = [
            row
            for row, (_, v, _) in enumerate(self._rows)
            if (np.abs(v + np.linspace(-1, 1, 9)[:, None] - [r[1] for r in self._rows[row + 1 :]]) > 1).all(1).sum() > 2
        ]
        looks_alike: tuple[tuple[Flaw, float], ...] = (("stain", 0.35), ("odd", 0.2), ("wide", 0.08))
        for sound, chance in looks_alike:
            for _ in range(dice.count(1, 3) if dice.chance(chance) else 0):
                flaws[dice.pick(rows), dice.pick(shown)] = sound
        if material == "composite":
            return flaws
        marks = marks and material == "porcelain" and self._pose.radius >= _LEAST_FOR_MARKS
        ends_show = self._pose.radius >= _LEAST_FOR_ENDS and abs(self._pose.tilt) <= _MOST_TILT_FOR_ENDS
        ends = [index for index in shown if index in (0, last) and ends_show]
        inner = [index for index in shown if 0 < index < last] or [1]
        for _ in range(dice.pick([1, 2, 3], [6, 3, 1]) if dice.chance(damage) else 0):
            row, index = dice.pick(rows), dice.pick(ends if dice.chance(at_ends) and ends else inner)
            kinds: list[Flaw] = ["missing", "fracture", "chip", "burn"]
            top_shows = self._pose.tilt < -0.2  # chips and burns lie on the side that faces the cap
            flaw = dice.pick(kinds, [1.2, 4, 1.2 * top_shows, 5 * top_shows]) if marks else "missing"
            row = row if flaw == "missing" else rows[-1]
            run = dice.count(1, 4) if flaw == "burn" else 2 if dice.chance(0.08) else 1
            flaws |= {(row, min(index + k, last if ends_show else last - 1)): flaw for k in range(run)}
        return flaws

    def _picture(self, source: Unit, flaw: Flaw | None = None, weathering: int = 0) -> np.ndarray:
        pixels = source.draw(flaw, weathering=weathering)
        if flaw == "wide":
            pixels = cv2.resize(pixels, None, fx=1, fy=1.3)
        if self._fineness == 1:
            return cv2.GaussianBlur(pixels, (3, 3), 0.5)
        return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)

    def _stack(self, flaws: dict[tuple[int, int], Flaw]) -> tuple[np.ndarray, np.ndarray, list[tuple[int, np.ndarray]]]:
        """The canvas, the (u, v) of its corner, and the outlines of the marks on it."""
        dice, scale, nearer = self._dice, self._scale, 1 if self._pose.tilt > 0 else -1
        places = np.array([self._place(row, k * self._count / 2) for row in range(len(self._rows)) for k in range(3)])
        corner = places.min(0) - _MARGIN
        width, height = ((places.max(0) + _MARGIN - corner) * scale).astype(int)
        canvas, outlines = np.zeros((height, width, 4), np.uint8), []
        sound = [self._picture(self._unit, None, k) for k in range(2 if self._pose.radius > 8 else 1)]
        socket, origin = self._picture(self._fitting), self._unit.hits.origin / self._fineness
        socket_origin, ball = self._fitting.hits.origin / self._fineness, dice.chance(0.6)
        for row in range(len(self._rows)):
            gain = dice(0.85, 1.08) if len(self._rows) > 1 else 1
            variants = [_dimmed(pixels, gain * dice(0.95, 1.05)) for pixels in sound * 2]
            for index in range(-1, self._count + 1)[::nearer]:
                flaw, start = flaws.get((row, index)), origin
                if index == -1:  # the fitting that holds the first cap is a thin ball-eye, or the same socket
                    pixels, start = np.ascontiguousarray(socket[:, ::-1]), socket.shape[1] - socket_origin
                    if ball and self._design.material != "composite":
                        pixels = cv2.resize(pixels, None, fx=1, fy=0.6, interpolation=cv2.INTER_AREA)
                elif index == self._count:
                    pixels, start = socket, socket_origin
                else:
                    pixels = (
                        _dimmed(self._picture(self._unit, flaw), gain)
                        if flaw
                        else variants[dice.count(0, len(variants) - 1)]
                    )
                x, y = (self._place(row, max(index, 0)) - corner) * scale - (start, len(pixels) / 2)
                left, top = round(x + 0.01), round(y + 0.01)
                over(canvas, pixels, left, top)
                if flaw in ("fracture", "chip", "burn"):
                    covered = 0 <= index + nearer < self._count and flaws.get((row, index + nearer)) != "missing"
                    shift = nearer * round(self._step * scale) if covered else None
                    if len(changed := _changed(pixels, _dimmed(sound[0], gain), shift, flaw)) > 0.02 * scale**2:
                        points = (changed + np.array([left, top]) + 0.5) / scale + corner
                        outlines.append((FLASHOVER if flaw == "burn" else BROKEN, _padded(points, 0.12)))
        return canvas, corner, outlines

    def _gaps(self, flaws: dict[tuple[int, int], Flaw]) -> list[tuple[int, np.ndarray]]:
        """Missing discs that lie next to each other are one defect.

        Boxes follow the real datasets, which would otherwise teach something else. IDID, of single porcelain strings,
        boxes the bare cap. CPLID, of bundles, takes in the neighbouring discs.
        """
        tight = self._design.material == "porcelain" and len(self._rows) == 1
        missing, gaps = {place for place, flaw in flaws.items() if flaw == "missing"}, []
        for row, first in sorted(missing):
            if (row, first - 1) not in missing:
                last = first
                while (row, last + 1) in missing:
                    last += 1
                ends, halves = (
                    ((first - 0.25, last - 0.25), (0.55, 0.7)) if tight else ((first - 0.5, last + 0.5), (1.1, 1.2))
                )
                outline = [oval(self._middle(row, index), *np.diag(halves)) for index in ends]
                gaps.append((GAP, np.concatenate(outline)))
        return gaps

    def _project(self, scene: np.ndarray, canvas: np.ndarray, corner: np.ndarray) -> None:
        far = corner + np.array(canvas.shape[1::-1]) / self._scale
        bounds = self._scene([(u, v) for u in (corner[0], far[0]) for v in (corner[1], far[1])])
        low = np.clip(bounds.min(0), 0, scene.shape[1::-1]).astype(int)
        size = np.clip(bounds.max(0) + 1, 0, scene.shape[1::-1]).astype(int) - low
        if size.min() < 1:
            return
        if (shrink := 1.2 * self._pose.radius / self._scale) < 0.8:
            canvas = cv2.resize(canvas, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
        pixel = (far - corner) / canvas.shape[1::-1]
        from_canvas = np.r_[np.c_[np.diag(pixel), corner + pixel / 2], [[0, 0, 1]]]
        to_part = np.r_[np.c_[np.eye(2), -low - 0.5], [[0, 0, 1]]]
        over(scene, cv2.warpPerspective(canvas, to_part @ self._to_scene @ from_canvas, size.tolist()), *low.tolist())

    def _axes(self) -> np.ndarray:
        stops = np.linspace(-0.5, self._count - 0.5, 2 + self._count // _PIECE)
        middles = np.array([np.mean([self._middle(row, stop) for row in range(len(self._rows))], 0) for stop in stops])
        points = self._scene(middles)
        radii = np.linalg.norm(self._scene(middles + np.array([0, 1])) - points, axis=1)
        radii = (radii[1:] + radii[:-1]) / 2
        return np.c_[points[:-1], points[1:], radii * (1 + np.ptp([v for _, v, _ in self._rows]) / 2), radii]

    def _hardware(self, scene: np.ndarray, front: np.ndarray, index: int) -> None:
        ends = self._scene(np.array([self._place(row, index) for row in range(len(self._rows))]))
        middle, beyond = self._scene(self._place(0, index) + np.array([[0, 0], [1 if index else -1, 0]]))
        socket, tilt = self._fitting.design.profiles[0][-1, 0] - 0.05, self._pose.tilt
        draw_hardware(scene, front, ends, beyond - middle, self._dice, tilt=tilt, socket=socket, cap=self._design.cap)


def _dimmed(pixels: np.ndarray, gain: float) -> np.ndarray:
    return cv2.multiply(pixels, (gain, gain, gain, 1))


def _changed(pixels: np.ndarray, sound: np.ndarray, shift: int | None, flaw: Flaw) -> np.ndarray:
    """The (x, y) at which a unit differs from a sound one, but for those behind the unit `shift` pixels away."""
    changed = cv2.absdiff(pixels, sound).max(2) > 16
    if flaw == "fracture":  # people box the pale face of the break, and not the piece that is gone
        changed &= pixels[..., :3].min(2) > 135
    if shift is not None:
        cover = np.zeros_like(sound)
        over(cover, sound, shift)
        changed &= cover[..., 3] < 128
    return np.argwhere(changed)[:, ::-1]


def _padded(points: np.ndarray, margin: float) -> np.ndarray:
    """People draw their boxes a little loosely."""
    hull = cv2.convexHull(points.astype(np.float32)).reshape(-1, 1, 2)
    return (hull + oval(np.zeros(2), np.array([margin, 0]), np.array([0, margin]))[::4]).reshape(-1, 2)
