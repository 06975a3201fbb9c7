"""Missing discs on lines that the model was not trained on: at its defaults, by threshold, and by disc size.

FIELD holds a folder for each set, with `photos/` and `truth.json`. SCORER is a script with `score(folder, detections)`,
which counts what was found, and `is_on(finding, defect)`. `docs/insulator_rt.md` has the figures.
"""

import argparse
import json
import runpy
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from insulator.core.photo import Photo
from insulator.inference.boxes import TOO_SMALL, centres
from insulator.inference.exported import SHIPPED, thresholds_of
from insulator.inspection import inspect, load_model

COLUMNS = ("false findings", "repeated findings", "sound photos flagged")
DIAMETERS = (0, 6, 8, 10, 12, 16, 24, 40, 1000)


def detections(folder, model, score=None):
    with TemporaryDirectory() as out:
        flight = inspect(folder / "photos", out, model=model, formats=[], score=score)
        return json.loads(Path(out, "detections.json").read_text()), len(flight.not_inspected)


def row(name, counts):
    total = sum(map(Counter, counts), Counter())
    found = " | ".join(f"{each['found']} of {each['defects']}" for each in (*counts, total))
    return f"| {name} | {found} | {' | '.join(str(total[column]) for column in COLUMNS)} |"


def scores():
    print(f"| Preset | {' | '.join([*(folder.name for folder in sets), 'all', *COLUMNS])} | photos not inspected |")
    for preset in load_model(args.model).presets:
        found, gaps = zip(*(detections(folder, load_model(args.model, preset)) for folder in sets), strict=True)
        print(row(preset, list(map(scorer["score"], sets, found))), sum(gaps), "|")


def thresholds():
    """Each class alone. No flashover mark is labelled here, so for that class only the false findings count."""
    model = load_model(args.model, args.preset)
    found = [detections(folder, model, 0.05)[0] for folder in sets]
    for label in ("broken", "flashover"):
        print(f"| {label} from | {' | '.join([*(folder.name for folder in sets), 'all', *COLUMNS])} |")
        for least in np.arange(0.1, 0.51, 0.02):
            kept = [[box for box in boxes if box["label"] == label and box["score"] >= least] for boxes in found]
            print(row(f"{least:.2f}", list(map(scorer["score"], sets, kept))))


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
                        hit = any(scorer["is_on"](box, defect) for box in findings.boxes / scale)
                        said = ((small.boxes[:, :2] <= middle * scale) & (middle * scale <= small.boxes[:, 2:])).all(1)
                        rows.append((2 * band.radius * scale, hit, said.any()))
    diameters, hits, warned = np.array(rows).T
    print("| Disc diameter, px | Cases | Found | Reported as too small |")
    for place in np.unique(bins := np.digitize(diameters, DIAMETERS)):
        own = bins == place
        span = f"{DIAMETERS[place - 1]} to {DIAMETERS[place]}"
        print(f"| {span} | {own.sum()} | {hits[own].mean():.0%} | {warned[own].mean():.0%} |")


modes = {mode.__name__: mode for mode in (scores, thresholds, disc_size)}
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("mode", choices=modes)
parser.add_argument("field", type=Path, metavar="FIELD")
parser.add_argument("scorer", metavar="SCORER")
parser.add_argument("--model", default=SHIPPED)
parser.add_argument("--preset", default="default")
args = parser.parse_args()
scorer, sets = runpy.run_path(args.scorer), sorted(path.parent for path in args.field.glob("*/truth.json"))
modes[args.mode]()
