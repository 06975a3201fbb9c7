"""GeoJSON and KML: the towers, and the findings that have a position and are not closed."""

import re
from collections.abc import Iterator
from html import escape
from itertools import chain
from pathlib import Path

from insulator.inspection.flight import Flight
from insulator.inspection.records import CLOSED
from insulator.inspection.reports.documents import VERSION, write_json
from insulator.inspection.reports.rows import Row, finding_rows, tower_rows
from insulator.inspection.store import text_file

# KML writes colours as alpha, blue, green, red.
_COLOURS = {
    "defects": "ff2b39c0",
    "not inspected": "ff00a5f0",
    "partly inspected": "ff00d7ff",
    "no findings": "ff5a8f2e",
    "finding": "ff3c78ff",
}
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_BALLOON = (
    *("tower", "status", "reason", "rank", "label", "worst_label", "score", "worst_score", "verdict", "file"),
    *("worst_file", "video_seconds", "time", "position_of", "findings", "photos", "priority", "note", "change"),
    *("defect", "defects", "urgency", "seen"),
)


def _placed_findings(flight: Flight) -> Iterator[Row]:
    return (row for row in finding_rows(flight) if row["position_of"] and row["verdict"] not in CLOSED)


def write_geojson(flight: Flight, path: Path) -> None:
    towers = ({"kind": "tower", **row} for row in tower_rows(flight))
    findings = ({"kind": "finding", **row} for row in _placed_findings(flight))
    features = (
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": [row["longitude"], row["latitude"]]},
            "properties": row,
        }
        for row in chain(towers, findings)
    )
    write_json({"type": "FeatureCollection", "version": VERSION, "features": features}, path)


def write_kml(flight: Flight, path: Path) -> None:
    with text_file(path) as stream:
        stream.write('<?xml version="1.0" encoding="UTF-8"?>\n<kml xmlns="http://www.opengis.net/kml/2.2">\n')
        stream.write("<Document><name>Insulator inspection</name>\n")
        for style, colour in _COLOURS.items():
            # The balloon shows the description alone, because viewers would take a name in it as HTML.
            stream.write(
                f'<Style id="{style.replace(" ", "-")}"><IconStyle><color>{colour}</color></IconStyle>'
                "<BalloonStyle><text>$[description]</text></BalloonStyle></Style>\n"
            )
        stream.write("<Folder><name>Towers</name>\n")
        stream.writelines(_placemark(row["tower"], row["status"], row) for row in tower_rows(flight))
        stream.write("</Folder>\n<Folder><name>Findings</name>\n")
        stream.writelines(_placemark(f"{r['label']} {r['score']:.2f}", "finding", r) for r in _placed_findings(flight))
        stream.write("</Folder></Document></kml>\n")


def _placemark(name: str, style: str, row: Row) -> str:
    lines = (f"{key.replace('_', ' ')}: {escape(str(row[key]))}" for key in _BALLOON if row.get(key) not in (None, ""))
    return _NOT_XML.sub(
        "\ufffd",
        f"<Placemark><name>{escape(name)}</name><description>{escape('<br>'.join(lines))}</description>"
        f"<styleUrl>#{style.replace(' ', '-')}</styleUrl>"
        f"<Point><coordinates>{row['longitude']},{row['latitude']}</coordinates></Point></Placemark>\n",
    )
