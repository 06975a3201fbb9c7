"""The files that an inspection writes."""

from collections.abc import Callable, Sequence
from pathlib import Path

from insulator.core.errors import InsulatorError
from insulator.inspection.flight import Flight
from insulator.inspection.outputs import Outputs
from insulator.inspection.pictures import picture_stem, sweep_pictures
from insulator.inspection.reports import documents, html, labels, maps, tables

_Writers = dict[str, Callable[[Flight, Path], None]]
_ALWAYS: _Writers = {"detections.json": documents.write_detections, "skipped.csv": tables.write_skipped}
_TOWERS = "tower_ranking.csv"
FORMATS: dict[str, _Writers] = {
    "json": {"findings.json": documents.write_findings},
    "csv": {"findings.csv": tables.write_findings, "photos.csv": tables.write_photos, _TOWERS: tables.write_towers},
    "geojson": {"findings.geojson": maps.write_geojson},
    "kml": {"findings.kml": maps.write_kml},
    "html": {"report.html": html.write_page},
    "coco": {"prelabels.coco.json": labels.write_coco},
    "yolo": {"prelabels_yolo": labels.write_yolo},
}
DEFAULT_FORMATS = ("json", "csv", "geojson", "kml", "html")


def writers_for(formats: Sequence[str]) -> _Writers:
    """By the name of the file or folder that each one writes."""
    if unknown := [name for name in formats if name not in FORMATS]:
        raise InsulatorError(f"there is no format {unknown[0]!r}; choose among {', '.join(FORMATS)}")
    return _ALWAYS | {name: write for each in formats for name, write in FORMATS[each].items()}


def write_reports(flight: Flight, outputs: Outputs) -> None:
    for name, write in writers_for(flight.settings.formats).items():
        if flight.towers or name != _TOWERS:
            with outputs.writing(name) as path:
                write(flight, path)
    pictured = [*(finding.shot for finding in flight.findings), *flight.not_inspected]
    sweep_pictures(flight.folder, {picture_stem(shot) for shot in pictured})
