"""Boxes, captions and sheets of pictures, with text in any script that an installed font has."""

import sys
import threading
from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from insulator.core.fonts import fonts_for

_COLOURS = ("#00b7ff", "#ff4136", "#ffdc00", "#2ecc40", "#f76bff", "#ff851b", "#7fffd4", "#b59cff")
_CAPTION, _GAP = 26, 4  # pixels

_numbered: set[tuple[int, str]] = set()  # the classes that a note has explained
_noting = threading.Lock()


@cache
def fonts_and_gaps(text: str) -> tuple[list[Path], set[str]]:
    """`fonts_for`, starting from matplotlib's own font where that is installed. ASCII needs no search."""
    if text.isascii():
        return [], set()
    spec = find_spec("matplotlib")
    bundled = [Path(spec.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf"] if spec and spec.origin else []
    fonts, missing = fonts_for(text, bundled)
    return fonts, {character for character in text if character in missing or not character.isprintable()} - {"\n"}


def printable(text: str) -> str:
    """With "?" for each character that no font has."""
    missing = fonts_and_gaps(text)[1]
    return "".join("?" if character in missing else character for character in text)


def legible(classes: Sequence[str]) -> list[str]:
    """The classes' names as pictures show them. One that no font has becomes its number, and a note says so once."""
    names = [" ".join(name.split()) for name in classes]
    unknown = {(label, name) for label, name in enumerate(names) if printable(name) != name}
    with _noting:
        if new := sorted(unknown - _numbered):
            _numbered.update(new)
            print(
                "note: no installed font has the characters of some classes, so pictures and plots number them "
                f"({', '.join(f'class {label} is {name}' for label, name in new)}). A Noto font would show them",
                file=sys.stderr,
            )
    return [f"class {label}" if (label, name) in unknown else name for label, name in enumerate(names)]


def _runs(text: str, size: int) -> list[tuple[str, ImageFont.FreeTypeFont]]:
    """Pillow has no fallback between fonts, so the text is cut where its font must change."""
    text = printable(" ".join(text.split()))
    fonts = fonts_and_gaps(text)[0]
    runs: list[tuple[str, Path | None]] = []
    for character in text:
        font = None if character.isascii() else next(each for each in fonts if each in fonts_for(character, fonts)[0])
        if runs and (runs[-1][1] == font or character == " "):
            runs[-1] = runs[-1][0] + character, runs[-1][1]
        else:
            runs.append((character, font))
    return [(run, ImageFont.truetype(font, size) if font else ImageFont.load_default(size)) for run, font in runs]  # type: ignore[misc]


def text_width(text: str, size: int) -> float:
    return sum(font.getlength(run) for run, font in _runs(text, size))


def draw_text(picture: Image.Image, left: float, top: float, text: str, colour: str, size: int) -> None:
    """One line, which takes about 1.3 times `size` in height."""
    for run, font in _runs(text, size):
        ImageDraw.Draw(picture).text((left, top + size), run, colour, font, "ls")
        left += font.getlength(run)


def class_colour(label: int) -> str:
    return _COLOURS[label] if label < len(_COLOURS) else f"hsl({137 * int(label) % 360}, 100%, 65%)"


def draw_boxes(picture: Image.Image, boxes: np.ndarray, labels: Sequence[int], captions: Sequence[str]) -> None:
    """(N, 4) boxes in the picture's pixels, each in its class's colour. The first ends up on top."""
    pen, size = ImageDraw.Draw(picture), max(11, max(picture.size) // 70)
    for box, label, caption in reversed(list(zip(boxes.tolist(), labels, captions, strict=True))):
        colour, width, height = class_colour(label), text_width(caption, size) + 4, 1.3 * size
        pen.rectangle(box, outline=colour, width=max(2, size // 8))
        left, top = max(0, min(box[0], picture.width - width)), max(0, box[1] - height)
        pen.rectangle((left, top, left + width, top + height), fill=colour)
        draw_text(picture, left + 2, top, caption, "black", size)


def sheet_of(rows: Sequence[Sequence[tuple[str, Image.Image]]]) -> Image.Image:
    """Rows of pictures, each under its caption. A caption runs on over pictures that have none."""
    widths = [0] * max(map(len, rows))
    for row in rows:
        for column, (_, picture) in enumerate(row):
            widths[column] = max(widths[column], picture.width + _GAP)
    heights = [_CAPTION + max(picture.height for _, picture in row) for row in rows]
    sheet = Image.new("RGB", (sum(widths) - _GAP, sum(heights)), "white")
    for index, row in enumerate(rows):
        for column, (caption, picture) in enumerate(row):
            left, top = sum(widths[:column]), sum(heights[:index])
            if caption:
                sheet.paste("white", (left, top, sheet.width, top + _CAPTION))
            draw_text(sheet, left + 4, top + 3, caption, "black", 16)
            sheet.paste(picture, (left, top + _CAPTION))
    return sheet
