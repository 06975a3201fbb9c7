"""What a tower list's columns mean, by their headings and values."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from insulator.inspection.towers.tower_layers import Row

UNITS = r"wgs.?84|etrs.?89|nad.?83|gps|decimal|degrees?|deg\b|\bdd\b|dms\b|\bm\b"  # these datums agree to 2 m

Headings = tuple[str, ...]


@lru_cache(maxsize=4096)
def plain(heading: str) -> str:
    """Without case, accents, punctuation, units or remarks in brackets."""
    text = heading.replace("№", " no ").replace("@", "feature ").replace("#", " no").replace("_", " ")
    return re.sub(rf"\(.*\)|\[.*\]|{UNITS}|[\W_]", "", unicodedata.normalize("NFKD", text).lower())


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(plain, text.split()))


def _joined(things: Sequence[str], endings: Sequence[str]) -> tuple[str, ...]:
    """As in "Tower No" and "Numéro de pylône"."""
    return tuple(
        name
        for ending in endings
        for thing in things
        for name in (thing + ending, *(ending + link + thing for link in ("", "of", "de", "du", "da", "del")))
    )


# Each list has the likeliest first.
DEGREES = {
    "NS": _words(
        "latitude lat latitud latitudine breitengrad breite breedtegraad szerokość enlem широта 纬度 緯度 위도 "
        "szerokośćgeograficzna geographischebreite 北纬 北緯 lintang vĩđộ"
    ),
    "EW": _words(
        "longitude lon long lng longitud longitudine längengrad länge lengtegraad długość boylam долгота "
        "经度 経度 經度 경도 długośćgeograficzna geographischelänge 东经 東経 東經 bujur kinhđộ"
    ),
}
GRID = {
    "NS": _words("y pointy ycoord ycoordinate northing north hochwert nordwert norte"),
    "EW": _words("x pointx xcoord xcoordinate easting east rechtswert ostwert este"),
}
SHAPES, SYSTEMS = _words("wkt geometry geom thegeom wktgeom"), _words("crs srs srid epsg epsgcode")

_PLACES = _words(
    "tower structure struct str twr pylon pole mast support pylône torre apoyo estructura estrutura poste sostegno "
    "traliccio słup direk опора опоры 杆塔 塔 杆 铁塔 鉄塔 철탑"
)
_ENDINGS = _words("id no nr num number nummer numéro n° ref code tag номер 号 编号 番号 번호 name nom nombre nome 名称")
_OWN_NAMES = {name: place for place, end in enumerate(_ENDINGS) for name in _joined(_PLACES, [end])}
_NAMES = (
    *_words("id name label ref number no nr nummer numéro n° nom nombre nome bezeichnung номер название"),
    *_words("code tag código naam nazwa"),
    *_words("编号 名称 序号 asset"),
    *_joined(
        _words("asset facility equipment location loc"), _ENDINGS
    ),  # of the accounts, and seldom what is painted on a tower
)
_BY_SOFTWARE = _words("featureid osmid fullid oid objectid fid ogcfid gid gmlid globalid routefid routepointid")
_LINES = _words("line circuit feeder route leitung stromkreis ligne línea linha circuito линия вл 线路 回路 線路")
LINES = (*_LINES, *_joined(_LINES, _ENDINGS))
_STRINGS = _words(
    "strings string insulatorstrings insulatorstring ketten isolatorketten chaînes cadenas гирлянд 绝缘子串"
)
STRINGS = (*_STRINGS, *_joined(_STRINGS, _words("count qty total number no num n anzahl nombre количество 数 数量")))

_SERIAL = re.compile(rf"(?:{'|'.join(_PLACES)})?(?!.*[^\W\d_]{{4}}).*\d.*", re.I)  # a number, and no other word
_GENERATED = re.compile(r"(node|way)/\d+|[a-z_]{4,}\.\d+|\{?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\}?", re.I)
_OF_A_MAP = re.compile(r"\d{7,}")  # OpenStreetMap's own number, beside the `ref` that is on the tower
_BLANKS = re.compile(r"[\s\0-\x1f\x7f-\x9f\u200b\ufeff]+")  # control characters too: names are printed to a terminal


def text_of(value: Any) -> str:
    if value is None or value != value:  # GIS tools leave NaN in an empty cell
        return ""
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return unicodedata.normalize("NFC", _BLANKS.sub(" ", text).strip())


def columns(headings: Headings, names: Sequence[str]) -> list[str]:
    """Those of the headings that are among `names`, the likeliest first."""
    return sorted((each for each in headings if plain(each) in names), key=lambda each: names.index(plain(each)))


def asked_for(option: str, name: str, headings: Headings) -> str:
    for heading in sorted(headings, key=lambda heading: heading != name):
        if heading.casefold() == name.casefold():
            return heading
    raise ValueError(f"{option} {name!r}: the columns are {', '.join(headings)}")


def by_software(heading: str, values: Sequence[str]) -> bool:
    """Whether a program made the column up, so that nobody paints it on a tower."""
    return plain(heading) in _BY_SOFTWARE or (plain(heading) == "id" and all(map(_GENERATED.fullmatch, values)))


def identifiers(rows: Sequence[Row], headings: Headings) -> list[str]:
    """The column that names the towers, and then those to fall back on where it is empty.

    Headings decide, unless the values show a column to be a kind of structure, such as Lattice, or to count the rows.
    """
    values = {heading: [text_of(row.cells.get(heading)) for row in rows] for heading in headings}
    counters = [[str(start + n) for n in range(len(rows))] for start in (0, 1)]
    ranks: dict[str, tuple[int, ...]] = {}
    for heading, own in values.items():
        name, filled = plain(heading), list(filter(None, own))
        if not filled:
            continue
        of_a_map = name == "id" and "ref" in map(plain, headings) and all(map(_OF_A_MAP.fullmatch, filled))
        distinct = len(set(filled)) == len(own)
        if of_a_map or by_software(heading, filled):
            ranks[heading] = 5, headings.index(heading)
        elif name == "identifier" or name in _OWN_NAMES:
            ranks[heading] = 0, _OWN_NAMES.get(name, -1)
        elif name in _PLACES:
            serials = [bool(_SERIAL.fullmatch(each)) for each in filled]  # a line may start at a "North gantry"
            ranks[heading] = (1 if all(serials) or (distinct and 2 * sum(serials) >= len(serials)) else 4,)
        elif name in _NAMES:
            numbered = all(re.search(r"\d", each) for each in filled)
            telling = own not in counters and (numbered or distinct)
            ranks[heading] = 2 if telling else 3, not numbered, len(filled) < len(own), _NAMES.index(name)
    ranked = sorted(ranks, key=lambda heading: ranks[heading])
    best = [heading for heading in ranked if ranks[heading] == ranks[ranked[0]]]
    if best and (ranks[best[0]][0] == 5 or (ranks[best[0]][0] == 3 and values[best[0]] in counters)):
        # It only counts the rows, so a column with an unknown heading may be what is painted on the towers.
        form = r"(?=.*\d).{1,24}" if ranks[best[0]][0] == 5 else r"(?=.*\d)(?=.*[^\W\d]).{1,24}"
        best += [
            heading
            for heading, own in values.items()
            if heading not in ranks
            and plain(heading) not in (*LINES, *STRINGS)
            and len(set(own)) == len(own) > 1
            and all(re.fullmatch(form, each) and not _is_measure(each) for each in own)
        ]
    if len({tuple(values[heading]) for heading in best}) != 1:
        choice = ", ".join(best or headings) or "none"
        raise ValueError(f"it is not clear which column names the towers. Give one with --tower-id; there are {choice}")
    return [heading for heading in ranked if ranks[heading][0] != 4 or heading == best[0]]


def _is_measure(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+[.,]\d+|[\d.,]+ ?(k?m|ft|kv)|\d{4}-\d\d-\d\d.*", text, re.I))
