"""Photos with their labels and findings drawn on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from insulator.core.drawing import draw_boxes, legible, sheet_of
from insulator.core.photo import Photo
from insulator.evaluation.counts import findings
from insulator.evaluation.scored import Scored


def annotate(scored: Scored, index: int, side: int = 1280) -> Image.Image:
    """The photo at up to `side` pixels: its labels in thin white, and its findings in their classes' colours."""
    record = scored.records[index]
    longer = max(record.width, record.height)
    scale = min(side, max(longer, 640)) / longer
    picture = Image.fromarray(Photo(record.path).pixels(scale))
    for box in (record.boxes * scale).tolist():
        ImageDraw.Draw(picture).rectangle(box, outline="white")
    kept, names = findings(scored.found[index], scored.classes, scored.thresholds), legible(scored.classes)
    captions = [f"{names[label]} {score:.2f}" for label, score in zip(kept.labels, kept.scores, strict=True)]
    draw_boxes(picture, kept.boxes * scale, kept.labels.tolist(), captions)
    return picture


def spread(count: int, most: int) -> list[int]:
    """Evenly spaced indices. Examples picked this way owe nothing to how well a model did on them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def side_by_side(models: Mapping[str, Scored], indices: Sequence[int], path: Path, side: int = 480) -> None:
    """A row for each model and a column for each photo."""
    rows = [
        [("" if column else name, annotate(scored, index, side)) for column, index in enumerate(indices)]
        for name, scored in models.items()
    ]
    sheet_of(rows).save(path, quality=88)
