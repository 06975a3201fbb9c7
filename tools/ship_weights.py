"""Make the weights that the package ships: train Insulator-RT on the training and validation photos, and export it.

    python tools/ship_weights.py [--data data/idid --data data/cplid] [--backgrounds DIR]

Run again, it resumes, and keeps the runs that have finished. No test photo is scored.
"""

import argparse
import shutil
from pathlib import Path

from insulator.apis import export, train
from insulator.cli.options import add_override_options, overrides_from
from insulator.config.load import load_config
from insulator.config.locate import SHIPPED
from insulator.engine.checkpoint import read_checkpoint, write_checkpoint

# No photo is left to validate on. The model card says how these were chosen, and how to do so for new weights.
THRESHOLDS = {
    "default": {"insulator": 0.3, "broken": 0.26, "flashover": 0.22},
    "fast": {"insulator": 0.3, "broken": 0.26, "flashover": 0.28},
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
add_override_options(parser)
parser.add_argument("--backgrounds", help="a folder of photos with no insulator, for the synthetic scenes")
parser.add_argument("--start", help="a checkpoint of insulator_rt_crops; by default one is trained first")
parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ship_weights"))
args = parser.parse_args()


def trained(name, settings):
    shares = {"data.shares": [7, 3]} if len(args.data or ()) == 2 else {}  # IDID, then CPLID
    config = load_config(name, {**shares, **overrides_from(args), "data.train_on_val": True, **settings})
    if not (args.work_dir / name / "curves.png").exists():
        train(config, work_dir=args.work_dir / name, resume=True)
    return config, args.work_dir / name / "best.pth"


start = args.start or trained("insulator_rt_crops", {})[1]
config, best = trained("insulator_rt", {"load_from": start, "synthetic.backgrounds": args.backgrounds})
checkpoint, path = read_checkpoint(best), args.work_dir / "insulator_rt.pth"
halved = {name: weight.half() if weight.ndim > 1 else weight for name, weight in checkpoint["state_dict"].items()}
meta = checkpoint["meta"]
for preset, thresholds in THRESHOLDS.items():
    meta["presets"][preset]["thresholds"] = thresholds
meta["data"]["root"] = load_config("insulator_rt").data_root  # where `insulator data get` puts them
write_checkpoint(path, state_dict=halved, meta=meta)
[exported] = export(path, config, precisions=["int8"], formats=["onnx"])
for made in (path, exported):  # only now, so that a refused export leaves the shipped pair as it was
    shutil.copyfile(made, SHIPPED / made.name)
