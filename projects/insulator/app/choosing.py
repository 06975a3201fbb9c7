"""Choosing what to inspect. A browser tells no page where a file lies, so the page lists the folders itself."""

import os
import re
import sys
from collections import Counter
from datetime import date
from glob import glob
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import platformdirs

from insulator.core import wording
from insulator.core.errors import InsulatorError
from insulator.inspection.api import TOWER_DISTANCE
from insulator.inspection.media import JOURNAL, Position, find_sources, read_capture
from insulator.inspection.towers import TowerIndex, understand_list
from insulator.inspection.towers.tower_layers import FORMATS, GEODATABASE

_LISTS = {".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xls", ".kmz", ".zip", ".json", GEODATABASE, *FORMATS}
_MOST_LISTED, _ROWS_SHOWN = 2000, 50
_SAMPLE = 100  # photos whose positions are read before a run
_FIELDS = {  # what the page calls the command's options
    "--tower-id": "“Tower's name”",
    "--tower-position": "“Latitude” and “Longitude”",
    "--tower-crs": "“Coordinate system”",
    "--tower-distance": "“Farthest photo”",
    "--out": "folder for the report",
    "--previous": "The earlier flight",
}


class Choices(msgspec.Struct, kw_only=True):
    """The form on the start page."""

    photos: str = ""
    towers: str = ""
    tower_id: list[str] = []
    tower_position: list[str] = []
    tower_crs: str = ""
    tower_distance: float = TOWER_DISTANCE
    previous: str = ""
    out: str = ""


def path_of(typed: str) -> Path:
    """Windows copies a path with quotes around it. The app has no working folder that a person would know of."""
    return Path.home() / os.path.expanduser(typed.strip().strip('"'))  # noqa: PTH111  (it leaves an unknown ~name)


def in_the_pages_words(message: str) -> str:
    return re.sub(r"(?<!\S)--[\w-]+", lambda option: _FIELDS.get(option[0], option[0]), message)


def listing(typed: str, *, lists: bool) -> dict[str, Any]:
    """The nearest folder that exists at a path, with its folders and, if wanted, what may be tower lists."""
    path = Path(os.path.normpath(path_of(typed)))
    folder = next((each for each in (path, *path.parents) if os.path.isdir(each)), Path.home())  # noqa: PTH112
    entries, others, problem = [], 0, ""
    try:
        for each in os.scandir(folder):
            if each.name.startswith((".", "$")):
                continue
            if lists and Path(each.name).suffix.lower() in _LISTS:
                entries.append({"name": each.name, "path": each.path, "kind": "list"})
            elif os.path.isdir(each):  # noqa: PTH112  (Path.is_dir raises without permission)
                is_report = os.path.isfile(Path(each, JOURNAL))  # noqa: PTH113
                entries.append({"name": each.name, "path": each.path, "kind": "report" if is_report else "folder"})
            else:
                others += 1
    except OSError as error:
        problem = f"This folder cannot be read: {error.strerror}."
    entries.sort(key=lambda each: (each["kind"] == "list", re.sub(r"\d+", _padded, each["name"].casefold())))
    more = f"{len(entries) - _MOST_LISTED:,} more are not shown. " if entries[_MOST_LISTED:] else ""
    return {
        "path": str(folder),
        "trail": [{"name": each.name or str(each), "path": str(each)} for each in reversed((folder, *folder.parents))],
        "places": [{"name": each.name or str(each), "path": str(each)} for each in _places()],
        "entries": entries[:_MOST_LISTED],
        "remark": problem
        or more + (f"{wording.count(others, 'other file' if lists else 'file')} here." * bool(others)),
    }


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(12)


def _places() -> list[Path]:
    """The user's own folders, and then drives and cards."""
    own = (getattr(platformdirs, f"user_{name}_path")() for name in ("desktop", "documents", "downloads", "pictures"))
    if sys.platform == "win32":
        drives = os.listdrives()
    else:
        mounts = ("/Volumes/*", "/media/*", "/media/*/*", "/run/media/*/*", "/mnt/*")
        drives = [each for pattern in mounts for each in sorted(glob(pattern)) if os.path.ismount(each)]  # noqa: PTH207
    return list(dict.fromkeys(each for each in (Path.home(), *own, *map(Path, drives)) if os.path.isdir(each)))  # noqa: PTH112


def preview(choices: Choices) -> dict[str, Any]:
    """What a run would make of the photos and the tower list, and a free folder for its report."""
    photos, positions = _photos(path_of(choices.photos)) if choices.photos else (None, [])
    return {"photos": photos, "towers": choices.towers and _towers(choices, positions), "out": _free_folder(choices)}


def _photos(folder: Path) -> tuple[dict[str, str], list[Position]]:
    try:
        sources = list(find_sources([folder]).values())
    except InsulatorError as error:
        return {"problem": str(error)}, []
    kinds = Counter(each.kind for each in sources)
    photos = [each.path for each in sources if each.kind == "photo" and os.path.isfile(each.path)]  # noqa: PTH113
    tried = photos[:: 1 + len(photos) // (_SAMPLE + 1)]
    positions = [position for path in tried if (position := read_capture(path).position)]
    found = [wording.count(kinds[kind], kind) for kind in ("photo", "video") if kinds[kind]]
    if not found:
        return {"problem": f"None of its files can be examined: {sources[0].cause}."}, []
    warnings = []
    if kinds["unsupported"]:
        warnings.append(f"{wording.count(kinds['unsupported'], 'file')} in other formats will be skipped.")
    if lost := len(tried) - len(positions):
        warnings.append(f"No position, and so no tower: {lost} of {wording.count(len(tried), 'photo')} tried.")
    return {"summary": " and ".join(found), "warning": " ".join(warnings)}, positions


def _towers(choices: Choices, positions: list[Position]) -> dict[str, Any]:
    """The towers that the photos are near come first, because she knows which those should be."""
    try:
        read = understand_list(
            path_of(choices.towers), choices.tower_id, choices.tower_crs.strip() or None, choices.tower_position
        )
    except OSError as error:
        return {"problem": f"It cannot be read: {error.strerror}.", "columns": [], "has_shapes": True}
    about: dict[str, Any] = {"columns": read.columns, "has_shapes": read.has_shapes}
    if read.problem:
        return about | {"problem": in_the_pages_words(read.problem)}
    index, reach = TowerIndex(read.towers), choices.tower_distance
    nearest = [index.nearest(position) for position in positions]
    near = Counter(tower.id for tower, metres in nearest if metres <= reach)
    if nearest and not near:
        closest = min(metres for _, metres in nearest)
        about["warning"] = (
            f"No photo is within {reach:g} m of a tower; the closest is "
            f"{f'{closest:.0f} m' if closest < 5000 else f'{closest / 1000:,.0f} km'} away. "
            "Is it the right list, and are latitude and longitude the right way round?"
        )
    elif far := len(nearest) - near.total():
        about["warning"] = f"More than {reach:g} m from every tower: {far} of {len(nearest)} photos tried."
    named = f", named by {' and '.join(f'“{each}”' for each in read.named_by)}"
    shown = sorted(read.towers, key=lambda tower: tower.id not in near)[:_ROWS_SHOWN]
    return about | {
        "summary": wording.count(len(read.towers), "tower") + named,
        "notes": read.notes,
        "rows": [
            [
                tower.id,
                "yes" * (tower.id in near),
                "{:.6f}, {:.6f}".format(*tower.position),
                str(tower.strings or ""),
                "; ".join(": ".join(detail) for detail in tower.details),
            ]
            for tower in shown
        ],
        "unshown": len(read.towers) - len(shown),
    }


def _free_folder(choices: Choices) -> str:
    """A card's own folders are called DCIM and 100MEDIA, which says nothing."""
    names = (each for each in reversed(path_of(choices.photos).parts[1:]) if not re.fullmatch(r"DCIM|\d{3}\w{5}", each))
    stem = f"{next(names, 'Flight') if choices.photos else 'Flight'} {date.today()}"
    folders = (platformdirs.user_documents_path() / "Insulator" / (stem + f" ({n})" * (n > 1)) for n in count(1))
    return str(next(each for each in folders if not each.exists()))
