"""Make the weights that the package ships: cross-validate Insulator-RT, train it on all folds, and export it.

    python tools/ship_weights.py [--data data/idid --data data/cplid]

Run again, it keeps the runs that have finished. No test photo is scored.
"""

import argparse
import json
import shutil
from pathlib import Path

from insulator.cli.options import add_override_options, overrides_from
from insulator.deploy.export import export
from insulator.engine.checkpoint import SHIPPED, read_checkpoint, write_checkpoint
from insulator.engine.config import load_config
from insulator.engine.data import dataset_of, source_of
from insulator.engine.trained import load_trained
from insulator.engine.training import train
from insulator.evaluation.detect import detect_all
from insulator.evaluation.matching import match
from insulator.evaluation.scored import Scored
from insulator.evaluation.thresholds import DEFAULT_THRESHOLD, choose_thresholds, lowest_threshold

FOLDS = 3
PRECISION = 0.7  # a missed defect costs more than a second look, so defects get the lowest threshold that keeps this

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
add_override_options(parser)
parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ship_weights"))
args = parser.parse_args()


def trained_on(name, split):
    # Validating only at the end keeps a fold's photos from choosing its weights.
    config = load_config("insulator_rt", {**overrides_from(args), **split, "val_interval": 10_000})
    if not (args.work_dir / name / "curves.png").exists():
        train(config, args.work_dir / name, resume=True)
    return config, load_trained(config, args.work_dir / name / "best.pth")


records, found = [], {}
for fold in range(FOLDS):
    config, trained = trained_on(f"fold_{fold}", {"data.fold": (fold, FOLDS)})
    held, classes = dataset_of(config).splits["val"], trained.spec.classes
    # The first dataset only: CPLID's pasted defects are all found, and would make any threshold look precise.
    held = [record for record, home in zip(held, source_of(config).homes(held), strict=True) if home == 0]
    records += held
    for preset in trained.presets:
        found[preset] = found.get(preset, []) + detect_all(trained.detector(preset), held, classes)

thresholds, figures = {}, {}
for preset, detections in found.items():
    thresholds[preset] = choose_thresholds(records, detections, classes)
    for name, matches in match(records, detections, classes).items():
        if name == trained.spec.string_class:
            # All these photos show a string, so F1 cannot see that a false one makes a photo count as inspected.
            thresholds[preset][name] = max(thresholds[preset][name], DEFAULT_THRESHOLD)
        else:
            thresholds[preset][name] = lowest_threshold(matches, PRECISION)
    figures[preset] = Scored(records, detections, classes, thresholds[preset]).summary()
(args.work_dir / "cross_validation.json").write_text(json.dumps(figures, indent=2))
print(f"Cross-validation: {args.work_dir / 'cross_validation.json'}", flush=True)

config, trained = trained_on("all", {"data.train_on_val": True})
checkpoint, path = read_checkpoint(trained.path), args.work_dir / "insulator_rt.pth"
halved = {name: weight.half() if weight.ndim > 1 else weight for name, weight in checkpoint["state_dict"].items()}
write_checkpoint(path, state_dict=halved, meta={**checkpoint["meta"], "thresholds": thresholds})
trained = load_trained(config, path)
[exported] = export(
    trained.model,
    trained.presets,
    dataset_of(config),
    path.with_suffix(""),
    precisions=["int8"],
    formats=["onnx"],
    log=print,
)
for made in (path, exported.path):  # only now, so that a refused export leaves the shipped pair as it was
    shutil.copyfile(made, SHIPPED / made.name)
