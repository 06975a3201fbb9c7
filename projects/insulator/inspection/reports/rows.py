"""Findings, photos and towers as flat rows and CSV files, so that every format says the same under the same names."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from insulator.core.files import as_text
from insulator.inspection.flight import Flight
from insulator.inspection.records import Finding, Shot
from insulator.inspection.store import text_file

Row = dict[str, Any]

_CAPTURE = (
    *("time", "latitude", "longitude", "position_of", "drone_latitude", "drone_longitude"),
    *("drone_altitude", "drone_height", "gimbal_yaw", "gimbal_pitch", "gimbal_roll"),
)
_CORNERS = ("x1", "y1", "x2", "y2")
FINDING_COLUMNS = (
    *("rank", "tower", "label", "score", "verdict", "file", "video_seconds", "sightings", *_CORNERS),
    *("string", *(f"string_{corner}" for corner in _CORNERS), *_CAPTURE, "id"),
    *("priority", "note", "reviewed_by", "drawn"),
)
PHOTO_COLUMNS = (
    *("file", "video_seconds", "tower", "status", "strings", "defects", "width", "height", *_CAPTURE),
    *("strings_not_examined", "reason", "checked_by", "same_as"),
)
TOWER_COLUMNS = (
    *("rank", "tower", "status", "reason", "worst_label", "worst_score", "worst_verdict", "worst_file"),
    *("findings", "photos", "photos_with_string", "latitude", "longitude", "photos_inspected", "strings_not_examined"),
    *("files_skipped", "priority", "checked_by", "change"),
)


def string_number(finding: Finding) -> int | None:
    """The strings of a photo are numbered from 1, the most confident first."""
    if finding.string is None:
        return None
    boxes = finding.shot.boxes
    return sum(box.label == boxes[finding.string].label for box in boxes[: finding.string + 1])


def finding_rows(flight: Flight) -> Iterator[Row]:
    for rank, finding in enumerate(flight.findings, 1):
        shot, box, tower = finding.shot, finding.box, finding.tower and finding.tower.id
        string = (None,) * 4 if finding.string is None else shot.boxes[finding.string].corners
        values = (
            *(rank, tower, box.label, box.score, finding.verdict, shot.file, shot.seconds, finding.sightings),
            *(*box.corners, string_number(finding), *string, *_capture(shot), finding.id),
            *(finding.priority, finding.note, ", ".join(finding.reviewed_by), box.origin.score is None),
        )
        yield dict(zip(FINDING_COLUMNS, values, strict=True))


def photo_rows(flight: Flight) -> Iterator[Row]:
    settings = flight.settings
    for shot in (*flight.shots, *flight.skipped, *flight.set_aside):
        labels, tower, coverage = [box.label for box in shot.standing], flight.tower_of(shot), flight.coverage(shot)
        strings, defects = labels.count(settings.string_class), sum(map(settings.is_defect, labels))
        examined = "defects" if defects else "no findings" if coverage.clears else "not inspected"
        status = "set aside" if shot.aside else "skipped" if shot.problem else examined
        values = (
            *(shot.file, shot.seconds, tower and tower.id, status, strings, defects, shot.width, shot.height),
            *(*_capture(shot), len(coverage.unexamined), shot.problem or coverage.reason),
            *(", ".join(shot.checked_by), shot.copy_of or shot.twin_of),
        )
        yield dict(zip(PHOTO_COLUMNS, values, strict=True))


def tower_rows(flight: Flight) -> Iterator[Row]:
    for rank, result in enumerate(flight.towers, 1):
        worst = next(iter(result.findings), None)
        values = (
            *(worst and rank, result.tower.id, result.status, result.reason),
            *((worst.box.label, worst.box.score, worst.verdict, worst.shot.file) if worst else (None,) * 4),
            *(len(result.findings), result.photos, result.with_string, *result.tower.position),
            *(result.inspected, len(result.coverage.unexamined), len(result.skipped)),
            *(worst and worst.priority, ", ".join(result.checked_by), result.change),
        )
        yield dict(zip(TOWER_COLUMNS, values, strict=True))


def skipped_rows(flight: Flight) -> Iterator[Row]:
    kinds = {"unreadable": flight.skipped, "set aside": flight.set_aside}
    return ({"file": shot.file, "cause": shot.problem, "kind": kind} for kind, shots in kinds.items() for shot in shots)


def _capture(shot: Shot) -> tuple[Any, ...]:
    capture, nowhere = shot.capture, (None, None)
    where = (*(capture.position or nowhere), capture.position_of, *(capture.drone or nowhere))
    return capture.time, *where, capture.altitude, capture.height, capture.yaw, capture.pitch, capture.roll


def write_findings(flight: Flight, path: Path) -> None:
    _write(path, FINDING_COLUMNS, finding_rows(flight))


def write_photos(flight: Flight, path: Path) -> None:
    _write(path, PHOTO_COLUMNS, photo_rows(flight))


def write_towers(flight: Flight, path: Path) -> None:
    _write(path, TOWER_COLUMNS, tower_rows(flight))


def write_skipped(flight: Flight, path: Path) -> None:
    _write(path, ("file", "cause", "kind"), skipped_rows(flight))


def _write(path: Path, columns: Sequence[str], content: Iterable[Row]) -> None:
    with text_file(path, "utf-8-sig") as stream:  # without the byte-order mark Excel misreads accents
        writer = csv.writer(stream)
        writer.writerow(columns)
        writer.writerows(map(as_text, row.values()) for row in content)
