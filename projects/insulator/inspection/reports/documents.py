"""JSON files, for scripts."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from insulator.inspection.flight import Flight
from insulator.inspection.records import Finding, Shot
from insulator.inspection.reports import rows
from insulator.inspection.store import preview_name, text_file

VERSION = 1
_INTERNAL = ("tower_list", "previous", "notes", "urgency")


def dump(value: Any, stream: TextIO, encode: Callable[[Any], str] = json.dumps) -> None:
    """Like `json.dump`, but an iterator, or a mapping's iterator, becomes a list without being held in memory."""
    if isinstance(value, Iterator):
        stream.write("[")
        stream.writelines(f"{',' if index else ''}\n{encode(item)}" for index, item in enumerate(value))
        stream.write("\n]")
    elif isinstance(value, Mapping):
        stream.write("{")
        for index, (key, item) in enumerate(value.items()):
            stream.write(f"{', ' if index else ''}{encode(key)}: ")
            dump(item, stream, encode)
        stream.write("}")
    else:
        stream.write(encode(value))


def write_json(value: Any, path: Path) -> None:
    with text_file(path) as stream:
        dump(value, stream)


def detection_rows(shots: Iterable[Shot]) -> Iterator[dict[str, Any]]:
    """Every box, strings included, but for the rejected."""
    return (
        {"image": shot.name, "label": box.label, "box": box.corners, "score": box.score}
        | ({} if shot.frame is None else {"video": shot.file, "seconds": shot.seconds, "track": box.track})
        | ({"not_examined": box.unexamined} if box.unexamined else {})
        | ({"verdict": box.verdict} if box.verdict else {})
        for shot in shots
        for box in shot.standing
    )


def write_detections(flight: Flight, path: Path) -> None:
    write_json(detection_rows(flight.shots), path)


def write_defects(flight: Flight, path: Path) -> None:
    defects = (
        rows.defect_row(defect, rank)
        | {
            "tower_details": dict(defect.tower.details) if defect.tower else {},
            "sightings": list(map(_sighting, defect.sightings)),
        }
        for rank, defect in enumerate(flight.defects, 1)
    )
    urgency = [step._asdict() for step in flight.settings.urgency]
    write_json(
        {"version": VERSION, "work_order": rows.order_number(flight), "urgency": urgency, "defects": defects}, path
    )


def _sighting(finding: Finding) -> dict[str, Any]:
    shot, box = finding.shot, finding.box
    return {
        **{"file": shot.file, "box": box.corners, "score": box.origin.score, "verdict": finding.verdict},
        **{"time": shot.capture.time, "video_seconds": shot.seconds, "flight": shot.flight},
        **{"current": finding.is_current, "finding": finding.id, "picture": preview_name(shot)},
    }


def write_findings(flight: Flight, path: Path) -> None:
    document = {
        "version": VERSION,
        "settings": {name: value for name, value in vars(flight.settings).items() if name not in _INTERNAL}
        | {"severity": list(flight.settings.grades)},
        "notes": flight.notes,
        "towers": rows.tower_rows(flight),
        "findings": rows.finding_rows(flight),
        "photos": rows.photo_rows(flight),
        "skipped": rows.skipped_rows(flight),
    }
    write_json(document, path)
