"""How often a dark, blurred or burnt-out photo of damage clears its tower, and how often a good photo is set aside.

DATA holds `idid-1280`, `field`, `backgrounds` and `masts`. Only IDID's train and val splits are read. The spoilt photos
and the model's boxes are kept in WORK, so a second run repeats only the check of quality. `docs/grouping.md` has the
figures.
"""

import argparse
import json
import math
import time
import zlib
from collections import Counter
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np

from insulator.core.photo import Photo, is_photo
from insulator.inference.exported import thresholds_of
from insulator.inspection import load_model
from insulator.inspection.media.quality import BLURRED, BURNT_OUT, DARK, NO_ROW, why_unusable

FIELD = [f"field/{name}/photos" for name in ("bundles", "towers", "close-ups")]


def exposed(pixels, random, gain, veil=0):
    """A sensor's noise is added after the light is lost, so a dark photo cannot simply be brightened again."""
    return pixels * np.float32(gain) + veil + 1.5 * random.standard_normal(pixels.shape[:2], np.float32)[..., None]


def defocused(pixels, random, share):
    return exposed(cv2.GaussianBlur(pixels, (0, 0), share * max(pixels.shape)), random, 1)


def shaken(pixels, random, share):
    reach, angle = round(share * max(pixels.shape) / 2), random.uniform(0, np.pi)
    step, kernel = (
        np.round(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int),
        np.zeros((2 * reach + 1,) * 2),
    )
    cv2.line(kernel, (reach - step).tolist(), (reach + step).tolist(), 1)
    return exposed(cv2.filter2D(pixels, -1, kernel / kernel.sum()), random, 1)


SPOILS = {
    **{f"dark, × {gain}": partial(exposed, gain=gain) for gain in (0.25, 0.12, 0.05)},
    **{f"burnt out, × {gain}": partial(exposed, gain=gain) for gain in (2.5, 4, 8)},
    "glare, × 0.15 + 215": partial(exposed, gain=0.15, veil=215),
    **{f"defocus, σ of 1 in {parts}": partial(defocused, share=1 / parts) for parts in (400, 200, 100)},
    **{f"shake, 1 in {parts}": partial(shaken, share=1 / parts) for parts in (80, 40, 20)},
}


def photos_in(*folders):
    return [path for folder in folders for path in sorted((args.data / folder).iterdir()) if is_photo(path)]


def damaged():
    """Up to `--photos` of each set, evenly spaced."""
    sets = [photos_in("idid-1280/images/val")]
    for truth in sorted(args.data.glob("field/*/truth.json")):
        sets.append([truth.parent / "photos" / name for name, gaps in json.loads(truth.read_text()).items() if gaps])
    return [path for paths in sets for path in paths[args.start :: -(-len(paths) // args.photos)]]


def spoilt(path, spoil):
    copy = args.work / f"{path.stem}-{zlib.crc32(spoil.encode()):08x}.jpg"
    if not copy.exists():
        pixels = SPOILS[spoil](Photo(path).pixels(), np.random.default_rng(zlib.crc32(copy.name.encode())))
        cv2.imwrite(copy, pixels.clip(0, 255).astype(np.uint8)[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])
    return copy


@cache
def model():
    return load_model(workers=1)


def boxes_in(path):
    """Whether the model finds a defect; and the largest string's box and margin, if the model examined it."""
    kept = args.work / f"{path.parent.parent.name}-{path.parent.name}-{path.stem}.json"
    if not kept.exists():
        least = thresholds_of(model().spec)
        found = model().findings(Photo(path), least)
        strings = [each for each in found if each.label == model().spec.string_class]
        largest = max(strings, key=lambda each: math.dist(each.box[:2], each.box[2:]), default=None)
        examined = largest and not largest.unexamined and (largest.box, largest.score / least[largest.label])
        kept.write_text(json.dumps([len(found) > len(strings), examined]))
    return json.loads(kept.read_text())


def tally(paths):
    """A photo clears its tower if it has no finding and its largest string was examined."""
    counts = Counter()
    for path in paths:
        has_finding, string = boxes_in(path)
        counts.update(photos=1, found=has_finding, examined=bool(string), cleared=bool(string) and not has_finding)
        if string:
            why_unusable(photo := Photo(path), *string)  # this decodes it, as the model has done in an inspection
            start = time.process_time()
            reason = why_unusable(photo, *string)
            counts.update({reason: 1}, aside=bool(reason), clears=not (reason or has_finding))
            counts["seconds"] += time.process_time() - start
    return counts


def main():
    args.work.mkdir(parents=True, exist_ok=True)
    print("| Ordinary photos | With an examined string | Set aside | Why | ms a string |")
    for folder in ("idid-1280/images/train", "idid-1280/images/val", *FIELD, "masts", "backgrounds"):
        n = tally(photos_in(folder))
        why = ", ".join(f"{n[reason]} {reason}" for reason in (DARK, BURNT_OUT, BLURRED, NO_ROW) if n[reason])
        print(
            f"| {folder} | {n['examined']} | {n['aside']} | {why} | {1000 * n['seconds'] / (n['examined'] or 1):.0f} |"
        )
    print("| Spoilt how | Photos | With a finding | Clear with no check | Clear with it |")
    rows = {spoil: tally(spoilt(path, spoil) for path in damaged()) for spoil in SPOILS}
    for name, n in {"not at all": tally(damaged()), **rows, "all spoilt": sum(rows.values(), Counter())}.items():
        print(f"| {name} | {n['photos']} | {n['found']} | {n['cleared']} | {n['clears']} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--photos", type=int, default=14, help="how many photos of damage to spoil, of each set")
    parser.add_argument("--start", type=int, default=0, help="1 takes other photos of damage")
    args = parser.parse_args()
    main()
