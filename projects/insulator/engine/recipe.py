"""What must not change within a run. Paths, hardware, precision and the rate of validation may."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from mmengine.runner import Runner

from insulator.config.load import without_pretraining
from insulator.datasets.record import Record


def recipe_of(runner: Runner) -> dict[str, str]:
    """Each key completes "was trained with another ..."."""
    loader, config = runner.train_dataloader, runner.cfg.to_dict()
    data, wrapper = config["train_dataloader"]["dataset"], config["optim_wrapper"]
    hooks = {hook["type"]: hook for hook in config["custom_hooks"]}
    names = "\n".join(record.path.name for record in loader.dataset.records)
    spec: dict[str, Any] = data.get("spec", {})
    parts = {
        "dataset": [loader.dataset.metainfo["classes"], len(loader.dataset)],
        "choice of photos": [hashlib.sha256(names.encode(errors="replace")).hexdigest(), data["source"].get("shares")],
        "set of labels": hashlib.sha256(b"".join(map(_labels, loader.dataset.records))).hexdigest(),
        "kind of synthetic scene": {**(data.get("synthetic") or {}), "backgrounds": None},
        "model": without_pretraining(config["model"]),
        "number of epochs": runner.max_epochs,
        "batch size": loader.batch_size * runner.world_size,
        "image size or augmentation": config["train_dataloader"].get("collate_fn"),
        "input pipeline": [spec.get("size"), spec.get("enhancement"), data.get("pipeline")],
        "optimiser": wrapper["optimizer"],
        "schedule": [config["param_scheduler"], wrapper.get("clip_grad"), wrapper.get("paramwise_cfg")],
        "ema_window": hooks.get("WeightAverageHook"),
        "distillation": without_pretraining({**hooks.get("DistillationHook", {}), "checkpoint": None}),
        "seed": runner.seed,
        "accumulation or scaling of the rate": [wrapper.get("accumulative_counts", 1), config.get("auto_scale_lr")],
        "hook for the rate": config["default_hooks"].get("param_scheduler"),
    }
    return {name: json.dumps(value, sort_keys=True, default=str) for name, value in parts.items()}


def changes(stored: Mapping[str, str], recipe: Mapping[str, str]) -> list[str]:
    """An earlier release stored fewer parts, and did not always name a model's scope."""

    def read(text: str) -> Any:
        return json.loads(text, object_hook=lambda part: {key: part[key] for key in part if key != "_scope_"})

    return [name for name in recipe if name in stored and read(stored[name]) != read(recipe[name])]


def _labels(record: Record) -> bytes:
    return json.dumps([record.boxes.round(2).tolist(), record.labels.tolist()]).encode()
