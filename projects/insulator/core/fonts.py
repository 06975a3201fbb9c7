"""Finding installed fonts for text in any script."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

_PLAIN = ("dejavusans", "arial", "liberationsans-regular", "segoeui", "notosans-regular")
_STYLED = ("bold", "italic", "oblique", "light", "thin", "black", "mono", "serif", "emoji")


def fonts_for(text: str, preferred: Sequence[Path] = ()) -> tuple[list[Path], set[str]]:
    """A few fonts that together have the characters of `text`, and the characters that no font has."""
    fonts, missing = [], {character for character in text if character.isprintable()}
    for path in _candidates(preferred):
        if not missing:
            break
        if found := {character for character in missing if ord(character) in _characters(path)}:
            fonts.append(path)
            missing -= found
    return fonts, missing


def _candidates(preferred: Sequence[Path]) -> Iterator[Path]:
    yield from preferred
    yield from _installed()


@cache
def _installed() -> list[Path]:
    folders = [
        *(Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts"), user_data_path() / "Microsoft/Windows/Fonts"),
        *(Path("/System/Library/Fonts"), Path("/Library/Fonts"), Path.home() / "Library/Fonts"),
        *(Path("/usr/share/fonts"), Path("/usr/local/share/fonts"), user_data_path() / "fonts", Path.home() / ".fonts"),
    ]
    paths = [
        path for folder in folders for path in folder.rglob("*") if path.suffix.lower() in (".ttf", ".otf", ".ttc")
    ]

    def rank(path: Path) -> tuple[int, bool, str]:
        name = path.stem.lower()
        return (*_PLAIN, name).index(name), any(style in name for style in _STYLED), name

    return sorted((path for path in paths if "lastresort" not in path.stem.lower()), key=rank)


@cache
def _characters(path: Path) -> frozenset[int]:
    from fontTools.ttLib import TTFont

    with suppress(Exception), TTFont(path, fontNumber=0, lazy=True) as font:  # a damaged font can fail in any way
        if "glyf" in font or "CFF " in font:
            return frozenset(font.getBestCmap())
    return frozenset()
