"""What the report's page is told of a flight."""

from collections.abc import Container
from pathlib import Path
from typing import Any

import msgspec

from insulator import __version__
from insulator.inspection.flight import Flight
from insulator.inspection.records import Box, Shot, TowerResult
from insulator.inspection.reports.documents import dump
from insulator.inspection.reports.prelabels import classes_of
from insulator.inspection.reports.rows import skipped_rows
from insulator.inspection.store import crop_name, crops_of, stored_pictures, text_file
from insulator.review import VERSION, page_template


def write_page(flight: Flight, path: Path) -> None:
    before, after = page_template().split("{{data}}")
    with text_file(path) as stream:
        stream.write(before)
        dump(_data(flight), stream, lambda value: msgspec.json.encode(value).decode().replace("<", "\\u003c"))
        stream.write(after)


def _data(flight: Flight) -> dict[str, Any]:
    """`page/flight.js` has the types."""
    settings, stored = flight.settings, stored_pictures(flight.folder)
    order = {tuple(each): place for place, each in enumerate(settings.towers)}
    towers = sorted(
        flight.towers, key=lambda each: order.get((each.tower.id, *each.tower.position), _site_number(each))
    )
    times = [shot.capture.time for shot in flight.shots if shot.capture.time]
    numbers = {result.tower: number for number, result in enumerate(towers)}

    def shot_data(shot: Shot) -> dict[str, Any]:
        placing, capture, crops = flight.placings.get(shot.name), shot.capture, crops_of(shot, settings.string_class)
        gimbal = capture.yaw, capture.pitch, capture.roll
        return _filled(
            key=shot.key,
            file=shot.file,
            seconds=shot.seconds,
            size=(shot.width, shot.height),
            tower=placing and numbers[placing.tower],
            rival=numbers[placing.rival] if placing and placing.rival else None,
            twin=shot.twin_of,
            time=capture.time,
            at=capture.position,
            aimed=bool(capture.target) or None,
            height=capture.height,
            gimbal=gimbal if gimbal != (None,) * 3 else None,
            boxes=[_box(shot, box, crops.get(index), stored) for index, box in enumerate(shot.boxes)],
            checks=shot.checks or None,
        )

    return {
        "version": __version__,
        "editsVersion": VERSION,
        "editNumber": flight.edit_number,
        "folder": flight.folder.resolve().name.encode(errors="replace").decode(),
        "model": f"{settings.model}, preset {settings.preset}",
        "thresholds": list(settings.thresholds.items()),
        "classes": classes_of(flight),
        "stringClass": settings.string_class,
        "neither": settings.neither,
        "grades": list(settings.grade_of.items()),
        "place": "tower" if settings.towers else "site",
        "period": [min(times), max(times)] if times else [],
        "notes": flight.notes,
        "towers": (_tower(each) for each in towers),
        "shots": map(shot_data, flight.distinct),
        "skipped": skipped_rows(flight),
        "spareEdits": _spare_edits(flight),
    }


def _site_number(result: TowerResult) -> float:
    number = result.tower.id.removeprefix("Site ")
    return int(number) if number.isdecimal() else float("inf")


def _tower(result: TowerResult) -> dict[str, Any]:
    tower = {"id": result.tower.id, "at": result.tower.position, "photos": result.photos}
    return tower | _filled(leftOut=result.left_out, hadDefects=result.had_defects)


def _box(shot: Shot, box: Box, crop: Any, stored: Container[str]) -> dict[str, Any]:
    origin = box.origin
    return _filled(
        label=origin.label,
        box=origin.box,
        score=origin.score,
        why=box.unexamined,
        group=box.group,
        crop=crop[0] if crop and crop_name(shot, crop[0]) in stored else None,
        edits=box.review and box.review.edits,
        missed=bool(box.review and not box.review.found) or None,
    )


def _spare_edits(flight: Flight) -> list[Any]:
    """Those that no box shows. The page saves them with the rest, so that its file holds the whole log."""
    shown = {edit.id for shot in flight.distinct for edit in shot.checks}
    shown |= {edit.id for shot in flight.distinct for box in shot.boxes if box.review for edit in box.review.edits}
    return [edit for edit in flight.edits if edit.id not in shown]


def _filled(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
