"""The files that an inspection writes: tables, maps, the page, labels and the work order."""

from insulator.inspection.reports.documents import detection_rows, write_json
from insulator.inspection.reports.reviewed import lessons_of, photos_of, reviewed_shots, write_dataset
from insulator.inspection.reports.writers import DEFAULT_FORMATS, FORMATS, is_pictured, write_reports, writers_for

__all__ = [
    "DEFAULT_FORMATS",
    "FORMATS",
    "detection_rows",
    "is_pictured",
    "lessons_of",
    "photos_of",
    "reviewed_shots",
    "write_dataset",
    "write_json",
    "write_reports",
    "writers_for",
]
