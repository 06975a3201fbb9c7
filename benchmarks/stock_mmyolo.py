"""Stock mmyolo's YOLOv5s on a dataset, for `training_speed.py`. Prints its images/s as JSON."""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import insulator.compat.libraries  # noqa: F401

# isort: split
import mmyolo
import torch
from mmengine import Config
from mmengine.hooks import Hook
from mmengine.runner import Runner

from insulator.core.labels import coco_document
from insulator.datasets.load import load_dataset


class Clock(Hook):
    def __init__(self):
        self.seconds = []

    def before_train_epoch(self, runner):
        self.start = time.perf_counter()

    def after_train_epoch(self, runner):
        self.seconds.append(time.perf_counter() - self.start)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data")
parser.add_argument("--epochs", type=int, default=8)
args = parser.parse_args()
dataset, clock = load_dataset(args.data), Clock()
config = Config.fromfile(
    Path(mmyolo.__file__).parent / ".mim/configs/yolov5/yolov5_s-v61_syncbn_fast_8xb16-300e_coco.py"
)
with tempfile.TemporaryDirectory() as folder:
    labels = Path(folder, "train.json")
    labels.write_text(json.dumps(coco_document({str(r.path): r for r in dataset.splits["train"]}, dataset.classes)))
    loader = config.train_dataloader.dataset
    loader.update(data_root="", ann_file=str(labels), data_prefix=dict(img=""), metainfo=dict(classes=dataset.classes))
    loader.pipeline = [step for step in loader.pipeline if "Albu" not in step.type]  # needs albumentations
    config.model.bbox_head.head_module.num_classes = len(dataset.classes)
    if torch.cuda.is_available():
        config.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
    config.update({f"{split}_{part}": None for split in ("val", "test") for part in ("cfg", "dataloader", "evaluator")})
    config.update(work_dir=folder, log_level="ERROR")
    config.train_cfg.max_epochs, config.default_hooks.checkpoint = args.epochs, None
    runner = Runner.from_cfg(config)
    runner.register_hook(clock)
    runner.train()
print(json.dumps({"images/s": round(len(dataset.splits["train"]) / statistics.median(clock.seconds), 1)}))
