"""From the boxes in photos to the defects on towers: their ids, places, urgency and history."""

from insulator.inspection.defects.locating import Locator, count_strings
from insulator.inspection.defects.ranking import rank_towers
from insulator.inspection.defects.register import enter, inherit, likeness, with_tracks_entered
from insulator.inspection.defects.repeats import link_repeats
from insulator.inspection.defects.sightings import collect_defects, collect_findings, finding_id
from insulator.inspection.defects.tracking import Tracker
from insulator.inspection.defects.urgency import read_urgency
from insulator.inspection.defects.verdicts import apply_edits

__all__ = [
    "Locator",
    "Tracker",
    "apply_edits",
    "collect_defects",
    "collect_findings",
    "count_strings",
    "enter",
    "finding_id",
    "inherit",
    "likeness",
    "link_repeats",
    "rank_towers",
    "read_urgency",
    "with_tracks_entered",
]
