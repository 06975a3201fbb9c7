"""Inspections of formats 1 to 3, which had no record of defects, and verdict files of format 1."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import msgspec

from insulator.core.wording import short_hash
from insulator.inspection.defects import finding_id
from insulator.inspection.media import Capture, Position, read_capture
from insulator.inspection.records import Box, Settings, Shot
from insulator.inspection.store.journal import Journal
from insulator.inspection.store.originals import is_original, path_of
from insulator.inspection.store.previews import crop_name, crop_region, preview_name
from insulator.inspection.towers import Tower
from insulator.review import PAGE, PICTURES, Changes, Edit, Log, Origin

_NOBODY = "an earlier review"


class EarlierRun(NamedTuple):
    shots: list[Shot]
    settings: Settings
    towers: list[Tower]
    defective: list[Tower] | None  # in the flight before it


def earlier_run(journal: Journal) -> EarlierRun | None:
    """What an earlier release finished here. Its verdicts go into the log, and its pictures get today's names."""
    if not (facts := journal.recall("settings")):
        return None
    rows = journal.database.execute(
        "SELECT file, frame, body, path, size FROM shots JOIN files ON file = name ORDER BY 1, 2"
    )
    shots, severity = [_shot(*row) for row in rows], facts["severity"]
    same = ("model", "preset", "runtime", "thresholds", "string_class", "formats", "tower_distance", "frame_interval")
    settings = Settings(
        **{name: facts[name] for name in (*same, "neither") if name in facts},
        grades=facts.get("grades") or {label: len(severity) - place for place, label in enumerate(severity)},
        notes=[note.encode(errors="replace").decode() for note in facts.get("notes", ())],
    )
    remember_findings(journal, shots, settings)
    place_verdicts(journal)
    if journal.recall("written").get("edits"):
        Log(journal.folder).add(_edits_in_page(journal))
    if not journal.recall("format"):
        _rename_pictures(journal, [shot for shot in shots if not shot.problem])
    shots = [_with_heading(shot) for shot in shots]
    previous = facts.get("previous")
    return EarlierRun(shots, settings, _towers(facts["towers"]), None if previous is None else _towers(previous))


def forget_earlier_run(journal: Journal) -> None:
    """Call this once its record is committed."""
    journal.database.executescript("BEGIN; DROP TABLE shots; DELETE FROM facts WHERE name = 'settings'; COMMIT;")


def _shot(file: str, frame: int, body: str, path: bytes, size: int | None) -> Shot:
    """A box of format 1 lacks `unexamined`, and a shot of format 2 its digest."""
    seconds, width, height, (time, drone, target, *rest), boxes, problem, *more = json.loads(body)
    aside, digest = more or (False, "")
    capture = Capture(time, drone and Position(*drone), target and Position(*target), *rest)
    boxes = tuple(Box(label, score, tuple(corners), *more) for label, score, corners, *more in boxes)
    shot = Shot(file, None if frame < 0 else frame, seconds, width, height, capture, boxes, problem, aside, digest)
    return replace(shot, path=path, file_size=size or 0)


def _with_heading(shot: Shot) -> Shot:
    """Grouping needs tags that were not read then."""
    if shot.frame is not None or not shot.boxes or not is_original(path_of(shot), shot):
        return shot
    return replace(shot, capture=read_capture(path_of(shot))._replace(time=shot.capture.time))


def _towers(rows: Sequence[Sequence[Any]]) -> list[Tower]:
    return [Tower(name, Position(*position)) for name, *position in rows]


def _rename_pictures(journal: Journal, shots: Sequence[Shot]) -> None:
    for shot in shots:
        stem = f"{PICTURES}/{short_hash(shot.name)[0]}/{short_hash(shot.name)}"
        crops = {f"{stem}-{n}.jpg": crop_name(shot, crop_region(shot, box.corners)) for n, box in enumerate(shot.boxes)}
        for old, new in {f"{stem}.jpg": preview_name(shot), **crops}.items():
            if (journal.folder / old).is_file():
                (journal.folder / new).parent.mkdir(exist_ok=True)
                shutil.copyfile(journal.folder / old, journal.folder / new)


def _edits_in_page(journal: Journal) -> list[Edit]:
    """Format 3 kept no copy of its log, but for the one in its page."""
    page = journal.folder / PAGE
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    if not (script := re.search(r'<script id="data"[^>]*>(.*?)</script>', text, re.S)):
        return []
    data = json.loads(script[1])
    boxes = (box for shot in data["shots"] for box in shot["boxes"])
    lists = [*(shot.get("checks") for shot in data["shots"]), *(box.get("edits") for box in boxes), data["spareEdits"]]
    return msgspec.convert([edit for each in lists for edit in each or ()], list[Edit])


def place_verdicts(journal: Journal) -> None:
    """Verdicts of format 1 go into the log. One whose finding is unknown waits until a run makes it again."""
    if waiting := {identifier: verdict for identifier, verdict in journal.recall("verdicts").items() if verdict}:
        Log(journal.folder).add(edits_of(waiting, journal, _NOBODY, ()))
        places = journal.recall("places")
        journal.remember("verdicts", {each: verdict for each, verdict in waiting.items() if each not in places})


def remember_findings(journal: Journal, shots: Sequence[Shot], settings: Settings) -> None:
    """Keep the place behind each finding's id, which is all that a verdict file of format 1 knows it by."""
    places = {
        finding_id(shot, box): (shot.key, shot.name, box.label, box.corners, box.score)
        for shot in shots
        for box in shot.boxes
        if box.label != settings.string_class
    }
    journal.remember("places", journal.recall("places") | places)


def edits_of(verdicts: Mapping[str, Any], journal: Journal, author: str, logged: Sequence[Edit]) -> Iterator[Edit]:
    """Such a file repeats verdicts that its writer never touched, so none of them replaces another.

    Each verdict on a finding makes one edit, however many files repeat it.
    """
    places, known = journal.recall("places"), {edit.id for edit in logged}
    for identifier, verdict in verdicts.items():
        contradicts = any(f"{identifier} {each}" in known for each in ("confirmed", "rejected"))
        if identifier in places and (verdict or contradicts):
            key, name, label, corners, score = places[identifier]
            origin, changes = Origin(label, tuple(corners), score), Changes(verdict or "cleared")
            yield Edit(f"{identifier} {changes.verdict}", author, "", key, name, origin, changes)
