"""What a bundle hangs from: links, a yoke, a grading ring or an arcing horn, and the conductors."""

import numpy as np

from insulator.datasets.synthetic.paint import Dice, across, oval, polygon, tubes


def draw_hardware(
    scene: np.ndarray,
    front: np.ndarray,
    ends: np.ndarray,
    away: np.ndarray,
    dice: Dice,
    *,
    tilt: float,
    socket: float,
    cap: np.ndarray,
) -> None:
    """`ends` are the (N, 2) ends of the strings, and `away` leads from them and is a disc radius long.

    `socket` is the length of the fitting that is drawn with each string, and `cap` the colour of the caps.
    """
    radius, out, side = float(np.linalg.norm(away)), away * max(0.35, np.cos(tilt)), across(away)
    metal = cap * dice(0.6, 1.4) if dice.chance(0.6) else dice.colour((180, 240), (0, 0.12), (0.3, 1))
    tips = _links(dice, scene, ends + out * socket * 0.8, out, side, metal, dice.count(0, 2))
    tip, spread = tips.mean(0), np.ptp(ends @ side) / radius**2 / 2
    if len(tips) > 1 or dice.chance(0.25):
        wing, nose = side * (spread + dice(0.3, 0.7 if len(tips) > 1 else 1.8)), out * dice(0.8, 2.6)
        blunt = wing * dice.pick([0.15, dice(0.3, 1)])
        corners = [tip - wing - out * 0.3, tip + wing - out * 0.3, tip + nose + blunt, tip + nose - blunt]
        polygon(scene, corners, metal * dice(0.7, 1.2))
        tubes(scene, [[corner * 0.8 + 0.2 * (tip + nose / 2)] * 2 for corner in corners], 0.25 * radius, metal * 0.7)
        tip = tip + nose * 0.9
    tip = _links(dice, scene, tip[None], out, side, metal, dice.count(1, 4))[0]
    for _ in range(dice.pick([1, 2, 4], [5, 2, 1])):
        way, start = out + side * dice(-0.25, 0.25), tip + side * dice(-1, 1) * spread
        tubes(scene, [[tip, start + way * 2, start + way * 300]], radius * dice(0.12, 0.3), metal * dice(0.6, 1.2))
    if dice.chance(0.4):  # a jumper, which loops away
        t, bend = np.linspace(0, 1, 12)[:, None], side * dice(-30, 30)
        tubes(scene, [tip + out * (2 + 8 * t - 30 * t**2) + bend * t], radius * dice(0.12, 0.25), metal * dice(0.4, 1))
    base, ring = ends.mean(0), metal * dice(0.8, 1.5)
    if dice.chance(0.3):
        racetrack, width = dice.chance(0.5), radius * dice(0.12, 0.4)
        long = dice(2.5, 6) if racetrack else 0.3 + 2.5 * abs(np.sin(tilt))
        for layer in (scene, front) if racetrack else (front,):
            centre = base + out * dice(-1.5, 1.5) + side * dice(-1, 1) * racetrack
            path = oval(centre, out * long, side * (spread + dice(1.4, 2.8)), 0.6 if racetrack else 1)
            tubes(layer, [path], width, ring)
            tubes(scene, [[path[k], base + out * 2.5] for k in (7, 21)], width * 0.6, ring)
    elif dice.chance(0.15):
        horn = side * dice.sign() * (spread + dice(1.5, 3))
        tubes(front, [[base + out * 1.5, base + out + horn, base - out * dice(0.5, 2) + horn]], radius * 0.13, ring)


def _links(
    dice: Dice, scene: np.ndarray, tips: np.ndarray, out: np.ndarray, side: np.ndarray, metal: np.ndarray, count: int
) -> np.ndarray:
    """Shackles, straps and clamps, from each of `tips` outwards. Returns where they end."""
    radius = float(np.linalg.norm(side))
    for _ in range(count):
        length, width, colour = out * dice(0.7, 1.7), dice(0.1, 0.27), metal * dice(0.6, 1.3)
        if dice.chance(0.45):
            loops = [oval(tip + length / 2, length * 0.58, side * width, 0.7) for tip in tips]
            tubes(scene, loops, radius * 0.13, colour)
        else:
            tubes(scene, np.stack([tips, tips + length], 1), radius * width * 1.5, colour)
        bolt = side * (width + dice(0, 0.2))
        tubes(scene, np.stack([tips - bolt, tips + bolt], 1), radius * dice(0.1, 0.22), colour * dice(0.5, 1.2))
        tips = tips + length
    return tips
