"""From a card of drone photos to a list of towers to visit. Imports neither torch nor OpenMMLab."""

from insulator.inspection.api import inspect, load_flight, load_model, review
from insulator.inspection.flight import Flight
from insulator.inspection.media import Capture, Position
from insulator.inspection.records import Box, Finding, Shot, TowerResult, Verdict
from insulator.inspection.towers import Tower

__all__ = [
    "Box",
    "Capture",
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
