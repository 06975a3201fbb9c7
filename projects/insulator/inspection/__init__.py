"""From a card of drone photos to a list of towers to visit. Imports neither torch nor OpenMMLab."""

from insulator.inspection.api import inspect, load_flight, load_model, review
from insulator.inspection.flight import Flight
from insulator.inspection.media import Capture, Position
from insulator.inspection.records import Box, Defect, Finding, Shot, TowerResult
from insulator.inspection.towers import Tower
from insulator.review import Verdict

__all__ = [
    "Box",
    "Capture",
    "Defect",
    "Finding",
    "Flight",
    "Position",
    "Shot",
    "Tower",
    "TowerResult",
    "Verdict",
    "inspect",
    "load_flight",
    "load_model",
    "review",
]
