"""Drawn scenes of insulator strings, for trying the software where there are no photos. They are not real data."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np
import yaml
from PIL import Image

CLASSES = ("insulator", "broken")
_GLAZES = ((235, 235, 228), (205, 228, 240), (190, 238, 222))
_FRACTURE = (225, 110, 45)

_Box = tuple[int, list[int]]  # label, and x1, y1, x2, y2


def write_scenes(folder: Path, *, counts: Mapping[str, int], size: tuple[int, int] = (320, 240), seed: int = 0) -> Path:
    """Draw `counts[split]` scenes of `size` (width, height) for each split, in YOLO layout, and return `folder`."""
    width, height = size
    for split, count in counts.items():
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            pixels, boxes = draw_scene(np.random.default_rng([seed, index, *split.encode()]), size)
            name = f"synthetic_{split}_{index:04}"
            Image.fromarray(pixels).save(folder / "images" / split / f"{name}.jpg", quality=92)
            rows = [
                f"{label} {(x1 + x2) / 2 / width:.6f} {(y1 + y2) / 2 / height:.6f} "
                f"{(x2 - x1) / width:.6f} {(y2 - y1) / height:.6f}\n"
                for label, (x1, y1, x2, y2) in boxes
            ]
            (folder / "labels" / split / f"{name}.txt").write_text("".join(rows))
    description = {**{split: f"images/{split}" for split in counts}, "names": list(CLASSES)}
    (folder / "data.yaml").write_text(yaml.safe_dump(description, sort_keys=False))
    return folder


def draw_scene(rng: np.random.Generator, size: tuple[int, int]) -> tuple[np.ndarray, list[_Box]]:
    """One or two strings over mottled ground, as RGB bytes. Most strings have one broken disc."""
    width, height = size
    ground = rng.uniform((35, 60, 30), (105, 125, 95)) + rng.normal(0, 14, (6, 8, 1))
    mottle = cv2.resize(rng.normal(0, 9, (24, 32)), size, interpolation=cv2.INTER_CUBIC)[..., None]
    pixels = (cv2.resize(ground, size, interpolation=cv2.INTER_CUBIC) + mottle).clip(0, 255).astype(np.uint8)
    for _ in range(3):
        left, right = rng.integers(0, height, 2).tolist()
        cv2.line(pixels, (0, left), (width, right), (45, 45, 50), max(1, width // 300), cv2.LINE_AA)
    boxes: list[_Box] = []
    lanes = int(rng.integers(1, 3))
    along = np.array([1.0, 0.0]) if rng.random() < 0.5 else np.array([0.0, 1.0])
    across = along[::-1]
    for lane in range(lanes):
        share = along * rng.uniform(0.42, 0.58) + across * (lane + rng.uniform(0.42, 0.58)) / lanes
        boxes += _draw_string(pixels, rng, share * size, 90 * along[1] + rng.uniform(-14, 14))
    return pixels, boxes


def _draw_string(pixels: np.ndarray, rng: np.random.Generator, centre: np.ndarray, degrees: float) -> list[_Box]:
    radius = min(pixels.shape[:2]) * rng.uniform(0.07, 0.095)
    discs = int(rng.integers(5, 8))
    step = 1.05 * radius * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    centres = (centre + (np.arange(discs)[:, None] - (discs - 1) / 2) * step).round().astype(int).tolist()
    broken = int(rng.integers(discs)) if rng.random() < 0.7 else None
    glaze = _GLAZES[rng.integers(len(_GLAZES))]
    cv2.line(pixels, centres[0], centres[-1], (30, 30, 30), max(1, round(radius / 3)), cv2.LINE_AA)
    outlines = []
    for index, middle in enumerate(centres):
        outline = np.array(cv2.ellipse2Poly(middle, (round(0.45 * radius), round(radius)), round(degrees), 0, 360, 20))
        if index == broken:
            outline = (middle + (outline - middle) * rng.uniform(0.7, 1.2, (len(outline), 1))).astype(np.int32)
        cv2.fillPoly(pixels, [outline], _FRACTURE if index == broken else glaze, cv2.LINE_AA)
        cv2.polylines(pixels, [outline], True, (60, 60, 60), 1, cv2.LINE_AA)
        outlines.append(outline.clip(0, (pixels.shape[1], pixels.shape[0])))
    parts = [(0, np.concatenate(outlines))] + ([] if broken is None else [(1, outlines[broken])])
    return [(label, np.r_[points.min(0), points.max(0)].tolist()) for label, points in parts]
