"""Refusing a config with a wrong or missing setting, or with one that would do nothing."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from insulator.config.inference import check_inference, check_inference_effect
from insulator.config.keys import value_at
from insulator.config.locate import guess, listed
from insulator.config.rules import (
    POSITIVE,
    _check_section,
)
from insulator.config.settings import SAVING, SETTINGS
from insulator.core.errors import InsulatorError

_REQUIRED = ("data_root", "image_size", "batch_size", "model", "optimizer.lr", "schedule")
_SCHEDULE = ("schedule.curve", "schedule.final", "schedule.warmup")
# Each setting on the left does nothing while the one on the right is set.
_REPLACED = {
    "augment": "train_pipeline",
    "synthetic": "train_pipeline",
    "cache_gb": "train_pipeline",
    "compile": "train_pipeline",
    "schedule.steps": "epochs",
    "tensorboard": "visualizer",
    **dict.fromkeys(_SCHEDULE, "param_scheduler"),
}


def check_values(config: dict[str, Any]) -> None:
    _check_section(config, SETTINGS, "")
    check_inference(config)


def check_settings(config: dict[str, Any], path: Path) -> None:
    check_values(config)
    needed = [*_REQUIRED, *(() if config.get("param_scheduler") is not None else _SCHEDULE)]
    if missing := [key for key in needed if value_at(config, key) is None]:
        raise InsulatorError(f"{path} does not set {', '.join(missing)}: inherit from a whole config")
    _check_section({"lr": config["optimizer"]["lr"]}, {"lr": POSITIVE}, "optimizer.")
    if "epochs" not in config or not (config["epochs"] or config["schedule"].get("steps")):
        raise InsulatorError("set epochs, or epochs=None and schedule.steps")
    if config.get("distillation") and not {"teacher", "checkpoint"} & set(config["distillation"]):
        raise InsulatorError(
            "distillation has no teacher: set distillation.teacher, the changes to `model` that make it"
        )
    if (saving := value_at(config, "default_hooks.checkpoint", {})) is None:
        raise InsulatorError("default_hooks.checkpoint cannot be None: it writes best.pth and last.pth")
    _check_section(saving, SAVING, "default_hooks.checkpoint.")
    for name, hook in (config.get("default_hooks") or {}).items():
        if hook and "type" not in hook and name not in ("logger", "checkpoint"):
            raise InsulatorError(f"default_hooks.{name} needs a type{guess(name, ['logger', 'checkpoint'])}")
    if value_at(config, "auto_scale_lr.enable") and not value_at(config, "auto_scale_lr.base_batch_size"):
        raise InsulatorError("auto_scale_lr needs base_batch_size, the total batch size that the rate was chosen for")
    for hook in (str(hook["type"]) for hook in config.get("custom_hooks") or ()):
        if hook.endswith("YOLOXModeSwitchHook") or (
            hook.endswith("PipelineSwitchHook") and not config.get("train_pipeline")
        ):
            raise InsulatorError(f"custom_hooks: {hook} has no pipeline to switch; augment.plain_end ends the mosaics")
    if not config.get("val_evaluator"):
        watched = [
            hook.get("monitor") for hook in config.get("custom_hooks") or () if hook["type"] == "EarlyStoppingHook"
        ]
        for name in [*watched, *listed(saving.get("save_best"))]:
            if not re.fullmatch(r"auto|mAP50(-95)?|AP50(-95)? .+", str(name)):
                raise InsulatorError(f"validation gives no {name}, but mAP50 and mAP50-95; val_evaluator adds others")


def check_effect(config: dict[str, Any], stated: Iterable[str]) -> None:
    """Refuse those of the `stated` keys that `config` would not read. Inherited ones may lie idle."""
    keys = {".".join(key.split(".")[:depth]) for key in stated for depth in (1, 2)}
    active = {key for key in keys if value_at(config, key) not in (None, False)}
    for key in sorted(active & set(_REPLACED)):
        if config.get(_REPLACED[key]):
            raise InsulatorError(f"{key} would do nothing while {_REPLACED[key]} is set")
    if "compile" in active and not config["cuda_graph"]:
        raise InsulatorError("compile would do nothing while cuda_graph is off")
    check_inference_effect(config, active)
    if "data.shares" in active and isinstance(config.get("data_root"), str):
        raise InsulatorError("data.shares would do nothing with one dataset")
