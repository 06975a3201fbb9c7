"""What the report's page is told of a flight. `review/page/flight.js` has the types."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

import msgspec

from insulator import __version__
from insulator.inspection.flight import Flight
from insulator.inspection.records import Box, Defect, Settings, Shot, TowerResult, defect_id
from insulator.inspection.reports.documents import dump
from insulator.inspection.reports.prelabels import classes_of
from insulator.inspection.reports.rows import order_number, skipped_rows
from insulator.inspection.store import crop_name, crops_of, level_name, stored_pictures, text_file
from insulator.review import VERSION, page_template


def write_page(flight: Flight, path: Path, orders: Sequence[str] = ()) -> None:
    """`orders` are the work order's files beside it."""
    before, after = page_template().replace("{{flight}}", flight.record.id).split("{{data}}")
    with text_file(path) as stream:
        stream.write(before)
        data = page_data(flight) | {"orders": orders}
        dump(data, stream, lambda value: msgspec.json.encode(value).decode().replace("<", "\\u003c"))
        stream.write(after)


def page_data(flight: Flight) -> dict[str, Any]:
    settings, record, stored = flight.settings, flight.record, stored_pictures(flight.folder)
    numbers = {tower.id: number for number, tower in enumerate(record.towers)}
    times = [shot.capture.time for shot in flight.shots if shot.capture.time]
    shots = [shot for shot in flight.recorded if not shot.copy_of]

    def shot_data(shot: Shot) -> dict[str, Any]:
        capture, crops = shot.capture, crops_of(shot, settings.string_class)
        return _filled(
            key=shot.key,
            file=shot.file,
            seconds=shot.seconds,
            size=(shot.width, shot.height),
            tower=numbers.get(shot.tower or ""),
            rival=numbers.get(shot.rival or ""),
            twin=shot.twin_of,
            kept=shot.kept or None,
            flight=shot.flight,
            time=capture.time,
            at=capture.position,
            aimed=bool(capture.target) or None,
            height=capture.height,
            heading=capture.heading,
            pitch=capture.pitch,
            boxes=[_box(shot, box, crops.get(index), stored, settings) for index, box in enumerate(shot.boxes)],
            checks=shot.checks or None,
        )

    shown = {edit.id for shot in shots for edit in shot.checks}
    shown |= {edit.id for shot in shots for box in shot.boxes if box.review for edit in box.review.edits}
    results = sorted(flight.towers, key=lambda each: numbers[each.tower.id])
    return {
        "version": __version__,
        "flight": record.id,
        "run": record.run,
        "editsVersion": VERSION,
        "editNumber": len(flight.edits),
        "folder": flight.name,
        "order": order_number(flight),
        "model": f"{settings.model}, preset {settings.preset}",
        "thresholds": list(settings.thresholds.items()),
        "classes": classes_of(flight),
        "stringClass": settings.string_class,
        "neither": settings.neither,
        "losing": settings.losing,
        "grades": list(settings.grades.items()),
        "urgency": settings.urgency,
        "place": "tower" if record.listed else "site",
        "period": [min(times), max(times)] if times else [],
        "notes": flight.notes,
        "inherited": sorted(record.inherited),
        "towers": (_tower(each, record.strings.get(each.tower.id, 0)) for each in results),
        "shots": map(shot_data, shots),
        "whereabouts": filter(None, (_whereabouts(flight, defect) for defect in flight.defects)),
        "skipped": skipped_rows(flight),
        # No box shows these. The page saves them with the rest, so that its file holds the whole log.
        "spareEdits": [edit for edit in flight.edits if edit.id not in shown],
    }


def _tower(result: TowerResult, apart: int) -> dict[str, Any]:
    tower = result.tower
    return _filled(
        id=tower.id,
        at=tower.position,
        details=tower.details or None,
        photos=result.photos,
        strings=tower.strings,
        apart=apart,
        leftOut=result.left_out,
        hadDefects=result.before.had_defects or None,
        wasInspected=result.before.inspected or None,
    )


def _box(shot: Shot, box: Box, crop: Any, stored: Container[str], settings: Settings) -> dict[str, Any]:
    origin, place = box.origin, box.place
    may_be_defect = box.review or origin.label != settings.string_class
    level = level_name(shot, box) if may_be_defect else None
    return _filled(
        label=origin.label,
        box=origin.box,
        score=origin.score,
        why=box.unexamined,
        group=box.group,
        entered=box.defect or (defect_id(shot.key, origin) if may_be_defect else None),
        lapsed=box.lapsed or None,
        row=shot.row_of(box),
        missing=place and place.missing,
        discs=place and place.discs,
        crop=crop[0] if crop and crop_name(shot, crop[0]) in stored else None,
        level=level if level in stored else None,
        edits=box.review and box.review.edits,
        missed=bool(box.review and not box.review.recorded) or None,
    )


def _whereabouts(flight: Flight, defect: Defect) -> dict[str, Any] | None:
    """What the page cannot work out. It holds for as long as the defect has these `views`."""
    at = flight.locator.locate(defect.sightings[: defect.views])
    known = _filled(
        side=at.side, height=at.height, at=at.position, disc=at.disc and (at.disc, at.discs), discs=at.discs
    )
    known |= _filled(looks=defect.looks or None, after=defect.after)
    return {"id": defect.id, "views": defect.views, **known} if known else None


def _filled(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
