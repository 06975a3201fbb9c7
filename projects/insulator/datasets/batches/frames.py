"""The parts of a photo that training shows: the same parts, at the same scales, as detection will look at."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from insulator.datasets.record import Record
from insulator.inference.boxes import area
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Crops, Strips
from insulator.inference.stages.crops import Region, around, tiles

_WORTH_A_FRAME = 2.0  # times the whole photo's scale, in real pixels; zooming covers less
_ENLARGED = 0.6  # of the most that strips enlarge; zooming covers the rest
_WORTH_A_STRIP = 1.25  # strips get fewer looks than crops, so their sharpness counts for more


class Frame(NamedTuple):
    path: Path
    region: Region
    scale: float
    shape: tuple[int, int]  # height and width at that scale
    boxes: np.ndarray  # in the frame's pixels
    labels: np.ndarray


def frames_of(record: Record, spec: ModelSpec) -> list[Frame]:
    """The whole photo and, for a two-pass model, close-ups of strings whose defects would be specks in it."""
    whole = spec.size / max(record.width, record.height)
    frames = [_frame(record, (0, 0, record.width, record.height), whole)]
    crops, strips = spec.stage(Crops), spec.stage(Strips)
    if not (crops or strips):
        return frames
    # A box does not tell the size of its discs, but the rule for crops gives about the size that strips have.
    settings, worth = crops or Crops(), _WORTH_A_STRIP if strips else _WORTH_A_FRAME
    for box in record.boxes[record.labels == spec.string_label]:
        scale = min(1.0, settings.scale_for(box, whole))
        scales = [scale] if scale > worth * whole else []
        if strips and scale == 1:  # its discs may be so small that a strip enlarges them
            scales.append(strips.max_zoom * _ENLARGED)
        for scale in scales:
            region = around(box, settings.margin / scale, record.width, record.height)
            side = (spec.size - 2) / scale
            frames += [_frame(record, tile, scale) for tile in tiles(region, side, side / 4)]
    return frames


def _frame(record: Record, region: Region, scale: float) -> Frame:
    corner, far = np.array(region[:2]), np.array(region[2:])
    width, height = (max(1, round(side * scale)) for side in (far - corner).tolist())
    clipped = np.clip(record.boxes, np.tile(corner, 2), np.tile(far, 2))
    kept = area(clipped) >= 0.1 * area(record.boxes)
    boxes = (clipped[kept] - np.tile(corner, 2)) * np.tile((width, height) / (far - corner), 2)
    return Frame(record.path, region, scale, (height, width), boxes, record.labels[kept])
