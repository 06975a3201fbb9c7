"""Inspections of format 1 and 2, and verdict files of format 1, which know a finding only by its id."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from insulator.core.wording import short_hash
from insulator.inspection.defects import finding_id
from insulator.inspection.records import Shot
from insulator.inspection.store.journal import Journal
from insulator.inspection.store.previews import crop_name, crop_region, preview_name
from insulator.review import PICTURES, Changes, Edit, Log, Origin

_NOBODY = "an earlier review"


def migrate(journal: Journal) -> None:
    """Move the verdicts into the log, and copy the pictures to their new names. Doing so twice changes nothing."""
    if journal.recall("format"):
        return
    shots = [shot for shot in journal.shots() if not shot.problem]
    place_verdicts(journal)
    for shot in shots:
        stem = f"{PICTURES}/{short_hash(shot.name)[0]}/{short_hash(shot.name)}"
        crops = {f"{stem}-{n}.jpg": crop_name(shot, crop_region(shot, box.corners)) for n, box in enumerate(shot.boxes)}
        for old, new in {f"{stem}.jpg": preview_name(shot), **crops}.items():
            if (journal.folder / old).is_file():
                (journal.folder / new).parent.mkdir(exist_ok=True)
                shutil.copyfile(journal.folder / old, journal.folder / new)
    journal.remember("format", {"migrated": True})


def place_verdicts(journal: Journal) -> None:
    """The journal's own verdicts go into the log. One whose finding is unknown waits until a run makes it again."""
    if waiting := {identifier: verdict for identifier, verdict in journal.recall("verdicts").items() if verdict}:
        remember_findings(journal, journal.shots())
        Log(journal.folder).add(edits_of(waiting, journal, _NOBODY, ()))
        places = journal.recall("places")
        journal.remember("verdicts", {each: verdict for each, verdict in waiting.items() if each not in places})


def remember_findings(journal: Journal, shots: Sequence[Shot]) -> None:
    """Keep the place behind each id that the reports are about to lose, for a verdict file that comes in late."""
    string_class = journal.recall("settings").get("string_class")
    places = {
        finding_id(shot, box): (shot.key, shot.name, box.label, box.corners, box.score)
        for shot in shots
        for box in shot.boxes
        if box.label != string_class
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
