"""One unit of a string in one light: its surface, and what can happen to it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from insulator.datasets.synthetic.designs import CAP, SHELL, STUB, Design, shell_colour
from insulator.datasets.synthetic.paint import Dice
from insulator.datasets.synthetic.solids import Hits, cast, light_through, picture, towards_camera

Flaw = Literal["missing", "fracture", "chip", "burn", "stain", "odd", "wide"]
"""A stain, an odd disc of another colour, and a wide one that sheds dirt are all sound."""


@dataclass(frozen=True)
class Light:
    sun: np.ndarray  # the way to it
    up: np.ndarray
    ambient: float
    sky: np.ndarray

    @classmethod
    def draw(cls, dice: Dice, tilt: float) -> Light:
        up = dice.rng.standard_normal(3).astype(np.float32)
        up /= np.linalg.norm(up)
        sun = up + dice.rng.standard_normal(3).astype(np.float32) * 0.6 + towards_camera(tilt) * dice(-0.3, 1.5)
        ambient = dice(0.75, 1) if dice.chance(0.45) else dice(0.3, 0.75)
        return cls(sun / np.linalg.norm(sun), up, ambient, dice.colour((200, 225), (0, 0.25), (0.8, 1)))


class Unit:
    """Draws one design in one pose and light. Every picture has the same size and origin."""

    def __init__(self, design: Design, tilt: float, scale: float, light: Light, dice: Dice) -> None:
        self.design, self._tilt, self._light, self._dice = design, tilt, light, dice
        self.hits = cast(design.profiles, tilt, scale)
        self._look = dice.count(0, 2**30)  # seeds what the units share, so that they differ only by their flaws
        self._burn_side = dice(0, 2 * np.pi)

    def draw(self, flaw: Flaw | None = None, *, weathering: int = 0) -> np.ndarray:
        hits, made, dice = self.hits, self.design, self._dice
        if flaw == "odd":
            shell, hides = shell_colour(made.material, dice)
            made = replace(made, shell=shell, opacity=hides, cap=made.cap * dice(0.7, 1.5))
        kept = hits.part != (SHELL if flaw == "missing" else STUB)
        if flaw == "fracture":
            kept &= (hits.part != SHELL) | ~self._broken_off(hits.point)
        hits = hits.only(kept)
        opacity = np.ones(len(hits.pixel), np.float32)
        if made.opacity < 1:  # glass hides more where the ray grazes it
            clear = np.clip(made.opacity * 0.6 + 0.7 * (1 - np.abs(hits.facing)) ** 3, 0, 0.95)
            opacity = np.where(hits.part == SHELL, clear, opacity)
        shares = light_through(hits, opacity)
        hits, shares = hits.only(shares > 0.01), shares[shares > 0.01]
        albedo, gloss = self._surface(hits, made, flaw, Dice(self._look, weathering))
        colours = self._shade(hits, made, albedo, gloss, shelled=flaw != "missing")
        if flaw == "fracture":  # a ray that meets the shell from within has come in through the break
            inside = (hits.part == SHELL) & (hits.facing < -0.05)
            body = dice.colour((25, 60), (0, 0.12), (0.7, 1))[:, None] * (1 + 0.06 * dice.waves(hits.point, 9))
            colours = np.where(inside, body, colours)
        return picture(hits, shares, colours)

    def _near_side(self, spread: float) -> np.ndarray:
        angle = self._dice(-spread, spread)
        return np.array([0, np.sin(angle), np.cos(angle)], np.float32)

    def _broken_off(self, point: np.ndarray) -> np.ndarray:
        dice, side = self._dice, self._near_side(1.35)
        ragged = 0.06 * dice.waves(point[1:], 4) + 0.02 * dice.waves(point, 12)
        if dice.chance(0.2):  # most of the shell is gone, all around
            return np.hypot(*point[1:]) + 1.5 * ragged > dice(0.45, 0.65)
        if dice.chance(0.5):
            return side @ point + ragged > dice(0.3, 0.8)
        return np.hypot(*(point - side[:, None] * 1.1)[1:]) + ragged < dice(0.35, 0.75)

    def _surface(self, hits: Hits, made: Design, flaw: Flaw | None, wear: Dice) -> tuple[np.ndarray, np.ndarray]:
        """(3, N) colours and (N,) gloss."""
        dice, (z, y, w), shell, cap = self._dice, hits.point, hits.part == SHELL, made.cap
        if flaw == "missing" and made.material == "glass" and dice.chance(0.5):
            cap = cap + (cap.max() * dice(0.9, 1.4) - cap) * dice(0, 1)  # no glass tints the light that falls on it
        elif made.material == "glass":
            cap = cap + (made.shell * cap.max() / made.shell.max() - cap) * Dice(self._look)(0, 0.8)
        stub = dice.pick([cap, made.shell, dice.colour((20, 200), (0, 0.15), (0.5, 1))])
        albedo = np.stack([made.shell, cap, made.pin, stub], 1).take(hits.part, 1)
        albedo *= 1 + made.dirt * (0.7 * wear.waves(hits.point, 2.5) + 0.4 * wear.waves(hits.point, 11))
        angle = wear(0, 2 * np.pi)  # of the cap's socket, through which the next pin is put in
        socket = (hits.part == CAP) & (z > 0.04) & (z < 0.2) & (np.abs(y * np.cos(angle) - w * np.sin(angle)) < 0.09)
        albedo *= np.where(socket, np.float32(wear(0.15, 0.8)), np.float32(1))
        gloss = np.where(shell, np.float32(made.gloss), np.float32(0.12))
        if flaw in ("chip", "burn", "stain"):
            for cover, colour, dulls in self._marks(hits, made, flaw):
                cover = (cover.clip(0, 1) * (shell | (flaw == "stain"))).astype(np.float32)
                albedo += (colour[:, None] - albedo) * cover
                gloss *= 1 - dulls * cover
        return albedo, gloss

    def _marks(self, hits: Hits, made: Design, flaw: Flaw) -> list[tuple[np.ndarray, np.ndarray, float]]:
        """Coats of paint: how far each covers, its colour, and how much it dulls the glaze."""
        dice, point = self._dice, hits.point
        white, ragged = dice.colour((25, 60), (0, 0.15), (0.85, 1)) * 1.25, dice.waves(point, 16, 6)
        if flaw == "stain":
            if dice.chance(0.4):  # droppings, or a maker's stamp
                speckles = (dice.waves(point[1:], 22, 6) - dice(0.5, 1.4)) * 4
                return [(speckles.clip(0, 1) * (dice.waves(point, 2) > 0.5), white * dice(0.6, 1), 1)]
            return [(0.25 + 0.2 * dice.waves(point, 1.5), dice.colour((15, 45), (0.1, 0.6), (0.15, 0.7)), 1)]
        # An arc runs down one side of a string, so its marks line up.
        side = self._near_side(1.3) if flaw == "chip" else self._near_side(0.25)
        if flaw == "burn":
            angle = np.arctan2(side[1], side[2]) + 1.1 * np.sin(self._burn_side)
            side = np.array([0, np.sin(angle), np.cos(angle)], np.float32)
        out, sideways = side @ point, point[1] * side[2] - point[2] * side[1]

        def distance(middle: float, length: float, width: float) -> np.ndarray:
            return np.hypot((out - middle) / length, sideways / width)

        if flaw == "chip":
            patch = distance(dice(0.8, 1), dice(0.12, 0.3), dice(0.14, 0.4)) + 0.07 * ragged
            return [((1 - patch) * 12, white, 1)]
        patch = distance(dice(0.55, 0.78), dice(0.2, 0.36), dice(0.11, 0.27))
        brown = made.shell[0] > 1.25 * made.shell[2]
        glow = dice.colour((22, 36), (0.55, 0.95), (0.8, 1)) * min(1.1, made.shell.max() * dice(1.3, 2))
        if not brown:
            glow = (
                made.shell
                * dice.pick([dice(0.6, 0.82), dice(1.12, 1.3)])
                * np.array([1.04, 1, dice(0.85, 1)], np.float32)
            )
        coats = [((1.25 - patch) * dice(0.9, 2), glow, dice(0, 1))]
        if dice.chance(0.45):  # the glaze has melted away
            patch = patch + 0.09 * ragged
            coats += [((0.95 - patch) * 8, white * dice(0.7, 1), 1)]
            coats += [((dice(0.5, 0.8) - patch) * 8, dice.colour((22, 45), (0.1, 0.6), (0.3, 0.8)), 1)]
        return coats

    def _shade(self, hits: Hits, made: Design, albedo: np.ndarray, gloss: np.ndarray, *, shelled: bool) -> np.ndarray:
        light, look, view = self._light, Dice(self._look), towards_camera(self._tilt)
        normal, facing = hits.normal * np.sign(hits.facing), np.abs(hits.facing)
        glassy = (hits.part == SHELL) & (made.material == "glass")
        # The sun is hidden if the way to it passes through the next shell.
        step = made.pitch * np.sign(light.sun[0])
        ahead = (made.rim - hits.point[0]) % step
        own = (hits.part == SHELL) & (np.abs(ahead) < 0.35 * made.pitch)
        gone = np.abs(hits.point[0] + ahead - made.rim) < (0 if shelled else 0.01)
        way = (ahead + step * (own | gone)) / (light.sun[0] + 1e-6)
        lit = ((np.hypot(*(hits.point[1:] + light.sun[1:, None] * way)) - 0.95) * 10).clip(0, 1)
        lit = (1 - (1 - lit) * made.opacity**2).astype(np.float32)
        sunny = (light.sun @ normal).clip(0) * lit
        open_sky = 0.72 + 0.28 * (light.up @ normal)
        grooves = 1 - look(0.1, 0.5) * (hits.normal[0] > 0.1) * (1.1 - np.hypot(*hits.point[1:])) * shelled
        brightness = (light.ambient * open_sky * 1.3 + 1.4 * (1.05 - light.ambient) * sunny) * grooves
        if made.material == "glass":  # what is seen through a rib depends on its slope, in no simple way
            bent = look.waves(np.concatenate([normal * 1.5, np.hypot(*hits.point[1:])[None] * 4]), look(1, 2.5))
            through = 1.05 + look(0.08, 0.4) * (1.25 - made.opacity) * 1.5 * bent
            brightness = np.where(glassy, brightness + (through - brightness) * (1.15 - made.opacity), brightness)
        mirrored = 2 * facing * normal - view[:, None]
        sky = ((light.up @ mirrored) * 4 + 0.6).clip(0.1, 1) * (look(0.03, 0.15) + 0.55 * (1 - facing) ** 3)
        glint = (light.sun @ mirrored).clip(0, 1) ** look.log(8, 90) * lit * (1.25 - light.ambient) * 2
        return albedo * brightness + gloss * (light.sky[:, None] * sky + glint)


def fitting(made: Design, tilt: float, scale: float, light: Light, dice: Dice, socket: tuple[float, float]) -> Unit:
    """The socket or ferrule that ends a string. It looks much like a cap whose shell is lost."""
    if made.material == "composite":
        head, knee = made.profiles[0][0, 1] * dice(1, 1.5), dice(0.5, 1.6)
    else:
        head, knee = made.cap_radius * dice(*socket), dice(0.15, 0.4)
    outline, length = [(0, 0.01), (0.001, head * 0.8), (0.06, head), (knee, head * dice(0.8, 1.05))], knee
    for _ in range(dice.count(1, 3)):  # a shank, and then an eye, a clevis or a nut
        shank, lump, gap, size = dice(0.06, 0.14), head * dice(0.6, 1.1) + 0.04, dice(0.1, 0.4), dice(0.12, 0.45)
        outline += [(length + 0.05, shank), (length + gap, shank), (length + gap + 0.05, lump)]
        length += gap + 0.05 + size
        outline += [(length, lump * dice(0.7, 1.1))]
    outline += [(length + 0.05, 0.01)]
    metal = made.cap * dice(0.6, 1.3)
    solid = replace(made, material="composite", profiles=(np.array(outline),), shell=metal, opacity=1, gloss=0.12)
    return Unit(replace(solid, pitch=length * 4), tilt, scale, light, dice)
