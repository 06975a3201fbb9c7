"""What lies behind and in front of the strings: real ground, and drawn towers, wires and clutter."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo, is_photo
from insulator.datasets.record import Record
from insulator.datasets.synthetic.paint import Dice, across, oval, polygon, strokes, tubes, unit

_WHOLE_WEIGHT = 16  # a photo with no box offers much more than a strip beside one does
_LEAST_SIDE = 0.25  # of a backdrop, as a share of its photo's shorter side


class Backdrop(NamedTuple):
    """A part of a real photo that holds no labelled box."""

    path: Path
    region: tuple[int, int, int, int]


def backdrops_of(records: Sequence[Record]) -> list[Backdrop]:
    """The parts to the left, right, top and bottom of all of a photo's boxes, or all of a photo that has none."""
    backdrops = []
    for record in records:
        width, height = record.width, record.height
        regions = [(0, 0, width, height)] * _WHOLE_WEIGHT
        if len(record.boxes):
            (x1, y1), (x2, y2) = record.boxes[:, :2].min(0).astype(int).tolist(), np.ceil(record.boxes[:, 2:].max(0))
            regions = [(0, 0, x1, height), (int(x2), 0, width, height), (0, 0, width, y1), (0, int(y2), width, height)]
        least = _LEAST_SIDE * min(width, height)
        backdrops += [Backdrop(record.path, r) for r in regions if min(r[2] - r[0], r[3] - r[1]) >= least]
    return backdrops


def photos_in(folder: Path) -> list[Record]:
    """Photos that hold no insulator, as records with no box."""
    paths = sorted(filter(is_photo, folder.rglob("*")))
    if not paths:
        raise InsulatorError(f"{folder}: no photos to use as backgrounds")
    sizes = ((photo.width, photo.height) for photo in map(Photo, paths))
    return [Record(path, *size, np.zeros((0, 4)), np.zeros(0, int)) for path, size in zip(paths, sizes, strict=True)]


def ground(size: tuple[int, int], backdrops: Sequence[Backdrop], dice: Dice) -> np.ndarray:
    """An opaque layer: a backdrop, mirrored until it fills the scene, or else plain sky or mottled ground."""
    if backdrops and dice.chance(0.9):
        path, region = backdrops[dice.count(0, len(backdrops) - 1)]
        photo = Photo(path)
        part = photo.crop(region, min(1, dice.log(600, 1400) / max(photo.width, photo.height)))
        turn = dice.pick([0, dice(0, 360)])
        matrix = cv2.getRotationMatrix2D((0, 0), turn, dice.pick([1, dice.log(0.8, 2)]))
        matrix[:, 2] = dice(0, 2 * part.shape[1]), dice(0, 2 * part.shape[0])
        pixels = cv2.warpAffine(part, matrix, size, borderMode=cv2.BORDER_REFLECT)
        if dice.chance(0.5):  # other seasons and soils
            mixed = np.eye(3) * dice(0.6, 1.15) + dice.rng.normal(0, 0.04, (3, 3))
            grey = np.full((3, 3), 1 / 3)
            pixels = cv2.transform(pixels, (grey + (np.eye(3) - grey) * dice(0.6, 1.6)) @ mixed)
    else:
        sky = dice.chance(0.6 if backdrops else 0.3)
        colour = dice.colour((195, 225), (0, 0.45), (0.6, 1)) if sky else dice.colour((25, 130), (0.2, 0.6), (0.2, 0.6))
        patches = colour * (1 + dice.rng.normal(0, 0.04 if sky else 0.15, (4, 5, 1)))
        pixels = cv2.resize((patches * 255).clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_CUBIC)
    if dice.chance(0.35):  # grass and leaves in sharp focus
        for _ in range(2):
            grain = dice.rng.integers(0, 256, (dice.count(30, 260), dice.count(30, 260)), np.uint8)
            gain, grain = dice(0.05, 0.3), cv2.cvtColor(cv2.resize(grain, size), cv2.COLOR_GRAY2RGB)
            pixels = cv2.addWeighted(pixels, 1, grain, gain, -128 * gain)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)


def steel_colour(dice: Dice) -> np.ndarray:
    rusty, galvanised = dice.colour((-10, 30), (0.1, 0.5), (0.08, 0.5)), dice.colour((180, 260), (0, 0.14), (0.25, 1))
    return dice.pick([rusty, galvanised], [1, 2.5])


def lattice(layer: np.ndarray, radius: float, colour: np.ndarray, dice: Dice, *, faces: int) -> None:
    """A tower's body or arm, in scale with discs of `radius` pixels."""
    size = np.array(layer.shape[1::-1])
    centre, along = size * dice.rng.random(2), unit(dice.pick([np.pi / 2 + dice(-0.15, 0.15), dice(0, np.pi)]))
    width, side = radius * dice(7, 26), across(along)
    bays = int(min(14, size.max() / width)) + 1
    stops = np.arange(-bays, bays + 1)[:, None] * dice(0.6, 1.2)
    halves = np.maximum(1 + stops * dice(-0.1, 0.1), 0.05) * width / 2
    for face in range(faces):
        spine = centre + stops * along * width + (side * dice(-0.45, 0.45) + along * dice(-0.4, 0.4)) * width
        left, right, shade = spine - side * halves, spine + side * halves, colour * dice(0.6, 1.1) ** (faces - face - 1)
        braces = [np.stack([left[:-1], right[1:]], 1), np.stack([right[:-1], left[1:]], 1), np.stack([left, right], 1)]
        braces.append(np.stack([(left[:-1] + left[1:]) / 2, (3 * left[:-1] + right[1:]) / 4], 1))
        for members in braces[: dice.count(2, 4)]:
            tubes(layer, members, radius * dice(0.2, 0.6), shade * dice(0.7, 1.2))
        leg = radius * dice(0.5, 1.5)
        tubes(layer, [left, right], leg, shade * dice(0.8, 1.15))
        if radius > 3 and dice.chance(0.5):  # gussets, with their bolts
            for joint in (*left, *right):
                if ((joint > 0) & (joint < size)).all():
                    polygon(layer, oval(joint, along * leg * 1.6, side * leg * 1.1)[::5], shade * dice(0.7, 1.1))
                    bolts = joint + np.linspace(-1.2, 1.2, 5)[:, None] * along * leg
                    strokes(layer, np.stack([bolts, bolts], 1), leg * 0.2, shade * 0.5)


def beam(layer: np.ndarray, radius: float, colour: np.ndarray, dice: Dice) -> None:
    centre, way = np.array(layer.shape[1::-1]) * dice.rng.random(2), dice.direction() * 2000
    tubes(layer, [[centre - way, centre + way]], radius * dice.log(0.25, 1.5), colour * dice(0.6, 1.2))


def wires(layer: np.ndarray, radius: float, dice: Dice) -> None:
    """Parallel conductors, perhaps with vibration dampers, whose weights can pass for bare caps."""
    centre, way = np.array(layer.shape[1::-1]) * dice.rng.random(2), dice.direction()
    colour, side = dice.colour((180, 240), (0, 0.1), (0.15, 1)), across(way) * radius
    for _ in range(dice.pick([1, 2, 4])):
        centre = centre + side * dice(1, 4)
        tubes(layer, [[centre - way * 2000, centre + way * 2000]], radius * dice(0.1, 0.25), colour)
        if dice.chance(0.3):
            hung = centre + side * 0.6 + np.array([[-1.7, -0.8], [0.8, 1.7]])[..., None] * way * radius
            strokes(layer, [[hung[0, 0], hung[1, 1]], [centre, centre + side * 0.6]], radius * 0.12, colour * 0.7)
            tubes(layer, hung, radius * dice(0.35, 0.6), colour * dice(0.6, 1.1))


def clutter(layer: np.ndarray, dice: Dice) -> None:
    """Something that repeats or branches as a string does: a fence, windows, rows of plants or cars, or a bare tree."""
    centre, way = np.array(layer.shape[1::-1]) * dice.rng.random(2), dice.direction()
    colour = dice.colour((0, 360), (0, dice.pick([0.15, 0.7])), (0.15, 1))
    if dice.chance(0.3):
        tips, ways, length = centre[None], way[None], dice.log(15, 120)
        for depth in range(5):
            grown = tips + ways * length * 0.7**depth
            strokes(layer, np.stack([tips, grown], 1), length / 25 * 0.6**depth, colour * 0.3 + colour.max() * 0.7)
            shares = dice.rng.uniform(0.3, 1, (3 * len(tips), 1))
            tips = np.tile(tips, (3, 1)) * (1 - shares) + np.tile(grown, (3, 1)) * shares
            ways = np.tile(ways, (3, 1)) + dice.rng.normal(0, 0.3, tips.shape)
        return
    step, count = way * dice.log(3, 30), dice.count(5, 30)
    tall = across(step) * dice.log(0.3, 3) + step * dice(-0.6, 0.6)
    rows = dice.pick([1, dice.count(2, 7)], [1, 2])
    if dice.chance(0.6):  # on a wall or a roof
        corners = np.array([[-1, -0.5], [count, -0.5], [count, 1.7 * rows], [-1, 1.7 * rows]]) @ np.array([step, tall])
        polygon(layer, centre + corners, dice.colour((0, 360), (0, 0.5), (0.2, 1)))
    places = np.mgrid[:count, :rows].reshape(2, -1).T * (1, 1.7)
    feet = centre + (places + dice.rng.normal(0, dice(0, 0.12), places.shape)) @ np.array([step, tall])
    strokes(layer, np.stack([feet, feet + tall], 1), float(np.linalg.norm(step)) * dice(0.15, 0.7), colour)
