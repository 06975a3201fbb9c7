"""`insulator demo`: the whole path from labelled photos to a report, on synthetic scenes."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from insulator.apis import export, test, train
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError
from insulator.datasets.synthetic import EASY, render, write_scenes
from insulator.engine.workdir import make_numbered_dir
from insulator.inspection import inspect

_SCENES = {"train": 160, "val": 24, "test": 40}
_PHOTOS_BY_TOWER = (2, 1, 2, 0, 1, 2, 1, 1)  # the drone missed one tower


def run_demo(work_dir: Path | None = None, epochs: int | None = None) -> Path:
    """Return the folder that holds all it made."""
    folder = work_dir or make_numbered_dir("demo")
    if folder.exists() and any(folder.iterdir()):
        raise InsulatorError(f"{folder} is not empty; give another --work-dir")
    config = load_config("demo", {"data_root": str(folder / "scenes"), **({"epochs": epochs} if epochs else {})})

    print(f"[1/4] Drawing {sum(_SCENES.values())} synthetic scenes")
    write_scenes(folder / "scenes", counts=_SCENES)
    print("\n[2/4] Training a small detector on them, from scratch")
    checkpoint = train(config, work_dir=folder / "train") / "best.pth"
    print("\n[3/4] Testing it on scenes that it has not seen")
    test(checkpoint, work_dir=folder / "test")
    print("\n[4/4] Exporting it, and inspecting a synthetic flight")
    [exported] = export(checkpoint, out=folder / "demo", precisions=["fp32"], formats=["onnx"], log=lambda line: None)
    _write_flight(folder / "flight", folder / "towers.csv")
    print(inspect(folder / "flight", folder / "report", model=exported, towers=folder / "towers.csv").summary())
    print(
        "\nThe scenes are synthetic, so these figures say nothing about real photos.\n"
        f"  Training curves:    {folder / 'train' / 'curves.png'}\n"
        f"  Annotated pictures: {folder / 'test' / 'pictures'}\n"
        f"  Inspection report:  {folder / 'report' / 'report.html'}"
    )
    return folder


def _write_flight(photos: Path, towers: Path) -> None:
    """Scenes with GPS tags along a made-up line. It lies in the Atlantic, so that it is nobody's."""
    photos.mkdir()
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
