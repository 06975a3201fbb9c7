"""The shapes and colours of the units that a line is strung with. `solids` describes the coordinates."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from insulator.datasets.synthetic.paint import Dice
from insulator.datasets.synthetic.solids import Profile

Material = Literal["glass", "porcelain", "composite"]

SHELL, CAP, PIN, STUB = range(4)


@dataclass(frozen=True)
class Design:
    """What all units of a line have in common."""

    material: Material
    pitch: float  # from one unit to the next
    rim: float  # the z of the shell's widest part
    cap_radius: float
    profiles: tuple[Profile, ...]  # the shell, and then the cap, the pin and the stub that a lost shell leaves
    shell: np.ndarray  # colours
    cap: np.ndarray
    pin: np.ndarray
    opacity: float  # of one face of the shell
    gloss: float
    dirt: float


def design(material: Material, dice: Dice) -> Design:
    galvanised = dice.colour((190, 230), (0, 0.2), (0.25, 0.95))
    cap = dice.pick(
        [galvanised, dice.colour((20, 45), (0.1, 0.45), (0.35, 0.9)), dice.colour((10, 40), (0, 0.4), (0.08, 0.35))],
        [5, 2, 2],
    )
    pin = cap * dice(0.3, 1) if dice.chance(0.7) else dice.colour((10, 30), (0.2, 0.6), (0.15, 0.5))
    shell, opacity = shell_colour(material, dice)
    if material == "composite":
        pitch, profiles = _sheds(dice)
        return Design(material, pitch, 0.2, 0.25, profiles, shell, cap, pin, 1, dice(0, 0.25), dice(0, 0.15))
    pitch, rim, radius, profiles = _cap_and_pin(material, dice)
    gloss = dice(0.3, 1) if opacity < 0.8 or material == "porcelain" else dice(0.05, 0.6)
    return Design(material, pitch, rim, radius, profiles, shell, cap, pin, opacity, gloss, dice.log(0.02, 0.2))


def shell_colour(material: Material, dice: Dice) -> tuple[np.ndarray, float]:
    """Rows of weight, hue, saturation, value and opacity."""
    table: dict[Material, list[tuple[Any, ...]]] = {
        "glass": [
            (5, (150, 195), (0.12, 0.5), (0.5, 1), (0.3, 0.7)),  # clean
            (2, (120, 200), (0.02, 0.2), (0.7, 1), (0.35, 0.85)),  # bright in the sun
            (2, (140, 195), (0.25, 0.7), (0.2, 0.55), (0.5, 0.85)),  # against the light
            (3, (25, 75), (0.05, 0.4), (0.3, 0.95), (0.55, 0.95)),  # soiled, or coated with silicone
        ],
        "porcelain": [
            (4, (2, 26), (0.55, 0.95), (0.3, 0.85), (1, 1)),
            (2, (-25, 25), (0.15, 0.5), (0.12, 0.6), (1, 1)),
            (3, (195, 225), (0.03, 0.28), (0.4, 0.95), (1, 1)),
            (2, (20, 70), (0, 0.18), (0.55, 1), (1, 1)),
        ],
        "composite": [(3, (-12, 15), (0.2, 0.7), (0.3, 0.8), (1, 1)), (2, (190, 240), (0, 0.2), (0.2, 0.85), (1, 1))],
    }
    rows = table[material]
    _, hue, saturation, value, opacity = dice.pick(rows, [row[0] for row in rows])
    return dice.colour(hue, saturation, value), dice(*opacity)


def _cap_and_pin(material: Material, dice: Dice) -> tuple[float, float, float, tuple[Profile, ...]]:
    pitch, radius, taper = dice(0.95, 1.42), dice(0.28, 0.44), dice(0.62, 0.92)
    foot = pitch * dice(0.52, 0.68)  # where the cap ends and the shell begins
    neck, waist = radius * taper, foot * dice(0.25, 0.5)
    cap = [(0, 0.01), (0, neck * 0.7), (0.05, neck * 0.95), (waist, neck), (waist + 0.1, radius * 0.92)]
    cap += [(foot - 0.08, radius), (foot - 0.05, radius * 1.08), (foot, radius * 1.08), (foot + 0.001, 0.01)]
    thick, cement = dice(0.07, 0.11), radius * dice(0.55, 0.75)
    pin = [
        (foot + 0.01, cement),
        (foot + 0.1, cement),
        (foot + 0.13, thick * 1.4),
        (foot + 0.22, thick),
        (pitch, thick),
    ]
    stub = [(foot, radius * dice(0.8, 1.08)), (foot + dice(0.03, 0.12), radius * dice(0.72, 0.9)), (foot + 0.13, 0.1)]

    drop, wall = dice(0.08, 0.3), dice(0.06, 0.1)
    lip = dice(0.1, 0.26) if dice.chance(0.8) else dice(0.26, 0.45)
    rim = foot + drop + lip / 2
    shell = [(foot - 0.02, radius * 0.9), (foot + drop * 0.3, 0.66), (foot + drop * 0.7, 0.87)]
    if material == "porcelain" and dice.chance(0.25):  # two or three thin skirts on a smooth core
        for skirt in range(dice.count(2, 3)):
            z, reach = foot + drop + skirt * 0.19, 1 if skirt != 1 else dice(0.78, 1)
            shell += [(z - 0.02, reach - 0.03), (z + 0.02, reach), (z + 0.05, reach - 0.03), (z + 0.02, 0.5)]
            shell += [(z + 0.1, 0.5)]
    else:
        shell += [(foot + drop, 0.965), (rim, 1), (rim + lip * 0.42, 0.985), (rim + lip / 2, 0.94)]
        depth = dice(-0.05, 0.1) if dice.chance(0.6) else dice(0.1, 0.28)  # fog types have ribs that stand proud
        for middle in dice.pick([(0.76, 0.55, 0.36), (0.72, 0.43)]):
            root, tip = foot + drop * middle**2 + wall, rim + lip / 2 + depth * dice(0.5, 1)
            tip = max(tip, root + 0.06)
            shell += [(root + 0.02, middle + 0.11), (root + 0.02, middle + 0.06), (tip - 0.025, middle + 0.035)]
            shell += [(tip, middle), (tip - 0.025, middle - 0.035)]
    shell += [(foot + 0.1, cement)]
    return pitch, rim, radius, tuple(np.array(profile) for profile in (shell, cap, pin, stub))


def _sheds(dice: Dice) -> tuple[float, tuple[Profile, ...]]:
    """A large shed and up to two small ones, on a rod."""
    count, rod, drop, small = dice.count(1, 3), dice(0.16, 0.34), dice(0.05, 0.2), dice(0.55, 0.9)
    step, shell = dice(0.4, 0.75), []
    for index in range(count):
        z, reach = index * step, small if index else 1
        shell += [(z, rod), (z + 0.07, rod + 0.08), (z + 0.07 + drop, reach), (z + 0.12 + drop, reach)]
        shell += [(z + 0.14 + drop * 0.4, rod)]
    return count * step, (np.array([*shell, (count * step + 0.02, rod)]),)
