"""Photos with their labels and findings drawn on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import get_data_path
from PIL import Image, ImageDraw, ImageFont

from insulator.core.photo import Photo
from insulator.evaluation.counts import findings
from insulator.evaluation.scored import Scored

_COLOURS = ("#00b7ff", "#ff4136", "#ffdc00", "#2ecc40", "#f76bff", "#ff851b", "#7fffd4", "#b59cff")
_CAPTION = 26  # pixels high


def annotate(scored: Scored, index: int, side: int = 1280) -> Image.Image:
    """The photo at up to `side` pixels: its labels in thin white, and its findings in their classes' colours."""
    record = scored.records[index]
    longer = max(record.width, record.height)
    scale = min(side, max(longer, 640)) / longer
    picture = Image.fromarray(Photo(record.path).pixels(scale))
    draw, font = ImageDraw.Draw(picture), _font(max(11, max(picture.size) // 70))
    for box in (record.boxes * scale).tolist():
        draw.rectangle(box, outline="white")
    kept = findings(scored.found[index], scored.classes, scored.thresholds)[::-1]  # the best ends up on top
    for box, score, label in zip((kept.boxes * scale).tolist(), kept.scores, kept.labels, strict=True):
        colour, text = _COLOURS[label % len(_COLOURS)], f"{scored.classes[label]} {score:.2f}"
        draw.rectangle(box, outline=colour, width=2)
        _, _, width, height = draw.textbbox((0, 0), text, font)
        left, top = max(0, min(box[0], picture.width - width - 4)), max(0, box[1] - height - 2)
        draw.rectangle((left, top, left + width + 4, top + height + 2), fill=colour)
        draw.text((left + 2, top), text, "black", font)
    return picture


def spread(count: int, most: int) -> list[int]:
    """Evenly spaced indices. Examples picked this way owe nothing to how well a model did on them."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()


def side_by_side(models: Mapping[str, Scored], indices: Sequence[int], path: Path, side: int = 480) -> None:
    """A row for each model and a column for each photo."""
    rows = {name: [annotate(scored, index, side) for index in indices] for name, scored in models.items()}
    height = _CAPTION + max(picture.height for row in rows.values() for picture in row)
    sheet = Image.new("RGB", ((side + 4) * len(indices) - 4, height * len(rows)), "white")
    for row, (name, pictures) in enumerate(rows.items()):
        ImageDraw.Draw(sheet).text((4, row * height + 5), name, "black", _font(16))
        for column, picture in enumerate(pictures):
            sheet.paste(picture, (column * (side + 4) + (side - picture.width) // 2, row * height + _CAPTION))
    sheet.save(path, quality=88)


def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"), size)
