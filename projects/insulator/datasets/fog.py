"""Synthetic fog, by the recipe of SFID (Zhang et al., FINet, IEEE Trans. Instrum. Meas., 2022)."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from insulator.core.photo import Photo
from insulator.datasets.record import Record
from insulator.datasets.write import Output, copied

# SFID's fog thickens with the photo's size in pixels, and would blank the centre of a 20 MP photo.
_LARGEST_SIDE = 1600


def transmission(height: int, width: int, beta: float) -> np.ndarray:
    """The (H, W) share of the scene's light that gets through the fog. It is lowest at the centre."""
    shrink = min(1.0, _LARGEST_SIDE / max(height, width))
    rows, columns = np.ogrid[:height, :width]
    radius = np.hypot(rows - height // 2, columns - width // 2, dtype=np.float32)
    # In the corners of a large square photo SFID's depth is negative, which would add light instead of fog.
    depth = np.maximum((shrink * max(height, width)) ** 0.5 - 0.04 * shrink * radius, 0)
    return np.exp(-float(beta) * depth)


def sample_fog(rng: np.random.Generator) -> tuple[float, float]:
    """Draw the airlight (the fog's brightness, 0 to 1) and beta (its density)."""
    return float(np.clip(rng.normal(0.5, 0.2), 0.1, 0.9)), float(np.clip(rng.normal(0.05, 0.01), 0.01, 0.09))


def add_fog(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A fogged copy of (H, W, 3) bytes."""
    airlight, beta = sample_fog(rng)
    clear = transmission(pixels.shape[0], pixels.shape[1], beta)[..., None]
    return (pixels * clear + (255 * airlight * (1 - clear) + 0.5)).astype(np.uint8)


def fogged(record: Record, *, seed: int = 0, with_clear: bool = False) -> list[Output]:
    """`fogged_NAME.jpg`, as SFID names them. A photo's fog depends on its name and the seed alone."""
    foggy = Output(record, f"fogged_{record.path.stem}.jpg", partial(_save, seed=seed))
    return [*copied(record), foggy] if with_clear else [foggy]


def _save(source: Path, target: Path, *, seed: int) -> None:
    rng = np.random.default_rng([seed, *os.fsencode(target.name)])
    Image.fromarray(add_fog(Photo(source).pixels(), rng)).save(target, quality=95)
