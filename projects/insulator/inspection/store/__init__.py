"""What a report's folder keeps: the journal, its pictures, and which files there are ours.

`migrations` is imported by name.
"""

from insulator.inspection.store.journal import File, Journal, open_journal
from insulator.inspection.store.originals import is_original, originals, path_of
from insulator.inspection.store.own_files import Outputs, text_file
from insulator.inspection.store.previews import (
    Region,
    complete_pictures,
    copy_pictures,
    crop_name,
    crop_region,
    crops_of,
    encode,
    level_name,
    preview_name,
    stored_pictures,
    sweep_pictures,
    write_pictures,
)

__all__ = [
    "File",
    "Journal",
    "Outputs",
    "Region",
    "complete_pictures",
    "copy_pictures",
    "crop_name",
    "crop_region",
    "crops_of",
    "encode",
    "is_original",
    "level_name",
    "open_journal",
    "originals",
    "path_of",
    "preview_name",
    "stored_pictures",
    "sweep_pictures",
    "text_file",
    "write_pictures",
]
