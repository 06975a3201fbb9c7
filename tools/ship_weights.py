"""Make the weights that the package ships: train Insulator-RT on the training and validation photos, and export it.

    python tools/ship_weights.py [--data data/idid --data data/cplid] [--backgrounds DIR]

Run again, it resumes, and keeps the runs that have finished. No test photo is scored.
"""

import argparse
import shutil
from pathlib import Path

from insulator.cli.options import add_override_options, overrides_from
from insulator.config.data import dataset_of
from insulator.config.load import load_config
from insulator.deploy.export import export
from insulator.engine.checkpoint import SHIPPED, read_checkpoint, write_checkpoint
from insulator.engine.loading import load_trained
from insulator.engine.training import train

# No photo is left to validate on. The model card says how these were chosen, and how to do so for new weights.
THRESHOLDS = {
    "default": {"insulator": 0.3, "broken": 0.26, "flashover": 0.2},
    "fast": {"insulator": 0.3, "broken": 0.14, "flashover": 0.2},
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
add_override_options(parser)
parser.add_argument("--backgrounds", help="a folder of photos with no insulator, for the synthetic scenes")
parser.add_argument("--start", help="a checkpoint of insulator_rt_crops; by default one is trained first")
parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ship_weights"))
args = parser.parse_args()


def trained(name, settings):
    config = load_config(name, {**overrides_from(args), "data.train_on_val": True, **settings})
    if not (args.work_dir / name / "curves.png").exists():
        train(config, args.work_dir / name, resume=True)
    return config, args.work_dir / name / "best.pth"


start = args.start or trained("insulator_rt_crops", {})[1]
config, best = trained("insulator_rt", {"load_from": start, "synthetic.backgrounds": args.backgrounds})
checkpoint, path = read_checkpoint(best), args.work_dir / "insulator_rt.pth"
halved = {name: weight.half() if weight.ndim > 1 else weight for name, weight in checkpoint["state_dict"].items()}
write_checkpoint(path, state_dict=halved, meta={**checkpoint["meta"], "thresholds": THRESHOLDS})
model, options = load_trained(config, path), dict(precisions=["int8"], formats=["onnx"], log=print)
[exported] = export(model.model, model.presets, dataset_of(config), path.with_suffix(""), **options)
for made in (path, exported.path):  # only now, so that a refused export leaves the shipped pair as it was
    shutil.copyfile(made, SHIPPED / made.name)
