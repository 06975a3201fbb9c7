"""From the boxes in photos to the defects on towers."""

from insulator.inspection.defects.ranking import rank_towers
from insulator.inspection.defects.repeats import link_repeats
from insulator.inspection.defects.sightings import collect_findings, finding_id
from insulator.inspection.defects.tracking import Tracker
from insulator.inspection.defects.verdicts import apply_edits, confirmed, keys_of

__all__ = [
    "Tracker",
    "apply_edits",
    "collect_findings",
    "confirmed",
    "finding_id",
    "keys_of",
    "link_repeats",
    "rank_towers",
]
