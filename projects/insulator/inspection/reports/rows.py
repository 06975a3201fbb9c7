"""Defects, findings, photos and towers as flat rows and CSV files. Other formats use the same names."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from insulator.core.files import as_text
from insulator.inspection.flight import Flight
from insulator.inspection.records import Defect, Finding, Shot
from insulator.inspection.store import text_file
from insulator.inspection.towers import Tower

Row = dict[str, Any]

_CAPTURE = (
    *("time", "latitude", "longitude", "position_of", "drone_latitude", "drone_longitude"),
    *("drone_altitude", "drone_height", "gimbal_yaw", "gimbal_pitch", "gimbal_roll"),
)
_CORNERS = ("x1", "y1", "x2", "y2")
FINDING_COLUMNS = (
    *("rank", "tower", "label", "score", "verdict", "file", "video_seconds", "sightings", *_CORNERS),
    *("string", *(f"string_{corner}" for corner in _CORNERS), *_CAPTURE, "id"),
    *("priority", "note", "reviewed_by", "drawn", "defect", "heading"),
)
DEFECT_COLUMNS = (
    *("rank", "id", "tower", "label", "state", "urgency", "kind", "disc", "discs", "discs_lost"),
    *("discs_lost_in_string", "side", "height", "latitude", "longitude", "change", "after_repair_of", "views", "score"),
    *("file", *_CORNERS, "flight", "first_seen", "last_seen", "priority", "note", "reviewed_by"),
)
PHOTO_COLUMNS = (
    *("file", "video_seconds", "tower", "status", "strings", "defects", "width", "height", *_CAPTURE),
    *("strings_not_examined", "reason", "checked_by", "same_as", "heading", "note"),
)
TOWER_COLUMNS = (
    *("rank", "tower", "status", "reason", "worst_label", "worst_score", "worst_verdict", "worst_file"),
    *("findings", "photos", "photos_with_string", "latitude", "longitude", "photos_inspected", "strings_not_examined"),
    *("files_skipped", "priority", "checked_by", "change", "defects", "urgency", "worst_defect"),
    *("strings_seen", "strings_listed", "seen"),
)


def order_number(flight: Flight) -> str:
    """The day of the flight, and the start of its id."""
    day = min((shot.capture.time[:10] for shot in flight.shots if shot.capture.time), default="")
    return "-".join(filter(None, ["WO", day.replace("-", ""), flight.record.id[:4].upper()]))


def detail_headings(towers: Iterable[Tower | None]) -> list[str]:
    """Those of the tower list's other columns."""
    return list(dict.fromkeys(heading for tower in towers if tower for heading, _ in tower.details))


def defect_row(defect: Defect, rank: int) -> Row:
    at, shown, counted = defect.location, defect.sightings[0], defect.sightings[: defect.views]
    times = [each.shot.capture.time for each in counted if each.shot.capture.time]
    values = (
        *(rank if defect.is_open else None, defect.id, defect.tower and defect.tower.id),
        *(defect.label, defect.state, defect.urgency, defect.kind),
        *(at.disc, at.discs, defect.lost, defect.lost_in_string, at.side, at.height, *(at.position or (None, None))),
        *(defect.change, defect.after, defect.views, defect.score, shown.shot.file, *shown.box.corners),
        *(
            shown.shot.flight,
            min(times, default=None),
            max(times, default=None),
            defect.priority,
            defect.note,
            ", ".join(defect.by),
        ),
    )
    return dict(zip(DEFECT_COLUMNS, values, strict=True))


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
            *(finding.defect, shot.capture.heading),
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
            *(", ".join(shot.checked_by), shot.copy_of or shot.twin_of, shot.capture.heading),
            "\n".join(box.opinion.note for box in shot.boxes if box.opinion.note and not settings.shows_defect(box)),
        )
        yield dict(zip(PHOTO_COLUMNS, values, strict=True))


def tower_rows(flight: Flight) -> Iterator[Row]:
    for rank, result in enumerate(flight.towers, 1):
        worst = next(iter(result.defects), None)
        values = (
            *(worst and rank, result.tower.id, result.status, result.reason),
            *(
                (
                    worst.label,
                    worst.score,
                    None if worst.state == "suspected" else worst.state,
                    worst.sightings[0].shot.file,
                )
                if worst
                else (None,) * 4
            ),
            *(len(result.findings), result.photos, result.with_string, *result.tower.position),
            *(result.inspected, len(result.coverage.unexamined), len(result.skipped)),
            *(worst and worst.priority, ", ".join(result.checked_by), result.change),
            *(len(result.defects), worst and worst.urgency, worst and worst.id),
            *(result.strings_seen, result.tower.strings, result.seen if result.inspected else None),
        )
        yield dict(zip(TOWER_COLUMNS, values, strict=True))


def skipped_rows(flight: Flight) -> Iterator[Row]:
    kinds = {"unreadable": flight.skipped, "set aside": flight.set_aside}
    return ({"file": shot.file, "cause": shot.problem, "kind": kind} for kind, shots in kinds.items() for shot in shots)


def _capture(shot: Shot) -> tuple[Any, ...]:
    capture, nowhere = shot.capture, (None, None)
    where = (*(capture.position or nowhere), capture.position_of, *(capture.drone or nowhere))
    return capture.time, *where, capture.altitude, capture.height, capture.yaw, capture.pitch, capture.roll


def write_defects(flight: Flight, path: Path) -> None:
    """The tower list's other columns come last."""
    headings = detail_headings(flight.record.towers)
    content = (
        defect_row(defect, rank)
        | {f"tower {name}": dict(defect.tower.details if defect.tower else ()).get(name) for name in headings}
        for rank, defect in enumerate(flight.defects, 1)
    )
    _write(path, [*DEFECT_COLUMNS, *(f"tower {name}" for name in headings)], content)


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
