"""The photos of a dataset's fogged copy."""

import os
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from insulator.core.photo import Photo
from insulator.datasets.fog import add_fog
from insulator.datasets.record import Record
from insulator.datasets.write import Output, copied


def fogged(record: Record, *, seed: int = 0, with_clear: bool = False) -> list[Output]:
    """`fogged_NAME.jpg`, as SFID names them. A photo's fog depends on its name and the seed alone."""
    foggy = Output(record, f"fogged_{record.path.stem}.jpg", partial(_save, seed=seed))
    return [*copied(record), foggy] if with_clear else [foggy]


def _save(source: Path, target: Path, *, seed: int) -> None:
    rng = np.random.default_rng([seed, *os.fsencode(target.name)])
    Image.fromarray(add_fog(Photo(source).pixels(), rng)).save(target, quality=95)
