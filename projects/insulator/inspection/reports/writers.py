"""The files that an inspection writes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inspection.flight import Flight
from insulator.inspection.media import REVIEWED
from insulator.inspection.reports import documents, maps, page_data, prelabels, rows, work_order
from insulator.inspection.store import Journal, Outputs, complete_pictures, sweep_pictures
from insulator.review import PAGE, signature, tell_open_pages

_Writers = dict[str, Callable[[Flight, Path], None]]

_ALWAYS: _Writers = {"detections.json": documents.write_detections, "skipped.csv": rows.write_skipped}
_TOWERS = "tower_ranking.csv"
FORMATS: dict[str, _Writers] = {
    "json": {"defects.json": documents.write_defects, "findings.json": documents.write_findings},
    "csv": {
        "defects.csv": rows.write_defects,
        "findings.csv": rows.write_findings,
        "photos.csv": rows.write_photos,
        _TOWERS: rows.write_towers,
    },
    "geojson": {"findings.geojson": maps.write_geojson},
    "kml": {"findings.kml": maps.write_kml},
    "html": {PAGE: page_data.write_page},
    "coco": {"prelabels.coco.json": prelabels.write_coco},
    "yolo": {"prelabels_yolo": prelabels.write_yolo},
    "pdf": {"work_order.pdf": work_order.write_pdf},
    "xlsx": {"work_order.xlsx": work_order.write_xlsx},
}
DEFAULT_FORMATS = ("json", "csv", "geojson", "kml", "html")
_PICTURED = ("html", "pdf", "xlsx")


def writers_for(formats: Sequence[str]) -> _Writers:
    """By the name of the file or folder that each one writes."""
    if unknown := [name for name in formats if name not in FORMATS]:
        raise InsulatorError(f"there is no format {unknown[0]!r}; choose among {', '.join(FORMATS)}")
    return _ALWAYS | {name: write for each in formats for name, write in FORMATS[each].items()}


def is_pictured(formats: Sequence[str]) -> bool:
    return not set(formats).isdisjoint(_PICTURED)


def write_reports(journal: Journal, flight: Flight, *, reviewing: bool = False) -> Flight:
    """A flight that is under review also gets the page and the work order."""
    journal.keep_edits(flight.edits)
    formats = [*flight.settings.formats, *(_PICTURED if reviewing or flight.edits else ())]
    outputs, writers = Outputs(journal), {}
    for name, write in writers_for(formats).items():
        if flight.towers or name != _TOWERS:
            writers[free := outputs.free_name(name)] = write
            if free != name:
                flight.remarks.append(f"{name} was edited, so it was left as it is. The up-to-date one is {free}.")
    if PAGE in writers:
        writers[PAGE] = partial(
            page_data.write_page, orders=[name for name in writers if name.startswith("work_order")]
        )
    pictures: set[str] = set()
    if is_pictured(formats):
        shots = [shot for shot in flight.recorded if not shot.copy_of]
        pictures = complete_pictures(flight.folder, shots, flight.settings.string_class)
    held = []
    for name, write in writers.items():
        try:
            with outputs.writing(name) as path:
                write(flight, path)
        except PermissionError:  # on Windows, a file that is open cannot be replaced
            held.append(name)
    outputs.remove_all_but([*writers, REVIEWED])
    tell_open_pages(flight.folder, flight.record.run, unfinished=flight.unfinished)
    sweep_pictures(flight.folder, pictures, (each.shot for each in flight.sightings))
    if held:
        raise InsulatorError(f"{flight.folder}: cannot replace {', '.join(held)}; close any program that has it open")
    journal.remember("written", {"page": PAGE in writers and signature(), "edits": len(flight.edits)})
    return flight
