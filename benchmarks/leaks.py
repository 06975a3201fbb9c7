"""How well and how fast `insulator data check` finds copies of photos.

python benchmarks/leaks.py accuracy DATASET    DATASET holds no copies; twins are made of each of its photos
python benchmarks/leaks.py speed DATASET       14,000 files like SFID's are made from its photos, then checked twice
"""

import argparse
import io
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from insulator.core.photo import Photo
from insulator.datasets.fog import add_fog
from insulator.datasets.leaks.copies import group_copies, thumbnail
from insulator.datasets.parallel import for_each_photo
from insulator.datasets.read import read

Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def turn(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    choice = rng.integers(1, 8)
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if choice & 4 else pixels, choice & 3))


def rescale(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    across, down = rng.uniform(0.3, 1.5, 2)
    return cv2.resize(pixels, None, fx=across, fy=down)


def recompress(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "JPEG", quality=int(rng.integers(20, 81)))
    return np.asarray(Image.open(stream))


def brighten(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (pixels * rng.uniform(0.5, 1.5) + rng.uniform(-30, 30)).clip(0, 255).astype(np.uint8)


def everything(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    for change in (turn, rescale, brighten, add_fog, recompress):
        pixels = change(pixels, rng)
    return pixels


def crop(share: float) -> Change:
    def change(pixels: np.ndarray, _: np.random.Generator) -> np.ndarray:
        top, left = (round(side * share) for side in pixels.shape[:2])
        return np.ascontiguousarray(pixels[top:-top, left:-left])

    return change


def rotate(degrees: float) -> Change:
    return lambda pixels, _: np.asarray(Image.fromarray(pixels).rotate(degrees, Image.Resampling.BILINEAR))


CHANGES: dict[str, Change] = {
    "flip or quarter turn": turn,
    "rescaled": rescale,
    "recompressed": recompress,
    "brightness": brighten,
    "fog": add_fog,
    "all five at once": everything,
    "1% cropped from each side": crop(0.01),
    "2% cropped from each side": crop(0.02),
    "5% cropped from each side": crop(0.05),
    "rotated by 5°": rotate(5),
}


def accuracy(paths: list[Path]) -> None:
    photos = [Photo(path).pixels() for path in paths]
    originals = [thumbnail(Photo(pixels)) for pixels in photos]
    source = np.tile(np.arange(len(photos)), 2)
    unrelated = source[:, None] != source
    for name, change in CHANGES.items():
        rng = np.random.default_rng(0)
        groups = group_copies(np.array(originals + [thumbnail(Photo(change(pixels, rng))) for pixels in photos]))
        found = (groups[: len(photos)] == groups[len(photos) :]).sum()
        wrong = ((groups[:, None] == groups) & unrelated).any(1).sum()
        print(f"{name:28} {found}/{len(photos)} twins found ({found / len(photos):.1%}), {wrong} photos paired wrongly")


def write_like_sfid(paths: list[Path], folder: Path, count: int) -> None:
    """Each scene is a crop of a photo. It is written four times, turned and half of them fogged, into random splits."""
    for split in ("train", "test"):
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True)

    def write(scene: int) -> None:
        rng = np.random.default_rng(scene)
        pixels = Photo(paths[scene % len(paths)]).pixels()
        top, bottom, left, right = (rng.uniform(0.01, 0.25, 4) * np.repeat(pixels.shape[:2], 2)).astype(int) + 1
        pixels = cv2.resize(pixels[top:-bottom, left:-right], (1152, 864))
        for copy in range(4):
            changed = turn(add_fog(pixels, rng) if copy % 2 else pixels, rng)
            split = "test" if rng.random() < 0.2 else "train"
            Image.fromarray(changed).save(folder / "images" / split / f"{scene}_{copy}.jpg", quality=99, subsampling=0)
            (folder / "labels" / split / f"{scene}_{copy}.txt").write_text("0 0.5 0.5 0.4 0.2\n1 0.5 0.5 0.1 0.1\n")

    for_each_photo(write, range(count // 4), "Making photos")


def speed(paths: list[Path], count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photos")
        write_like_sfid(paths, folder, count)
        print(f"{count:,} photos, {sum(path.stat().st_size for path in folder.rglob('*.jpg')) / 1e9:.1f} GB")
        command = [sys.executable, "-m", "insulator", "data", "check", str(folder), "--json"]
        for run in ("first", "second"):
            before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
            output = subprocess.check_output(command, env=os.environ | {"XDG_CACHE_HOME": scratch})
            wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
            cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
            print(f"{run} run: {wall:.1f} s, {cpu:.1f} s of CPU, {len(json.loads(output)['leaks']):,} leaks")
        print(f"peak memory: {after.ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("accuracy", "speed"))
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--photos", type=int, default=14_000, help="how many files `speed` makes")
    args = parser.parse_args()
    found = [record.path for records in read(args.dataset).splits.values() for record in records]
    accuracy(found) if args.what == "accuracy" else speed(found, args.photos)
