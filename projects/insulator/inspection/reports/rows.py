"""Findings, photos and towers as flat rows, so that every format says the same under the same names."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from insulator.inspection.flight import Flight
from insulator.inspection.records import Box, Finding, Shot, Verdict

Row = dict[str, Any]

_CAPTURE = (
    *("time", "latitude", "longitude", "position_of", "drone_latitude", "drone_longitude"),
    *("drone_altitude", "drone_height", "gimbal_yaw", "gimbal_pitch", "gimbal_roll"),
)
_CORNERS = ("x1", "y1", "x2", "y2")
FINDING_COLUMNS = (
    *("rank", "tower", "label", "score", "verdict", "file", "video_seconds", "sightings", *_CORNERS),
    *("string", *(f"string_{corner}" for corner in _CORNERS), *_CAPTURE, "id"),
)
PHOTO_COLUMNS = (
    *("file", "video_seconds", "tower", "status", "strings", "defects", "width", "height", *_CAPTURE),
    *("strings_not_examined", "reason"),
)
TOWER_COLUMNS = (
    *("rank", "tower", "status", "reason", "worst_label", "worst_score", "worst_verdict", "worst_file"),
    *("findings", "photos", "photos_with_string", "latitude", "longitude", "photos_inspected", "strings_not_examined"),
)


class VerdictLookup:
    """The verdict on any box. In a video, one verdict covers every sighting of the defect."""

    def __init__(self, flight: Flight) -> None:
        self._verdicts = {_defect(each.shot, each.box): each.verdict for each in flight.findings if each.verdict}

    def __call__(self, shot: Shot, box: Box) -> Verdict | None:
        return self._verdicts.get(_defect(shot, box))


def _defect(shot: Shot, box: Box) -> tuple[str, Box | int]:
    return shot.file, box if box.track is None else box.track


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
        )
        yield dict(zip(FINDING_COLUMNS, values, strict=True))


def photo_rows(flight: Flight) -> Iterator[Row]:
    verdict_of = VerdictLookup(flight)
    for shot in (*flight.shots, *flight.skipped):
        kept = (box for box in shot.boxes if verdict_of(shot, box) != "rejected")
        is_string = Counter(box.label == flight.settings.string_class for box in kept)
        strings, defects, tower = is_string[True], is_string[False], flight.tower_of(shot)
        coverage = flight.coverage(shot)
        clean = "no findings" if coverage.clears else "not inspected"
        status = "defects" if defects else "skipped" if shot.problem else clean
        values = (shot.file, shot.seconds, tower and tower.id, status, strings, defects, shot.width, shot.height)
        limits = len(coverage.unexamined), shot.problem or coverage.reason
        yield dict(zip(PHOTO_COLUMNS, (*values, *_capture(shot), *limits), strict=True))


def tower_rows(flight: Flight) -> Iterator[Row]:
    for rank, result in enumerate(flight.towers, 1):
        worst = next(iter(result.findings), None)
        values = (
            *(worst and rank, result.tower.id, result.status, result.reason),
            *((worst.box.label, worst.box.score, worst.verdict, worst.shot.file) if worst else (None,) * 4),
            *(len(result.findings), result.photos, result.with_string, *result.tower.position),
            *(result.inspected, len(result.coverage.unexamined)),
        )
        yield dict(zip(TOWER_COLUMNS, values, strict=True))


def skipped_rows(flight: Flight) -> Iterator[Row]:
    return ({"file": shot.file, "cause": shot.problem} for shot in flight.skipped)


def _capture(shot: Shot) -> tuple[Any, ...]:
    capture, nowhere = shot.capture, (None, None)
    where = (*(capture.position or nowhere), capture.position_of, *(capture.drone or nowhere))
    return capture.time, *where, capture.altitude, capture.height, capture.yaw, capture.pitch, capture.roll
