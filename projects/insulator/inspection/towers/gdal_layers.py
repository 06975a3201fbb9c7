"""A program that prints the layers of GIS files as JSON. `tower_layers` runs it, with GDAL cut off from the network.

It imports nothing of this package, so that it starts quickly.
"""

import json
import sys
import warnings
from collections.abc import Iterator
from typing import Any

import pyogrio

_LAYER = "insulator layer"
_AT_ONCE = 100  # layers in one query, whose parser recurses


def layers_of(path: str) -> Iterator[dict[str, Any]]:
    """Each layer's name, coordinate system and features. A feature is its shape as hexadecimal WKB, and its cells."""
    listed = [(str(name), kind) for name, kind in pyogrio.list_layers(path)]
    if not path.endswith(".kml"):
        options = {"DATE_AS_STRING": "YES"} if path.endswith(".geojson") else {}  # or a tower 12:30 becomes a time
        for index, (name, kind) in enumerate(listed):
            if kind:  # and not a plain table, such as a GeoPackage's styles
                yield {"name": name} | _read(path, layer=index, **options)
        return
    # GDAL parses all of a KML file each time that it is opened, and a utility's has hundreds of folders.
    for start in range(0, len(listed), _AT_ONCE):
        names = [name for name, _ in listed[start : start + _AT_ONCE]]
        quoted = (name.replace("\\", "\\\\").replace('"', '\\"') for name in names)
        query = " UNION ALL ".join(
            f'SELECT *, {index} AS "{_LAYER}" FROM "{name}"' for index, name in enumerate(quoted)
        )
        layers: list[dict[str, Any]] = [{"name": name, "crs": "EPSG:4326", "features": []} for name in names]
        for shape, cells in _read(path, sql=query, sql_dialect="OGRSQL")["features"]:
            layers[cells.pop(_LAYER)]["features"].append((shape, cells))
        yield from layers


def _read(path: str, **options: Any) -> dict[str, Any]:
    about, numbers, shapes, columns = pyogrio.raw.read(
        path, force_2d=True, return_fids=True, datetime_as_string=True, **options
    )
    cells = dict(zip(about["fields"].tolist(), (column.tolist() for column in columns), strict=True))
    if path.endswith(".geojson") and numbers.tolist() != list(range(len(numbers))):  # GDAL took them from the file
        cells["feature id"] = numbers.tolist()
    features = [
        (shape and shape.hex(), {heading: column[index] for heading, column in cells.items()})
        for index, shape in enumerate([] if shapes is None else shapes)
    ]
    return {"crs": about["crs"], "features": features}


if __name__ == "__main__":
    result: dict[str, Any] = {}
    with warnings.catch_warnings(record=True, action="always", category=RuntimeWarning) as heard:
        try:
            result["files"] = [list(layers_of(path)) for path in sys.argv[1:]]
        except (RuntimeError, ValueError) as error:
            result["error"] = str(error)
    result["warnings"] = [str(each.message) for each in heard if each.category is RuntimeWarning]
    json.dump(result, sys.stdout, default=str)
