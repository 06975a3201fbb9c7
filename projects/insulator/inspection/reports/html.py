"""The report's page: one file with its data, style and scripts inside, beside a folder of pictures."""

import base64
import hashlib
import json
import os
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from insulator import __version__
from insulator.inspection import verdicts
from insulator.inspection.flight import Flight
from insulator.inspection.outputs import text_file
from insulator.inspection.pictures import crop_region, has_crop, picture_stem
from insulator.inspection.records import Finding, Shot, TowerResult
from insulator.inspection.reports.documents import dump
from insulator.inspection.reports.rows import skipped_rows, string_number

_SCRIPTS = ("state.js", "figures.js", "plot.js", "lists.js", "viewer.js", "main.js")


def write_page(flight: Flight, path: Path) -> None:
    script = "\n".join(map(_asset, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    page = _asset("page.html").replace("{{digest}}", digest).replace("{{style}}", _asset("page.css"))
    before, after = page.replace("{{script}}", script).split("{{data}}")
    with text_file(path) as stream:
        stream.write(before)
        dump(_data(flight), stream, lambda value: json.dumps(value, separators=(",", ":")).replace("<", "\\u003c"))
        stream.write(after)


def _asset(name: str) -> str:
    return (files(__package__) / "page" / name).read_text(encoding="utf-8")


def _data(flight: Flight) -> dict[str, Any]:
    settings = flight.settings
    shown = {shot.name: shot for shot in (*(finding.shot for finding in flight.findings), *flight.not_inspected)}
    numbers = {name: number for number, name in enumerate(shown)}
    times = [shot.capture.time for shot in flight.shots if shot.capture.time]
    positions = (shot.capture.drone or shot.capture.target for shot in flight.shots)
    return {
        "version": __version__,
        "verdictsVersion": verdicts.VERSION,
        "folder": flight.folder.resolve().name,
        "model": f"{settings.model}, preset {settings.preset}",
        "thresholds": list(settings.thresholds.items()),
        "stringClass": settings.string_class,
        "severity": settings.severity,
        "towerDistance": settings.tower_distance,
        "period": [min(times), max(times)] if times else None,
        "photoCount": sum(shot.frame is None for shot in flight.shots),
        "frameCount": sum(shot.frame is not None for shot in flight.shots),
        "notes": flight.notes,
        "path": (position for position in positions if position),
        "towers": (_tower(each) for each in flight.towers),
        "shots": (_shot(flight, shot) for shot in shown.values()),
        "findings": (_finding(finding, numbers[finding.shot.name]) for finding in flight.findings),
        "notInspected": [numbers[shot.name] for shot in flight.not_inspected],
        "skipped": skipped_rows(flight),
    }


def _tower(result: TowerResult) -> dict[str, Any]:
    counts = {"photos": result.photos, "inspected": result.inspected}
    return {"id": result.tower.id, "at": result.tower.position, **counts, "why": replace(result, findings=[]).reason}


def _shot(flight: Flight, shot: Shot) -> dict[str, Any]:
    tower, capture = flight.tower_of(shot), shot.capture
    return {
        "file": shot.file,
        "seconds": shot.seconds,
        "size": (shot.width, shot.height),
        "picture": picture_stem(shot),
        "original": _link(flight.path_of(shot), flight.folder),
        "strings": [box.corners for box in shot.boxes if box.label == flight.settings.string_class],
        "why": flight.coverage(shot).reason,
        "tower": tower and tower.id,
        "time": capture.time,
        "at": capture.position,
        "of": capture.position_of,
        "height": capture.height,
        "gimbal": (capture.yaw, capture.pitch, capture.roll),
    }


def _finding(finding: Finding, shot_number: int) -> dict[str, Any]:
    index = finding.shot.boxes.index(finding.box)
    return {
        "id": finding.id,
        "shot": shot_number,
        "label": finding.box.label,
        "score": finding.box.score,
        "box": finding.box.corners,
        "region": crop_region(finding.shot, finding.box),
        "crop": index if has_crop(finding.shot, index) else None,
        "string": string_number(finding),
        "sightings": finding.sightings,
        "applied": finding.verdict,
    }


def _link(path: Path, folder: Path) -> str:
    """Relative where possible, so that it holds when the photos and the report move together."""
    try:
        return quote(os.fsencode(os.path.relpath(path, folder).replace(os.sep, "/")))
    except ValueError:  # on another Windows drive
        return path.as_uri()
