"""Where on its string a defect lies."""

import numpy as np

from insulator.inference.boxes import Place, centres
from insulator.inference.search import Eye, Opinion, Search
from insulator.inference.string_map import band_at


def place_of(box: np.ndarray, opinion: Opinion | None, search: Search, eye: Eye) -> Place | None:
    centre = centres(box)
    band = band_at(centre, [each for each in search.discs if each.holds(centre[None], 3, 1)[0]])
    if band is None:
        return None
    ends = np.column_stack([band.extent[:, 0], np.full(2, band.extent[:, 1].mean())]) @ band.axes
    return Place(tuple(ends.ravel().tolist()), band.radius)
