"""Where on its string each defect of a photo lies."""

from dataclasses import dataclass, field

import numpy as np

from insulator.inference.boxes import Place, centres
from insulator.inference.search import Eye, Search
from insulator.inference.stages import Examiner, Strips
from insulator.inference.stages.counting import Row
from insulator.inference.string_map import Band, band_at


@dataclass
class Placer:
    search: Search
    eye: Eye
    _rows: dict[tuple[int, int], Row | None] = field(default_factory=dict)  # by band, and by string in its bundle

    def __post_init__(self) -> None:
        self._strings = self.eye.reader.rules.joined(self.search.discs) if self.eye.reader else []

    def __call__(self, box: np.ndarray, gap: float | None) -> Place | None:
        """`gap` is the examiner's chance that the box holds a missing disc."""
        centre, strips, examiner = centres(box), self.eye.spec.stage(Strips), self.eye.spec.stage(Examiner)
        near = [band for band in self._strings if strips and band.holds(centre[None], *strips.margin)[0]]
        if (band := band_at(centre, near)) is None:
            return None
        ends = np.column_stack([band.extent[:, 0], np.full(2, band.extent[:, 1].mean())]) @ band.axes
        if examiner is None or gap is None:
            return Place(tuple(ends.ravel().tolist()), band.radius)
        missing = 0 if gap < examiner.gap_doubt[0] else 1 if gap > examiner.gap_doubt[1] else None
        row = self._row(band, centre, examiner)
        return (row and counted(row, centre, band.radius, missing)) or Place(
            tuple(ends.ravel().tolist()), band.radius, missing
        )

    def _row(self, band: Band, centre: np.ndarray, examiner: Examiner) -> Row | None:
        is_bundle = np.ptp(band.extent[:, 1]) >= examiner.counting.single * band.radius
        key = id(band), is_bundle * round(centre @ band.axes[1] / band.radius)
        if key not in self._rows:
            assert self.eye.examiner
            how = self.eye.examiner, examiner.side, self.eye.spec.string_label
            self._rows[key] = examiner.counting.row(self.search.photo, band, centre, *how)
        return self._rows[key]


def counted(row: Row, centre: np.ndarray, radius: float, missing: int | None) -> Place | None:
    """None unless the string's spacing agrees with what kind of defect this is."""
    slot, last = row.slot_at(centre), int(row.slots[-1])
    if not -2 < slot < last + 2:
        return None
    ends, step = row.points[[0, -1]], (row.points[-1] - row.points[0]) / last
    if missing == 0:  # a mark lies on a disc's face, which may be nearer to the next disc's centre than to its own
        sure = round(slot) in row.slots and abs(slot - round(slot)) < 0.3
        return Place(tuple(ends.ravel().tolist()), radius, 0, round(slot) + 1 if sure else None, last + 1)
    empty = [each for each in range(-1, last + 2) if each not in row.slots]
    first = final = min(empty, key=lambda each: abs(each - slot))
    if abs(first - slot) > 1 or (missing is None and not 0 < first < last):
        return None
    while first - 1 in empty:
        first -= 1
    while final + 1 in empty:
        final += 1
    before, after = int(first < 0), int(final > last)
    ends = ends + step * [[-before], [after]]
    return Place(tuple(ends.ravel().tolist()), radius, final - first + 1, first + before + 1, last + 1 + before + after)
