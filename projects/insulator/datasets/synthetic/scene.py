"""A whole synthetic photo: strings in their surroundings, as a drone's camera would record them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import simplejpeg

from insulator.datasets.synthetic.designs import Material, design
from insulator.datasets.synthetic.paint import Dice, across, over, unit
from insulator.datasets.synthetic.strings import BROKEN, GAP, STRING, Bundle, Labels, Pose
from insulator.datasets.synthetic.surroundings import Backdrop, beam, clutter, ground, lattice, steel_colour, wires

CLASSES = ("insulator", "broken", "flashover")
_MOST_HIDDEN = 0.7  # a defect is not labelled if more than this share of its middle lies behind something


@dataclass(frozen=True)
class Style:
    damage: float = 0.7  # the chance that a bundle has defects, if they can be seen
    marks: bool = True  # fractures, chips and burns on porcelain, besides missing discs
    easy: bool = False  # one near string with little around it, which a small network learns in seconds
    views: tuple[float, float, float] = (5, 2.5, 2.5)  # how often strings are level as in a strip, near, and far
    at_ends: float = 0.2  # the chance that a defect is put on a string's first or last disc, if one shows well
    socket: tuple[float, float] = (0.35, 0.85)  # the width of the fitting that ends a string, in widths of a cap


VARIED = Style()
EASY = Style(marks=False, easy=True)
CLOSE = Style(damage=0.8, views=(2, 5, 0), at_ends=0.45, socket=(0.4, 1.0))  # for an examiner's windows


class Scene(NamedTuple):
    jpeg: bytes
    boxes: np.ndarray  # (N, 4)
    labels: np.ndarray  # (N,), indices into CLASSES
    axes: np.ndarray  # (M, 6): straight pieces of the strings, as x1, y1, x2, y2, half the width, and the disc radius
    gaps: np.ndarray  # (N,): which of the boxes hold missing discs
    discs: np.ndarray  # (K, 2): the centre of each disc that is there
    ends: np.ndarray  # (E, 2): the fittings that end the strings, where one more disc would have its centre

    @property
    def pixels(self) -> np.ndarray:
        return simplejpeg.decode_jpeg(self.jpeg)


def render(seed: Sequence[int], size: tuple[int, int], style: Style, backdrops: Sequence[Backdrop] = ()) -> Scene:
    """`size` is width and height. The same arguments give the same scene."""
    dice = Dice(*seed)
    poses, materials = _easy_poses(size, dice) if style.easy else _poses(size, style, dice)
    radius, steel = float(np.mean([pose.radius for pose in poses])), steel_colour(dice)
    scene = ground(size, backdrops, dice)
    front = np.zeros_like(scene)
    if not style.easy:
        scene = _behind(scene, radius, steel, dice)
        if dice.chance(0.35 if radius < 6 else 0.18):
            lattice(front, radius * dice(0.8, 1.3), steel, dice, faces=1)
        for _ in range(dice.pick([0, 1, 2], [7, 2, 1])):
            beam(front, radius, steel, dice)
        if dice.chance(0.2):
            wires(front, radius, dice)
    made, drawn = design(dice.pick(*materials), dice), []
    for pose in poses:
        if dice.chance(0.3 if radius < 6 else 0.7):
            made = design(dice.pick(*materials), dice)
        bundle = Bundle(made, pose, dice, style.socket)
        drawn.append(bundle.draw(scene, front, damage=style.damage, marks=style.marks, at_ends=style.at_ends))
    over(scene, front)
    boxes, labels = _boxes(drawn, front[..., 3])
    jpeg = _photograph(cv2.cvtColor(scene, cv2.COLOR_RGBA2RGB), radius, dice, gently=style.easy)
    axes, discs, ends = map(np.concatenate, zip(*((each.axes, each.discs, each.ends) for each in drawn), strict=True))
    ends = ends[((ends > 0) & (ends < size)).all(1)]
    return Scene(jpeg, boxes, np.where(labels == GAP, BROKEN, labels), _within(axes, size), labels == GAP, discs, ends)


_Materials = tuple[list[Material], list[float]]


def _easy_poses(size: tuple[int, int], dice: Dice) -> tuple[list[Pose], _Materials]:
    centre = np.array(size) * (dice(0.42, 0.58), dice(0.35, 0.65))
    pose = Pose(centre, dice(-0.3, 0.3), min(size) * dice(0.075, 0.1), dice(8, 11), dice(0.06, 0.25) * dice.sign())
    return [pose], (["glass", "porcelain"], [1, 1])


def _poses(size: tuple[int, int], style: Style, dice: Dice) -> tuple[list[Pose], _Materials]:
    view, side = dice.pick(["level", "near", "far"], style.views), min(size)
    radius = {"level": dice.log(12, 36), "near": dice.log(5, 56), "far": dice.log(2.2, 6)}[view]
    wanted = {"level": int(np.clip(side / radius / 7, 1, 3)), "near": dice.count(1, 2), "far": dice.count(1, 7)}[view]
    poses: list[Pose] = []
    for lane in range(wanted):
        tilt = np.radians(dice.pick([dice(3, 25), dice(25, 50), dice(50, 68)], [5, 4, 1]))
        tilt *= dice.pick([1, -1], [1, 2 if radius > 18 else 1])  # near photos are mostly taken from above
        own = radius * dice.log(0.75, 1.3)
        length = min(dice.log(8, 70 if radius < 16 else 30) * np.cos(tilt), 1.5 * max(size) / own)
        angle = dice.pick([dice(0, 2 * np.pi), dice.count(0, 3) * np.pi / 2 + dice(-0.2, 0.2)], [2, 1])
        centre = np.array(size) * (dice(0.15, 0.85), dice(0.15, 0.85))
        if view == "level":
            angle = dice.count(0, 1) * np.pi + dice(-0.12, 0.12)
            centre[1] = size[1] * (lane + dice(0.4, 0.6)) / wanted
        elif poses and dice.chance(0.3):  # the other arm of a V, or the string on the tower's other side
            twin = poses[-1]
            joint = twin.centre + unit(twin.angle) * twin.radius * (twin.length / 2 + 3)
            own, length, angle = twin.radius, twin.length, twin.angle + dice.sign() * dice(0.8, 2.8)
            poses.append(Pose(joint - unit(angle) * own * (length / 2 + 3), angle, own, length, tilt))
            continue
        pose = Pose(centre, angle, own, length, tilt)
        if view == "level" or not any(_crowds(pose, other) for other in poses):
            poses.append(pose)
    porcelain = 3 if radius < 18 else 7  # chips and burns show only on large discs
    return poses, (["glass", "porcelain", "composite"], [6, porcelain, 1.5])


def _crowds(pose: Pose, other: Pose) -> bool:
    offsets = pose.centre + np.linspace(-0.5, 0.5, 15)[:, None] * unit(pose.angle) * pose.length * pose.radius
    along, beside = np.abs((offsets - other.centre) @ np.array([unit(other.angle), across(unit(other.angle))]).T).T
    return bool(((along < other.radius * (other.length / 2 + 2)) & (beside < 3 * (pose.radius + other.radius))).any())


def _behind(scene: np.ndarray, radius: float, steel: np.ndarray, dice: Dice) -> np.ndarray:
    for _ in range(dice.pick([0, 2, 6], [4, 3, 2])):
        clutter(scene, dice)
    if dice.chance(0.25):  # a tower further off, or this one's shadow
        lattice(scene, radius * dice.log(0.15, 0.6), steel * dice(0.3, 1), dice, faces=2)
    if dice.chance(0.5):
        scene = cv2.GaussianBlur(scene, (0, 0), dice(0.5, 0.8 + min(radius / 14, 2)))
    for _ in range(dice.pick([0, 1, 2], [4, 4, 2])):
        lattice(scene, radius * dice(0.5, 1.2), steel, dice, faces=dice.count(1, 3))
    for _ in range(dice.count(0, 2)):
        wires(scene, radius * dice(0.5, 1.1), dice)
    return scene


def _boxes(drawn: Sequence[Labels], cover: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size, boxes, labels = np.array(cover.shape[::-1]), [], []
    for label, points in (outline for each in drawn for outline in each.outlines):
        inside = ((points >= 0) & (points <= size)).all(1)
        if inside.mean() < (0.03 if label == STRING else 0.5):
            continue
        x1, y1, x2, y2 = box = np.r_[points[inside].min(0), points[inside].max(0)]
        if min(x2 - x1, y2 - y1) < 2:
            continue
        left, top, right, bottom = (0.7 * box + 0.3 * np.roll(box, 2)).astype(int)
        if label == STRING or cover[top : bottom + 1, left : right + 1].mean() < 255 * _MOST_HIDDEN:
            boxes.append(box)
            labels.append(label)
    return np.array(boxes, np.float32).reshape(-1, 4), np.array(labels, np.int64)


def _within(axes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The parts of `axes` that lie in the scene."""
    starts, ways = axes[:, :2], axes[:, 2:4] - axes[:, :2]
    crossings = (np.array([[(0, 0)], [size]]) - starts) / np.where(ways == 0, 1e-9, ways)  # (2, M, 2) shares of the way
    enters, leaves = crossings.min(0).max(1).clip(0, 1)[:, None], crossings.max(0).min(1).clip(0, 1)[:, None]
    return np.c_[starts + enters * ways, starts + leaves * ways, axes[:, 4:]][(leaves > enters)[:, 0]].astype(
        np.float32
    )


def _photograph(pixels: np.ndarray, radius: float, dice: Dice, *, gently: bool) -> bytes:
    """Blur, sharpening, exposure, haze, noise and compression."""
    size = pixels.shape[1::-1]
    if gently:
        return simplejpeg.encode_jpeg(pixels, 92)
    enlarged = 8 < radius < 26 and dice.chance(0.35)  # as the second pass enlarges small discs
    if enlarged:
        shrink = dice(max(0.35, 5.5 / radius), 0.8)
        pixels = cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    elif dice.chance(0.6):
        pixels = cv2.GaussianBlur(pixels, (0, 0), dice(0.3, 0.55 + min(radius, 30) / 35))
    if dice.chance(0.5):
        amount = dice(0.2, 1.2)
        pixels = cv2.addWeighted(pixels, 1 + amount, cv2.blur(pixels, (3, 3)), -amount, 0)
    exposure = dice.pick([dice(0.8, 1.2), dice(1.3, 2.3), dice(0.4, 0.8)], [7, 2, 1])
    exposure = min(exposure, max(1, 200 / (pixels[::8, ::8].mean() + 1)))  # no camera lets a whole photo burn out
    haze = dice.pick([0, dice(0, 0.35)], [3, 1])
    levels = np.linspace(0, 1, 256)[:, None] ** dice.log(0.8, 1.35) * exposure * dice.rng.uniform(0.94, 1.06, 3)
    curve = levels.clip(0, 1) * (1 - haze) + haze * (1 if exposure > 1.3 else dice(0.5, 1))
    pixels = cv2.LUT(pixels, (curve * 255).astype(np.uint8)[None])
    if dice.chance(0.5):
        grain, gain = np.frombuffer(dice.rng.bytes(pixels.size), np.uint8).reshape(pixels.shape), dice(0.01, 0.06)
        pixels = cv2.addWeighted(pixels, 1, grain, gain, -128 * gain)
    if enlarged:
        small = simplejpeg.encode_jpeg(pixels, dice.count(70, 95), colorsubsampling="420")
        return simplejpeg.encode_jpeg(cv2.resize(simplejpeg.decode_jpeg(small), size), 95)
    return simplejpeg.encode_jpeg(pixels, dice.count(65, 97), colorsubsampling=dice.pick(["420", "444"]))
