"""Make the weights that the package ships: train Insulator-RT's first network and then its examiner, and export both.

    python tools/ship_weights.py [--data data/idid --data data/cplid] [--backgrounds DIR] [--first FILE]

Run again, it resumes, and keeps the runs that have finished. No test photo is scored.
"""

import argparse
import shutil
from pathlib import Path

from insulator.apis import export, train
from insulator.cli.options import add_override_options, overrides_from
from insulator.config.inference import presets_of
from insulator.config.load import load_config
from insulator.config.locate import SHIPPED
from insulator.engine.checkpoint import in_bytes, read_checkpoint, write_checkpoint
from insulator.inference.exported import examiner_of

# The model card says how these were chosen, and how to do so for new weights.
THRESHOLDS = {
    "default": {"insulator": 0.3, "broken": 0.34, "flashover": 0.31},
    "fast": {"insulator": 0.3, "broken": 0.28, "flashover": 0.28},
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
add_override_options(parser)
parser.add_argument("--backgrounds", help="a folder of other photos, for the synthetic scenes")
parser.add_argument("--start", help="a checkpoint of insulator_rt_crops; by default one is trained")
parser.add_argument("--first", help="a checkpoint of insulator_rt; by default one is trained, from --start")
parser.add_argument("--examined", help="a checkpoint of insulator_rt_examiner, which is then only exported")
parser.add_argument("--views", type=int, help="compare only so many in the drift check")
parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/ship_weights"))
args = parser.parse_args()


def configured(name, shares, settings):
    of_two = {"data.shares": shares} if len(args.data or ()) == 2 else {}  # IDID, then CPLID
    return load_config(name, {**of_two, **overrides_from(args), **settings})


def trained(name, shares, settings):
    if not (args.work_dir / name / "curves.png").exists():
        train(configured(name, shares, settings), work_dir=args.work_dir / name, resume=True)
    return args.work_dir / name / "last.pth"


pooled, scenes = {"data.train_on_val": True}, {"synthetic.backgrounds": args.backgrounds}
if not (last := args.examined):
    if not (first := args.first):
        start = args.start or trained("insulator_rt_crops", [7, 3], pooled)
        first = trained("insulator_rt", [7, 3], pooled | scenes | {"load_from": start})
    # The examiner leaves out the validation photos, on which its stage is tuned and its export is checked.
    last = trained("insulator_rt_examiner", [3, 1], scenes | {"load_from": first, "val_cfg": None})

config = configured("insulator_rt_examiner", [3, 1], {})
args.work_dir.mkdir(parents=True, exist_ok=True)
checkpoint, path = read_checkpoint(last), args.work_dir / "insulator_rt.pth"
weights, meta = checkpoint["state_dict"], checkpoint["meta"]
halved = {name: weight.half() if weight.ndim > 1 else weight for name, weight in weights.items()}
small = in_bytes({name: each for name, each in weights.items() if name.startswith("examiner.") and each.ndim == 2})
specs = presets_of(config, tuple(meta["classes"]))
meta["presets"] = {name: spec.to_dict() | dict(thresholds=THRESHOLDS[name]) for name, spec in specs.items()}
meta["data"]["root"] = load_config("insulator_rt").data_root  # where `insulator data get` puts them
meta.pop("format_version")
write_checkpoint(path, state_dict=halved | small["state_dict"], meta=meta, scales=small["scales"])
[exported] = export(path, config, precisions=["int8"], formats=["onnx"], views=args.views)
for made in (path, exported, examiner_of(exported)):  # only now, so that a refused export leaves the shipped ones
    shutil.copyfile(made, SHIPPED / made.name)
