"""A small flight of rendered photos, with its tower list."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from insulator.datasets.synthetic.scene import EASY, render

_PHOTOS_BY_TOWER = (2, 1, 2, 0, 1, 2, 1, 1)  # the drone missed one tower


def write_flight(photos: Path, towers: Path) -> None:
    """Scenes with GPS tags along a made-up line. It lies in the Atlantic, so that it is nobody's."""
    photos.mkdir(parents=True, exist_ok=True)
    rng, rows = np.random.default_rng(1), ["id,latitude,longitude"]
    for tower, shots in enumerate(_PHOTOS_BY_TOWER, 1):
        north, west = 40 + 0.0015 * tower + 0.0008 * np.sin(tower), 40 - 0.003 * tower
        rows.append(f"T{tower},{north:.6f},{-west:.6f}")
        for shot in range(1, shots + 1):
            exif, gps = Image.Exif(), ExifTags.GPS
            exif[ExifTags.IFD.GPSInfo] = {
                gps.GPSLatitudeRef: "N",
                gps.GPSLatitude: _degrees_minutes_seconds(north + rng.uniform(-1e-4, 1e-4)),
                gps.GPSLongitudeRef: "W",
                gps.GPSLongitude: _degrees_minutes_seconds(west + rng.uniform(-1e-4, 1e-4)),
            }
            pixels = render((tower, shot), (960, 720), EASY).pixels
            Image.fromarray(pixels).save(photos / f"synthetic_{tower}_{shot}.jpg", quality=92, exif=exif)
    towers.write_text("\n".join(rows) + "\n")


def _degrees_minutes_seconds(degrees: float) -> tuple[int, int, float]:
    return int(degrees), int(degrees * 60 % 60), round(float(degrees * 3600 % 60), 3)
