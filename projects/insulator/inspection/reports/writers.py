"""The files that an inspection writes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inspection.flight import Flight
from insulator.inspection.media import REVIEWED
from insulator.inspection.reports import documents, maps, page_data, prelabels, rows, work_order
from insulator.inspection.store import Journal, Outputs, complete_pictures, sweep_pictures
from insulator.review import PAGE, signature

_Writers = dict[str, Callable[[Flight, Path], None]]

_ALWAYS: _Writers = {"detections.json": documents.write_detections, "skipped.csv": rows.write_skipped}
_TOWERS = "tower_ranking.csv"
FORMATS: dict[str, _Writers] = {
    "json": {"findings.json": documents.write_findings},
    "csv": {"findings.csv": rows.write_findings, "photos.csv": rows.write_photos, _TOWERS: rows.write_towers},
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


def write_reports(journal: Journal, *, reviewing: bool = False) -> Flight:
    """A flight that is under review also gets the page and the work order."""
    flight, outputs = Flight(journal), Outputs(journal)
    formats = [*flight.settings.formats, *(_PICTURED if reviewing or flight.edits else ())]
    writers = {name: write for name, write in writers_for(formats).items() if flight.towers or name != _TOWERS}
    outputs.check(writers)
    pictures: set[str] = set()
    if set(formats) & set(_PICTURED):
        pictures = complete_pictures(flight.folder, flight.distinct, flight.paths, flight.settings.string_class)
    for name, write in writers.items():
        with outputs.writing(name) as path:
            write(flight, path)
    outputs.remove_all_but([*writers, REVIEWED])
    sweep_pictures(flight.folder, pictures)
    journal.remember("written", {"page": PAGE in writers and signature(), "edits": flight.edit_number})
    return flight
