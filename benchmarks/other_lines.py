"""Missing discs on lines that the model was not trained on: at its defaults, by threshold, and by disc size.

FIELD holds a folder for each set, with `photos/` and `truth.json`. That file gives each photo's name a list of boxes
[x1, y1, x2, y2], which is empty for a sound photo, or "somewhere" for a photo with a missing disc that has no box.
`docs/insulator_rt.md` has the figures.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import TOO_SMALL, area, centres, either_holds
from insulator.inference.exported import SHIPPED, thresholds_of
from insulator.inspection import inspect, load_model

COLUMNS = ("false findings", "repeated findings", "sound photos flagged")
DIAMETERS = (0, 6, 8, 10, 12, 16, 24, 40, 1000)
LOOSEST = 10  # times a defect's area


def on_defects(findings, defects):
    """(findings, defects): whether either box holds the other's centre. The sets' boxes are too unlike for IoU."""
    findings, defects = np.reshape(findings, (-1, 4)), np.reshape(defects, (-1, 4))
    return either_holds(findings, defects) & (area(findings)[:, None] <= LOOSEST * area(defects))


def tally(folder, boxes):
    """What an inspection's boxes found in one set. A box of any class but the string is a finding."""
    by_photo, counts = defaultdict(list), Counter()
    for box in boxes:
        if box["label"] != "insulator":
            by_photo[Path(box["image"]).name].append(box)
    for name, defects in json.loads((folder / "truth.json").read_text()).items():
        findings = by_photo[name]
        if defects == "somewhere":
            counts.update(defects=1, found=int(any(box["label"] != "flashover" for box in findings)))
            continue
        hits = on_defects([box["box"] for box in findings], defects)
        found, correct = int(hits.any(0).sum()), int(hits.any(1).sum())
        faults = len(findings) - correct, max(correct - found, 0), int(bool(findings) and not defects)
        counts.update(dict(zip(COLUMNS, faults, strict=True)), defects=len(defects), found=found)
    return counts


def detections(folder, model, score=None):
    with TemporaryDirectory() as out:
        flight = inspect(folder / "photos", out, model=model, formats=[], score=score)
        return json.loads(Path(out, "detections.json").read_text()), len(flight.not_inspected)


def row(name, counts):
    total = sum(counts, Counter())
    found = " | ".join(f"{each['found']} of {each['defects']}" for each in (*counts, total))
    return f"| {name} | {found} | {' | '.join(str(total[column]) for column in COLUMNS)} |"


def scores():
    print(f"| Preset | {' | '.join([*(folder.name for folder in sets), 'all', *COLUMNS])} | photos not inspected |")
    for preset in load_model(args.model).presets:
        found, gaps = zip(*(detections(folder, load_model(args.model, preset)) for folder in sets), strict=True)
        print(row(preset, list(map(tally, sets, found, strict=True))), sum(gaps), "|")


def thresholds():
    """Each class alone. No flashover mark is labelled here, so for that class only the false findings count."""
    model = load_model(args.model, args.preset)
    found = [detections(folder, model, 0.05)[0] for folder in sets]
    for label in ("broken", "flashover"):
        print(f"| {label} from | {' | '.join([*(folder.name for folder in sets), 'all', *COLUMNS])} |")
        for least in np.arange(0.1, 0.51, 0.02):
            kept = [[box for box in boxes if box["label"] == label and box["score"] >= least] for boxes in found]
            print(row(f"{least:.2f}", list(map(tally, sets, kept, strict=True))))


def disc_size():
    """Each boxed defect, as its photo shrinks. Its discs' size is the model's own measure, in the original."""
    model, measurer, rows = load_model(args.model, args.preset), load_model(args.model), []
    least = np.array(list(thresholds_of(model.spec).values()))
    for folder in sets:
        for name, defects in json.loads((folder / "truth.json").read_text()).items():
            if not isinstance(defects, list) or not defects:
                continue
            photo = Photo(folder / "photos" / name)
            discs = sorted(measurer.search([photo])[0].discs, key=lambda band: -band.area)
            for scale in 2 ** -np.arange(0, 3.1, 0.5):
                (found,) = model([Photo(photo.pixels(scale))], least.min())
                found = found[found.scores >= least[found.labels]]
                findings, small = found[found.labels != model.spec.string_label], found[found.unexamined == TOO_SMALL]
                for defect in np.array(defects):
                    middle = centres(defect)
                    if band := next((band for band in discs if band.holds(middle[None], 2, 0.5)[0]), None):
                        hit = on_defects(findings.boxes / scale, defect).any()
                        said = ((small.boxes[:, :2] <= middle * scale) & (middle * scale <= small.boxes[:, 2:])).all(1)
                        rows.append((2 * band.radius * scale, hit, said.any()))
    diameters, hits, warned = np.array(rows).T
    print("| Disc diameter, px | Cases | Found | Reported as too small |")
    for place in np.unique(bins := np.digitize(diameters, DIAMETERS)):
        own = bins == place
        span = f"{DIAMETERS[place - 1]} to {DIAMETERS[place]}"
        print(f"| {span} | {own.sum()} | {hits[own].mean():.0%} | {warned[own].mean():.0%} |")


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (scores, thresholds, disc_size)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("field", type=Path, metavar="FIELD")
    parser.add_argument("--model", default=SHIPPED)
    parser.add_argument("--preset", default="default")
    args = parser.parse_args()
    sets = sorted(path.parent for path in args.field.glob("*/truth.json"))
    if not sets:
        parser.error(f"no folder in {args.field} has a truth.json")
    modes[args.mode]()
