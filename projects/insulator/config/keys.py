"""MMEngine's keys and their short names, reduced to one value for each setting."""

from collections.abc import Mapping
from itertools import permutations
from typing import Any

from insulator.config.locate import Lineage
from insulator.core.errors import InsulatorError

Values = dict[str, Any]

ABSENT: Any = object()
# A loaded config holds each of these under its short name, whichever was written.
_SHORT_NAMES = {
    "train_dataloader.batch_size": "batch_size",
    "train_dataloader.dataset.data_root": "data_root",
    "train_dataloader.dataset.pipeline": "train_pipeline",
    "train_cfg.max_epochs": "epochs",
    "train_cfg.max_iters": "schedule.steps",
    "train_cfg.val_interval": "val_interval",
    "randomness.seed": "seed",
    "optim_wrapper.precision": "precision",
    "optim_wrapper.clip_grad.max_norm": "schedule.clip_norm",
    "optim_wrapper.paramwise_cfg.backbone_lr": "schedule.backbone_lr",
}
STANDARD_KEYS = (*_SHORT_NAMES, "optim_wrapper.optimizer")


def value_at(values: Any, key: str, default: Any = None) -> Any:
    for part in key.split("."):
        values = values.get(part, default) if isinstance(values, Mapping) else default
    return values


def take(values: Values, key: str, default: Any = None) -> Any:
    """Remove a dotted key, and each dict that this leaves empty."""
    first, _, rest = key.partition(".")
    if not rest:
        return values.pop(first, default)
    if not (isinstance(values.get(first), dict) and values[first]):
        return default
    found = take(values[first], rest, default)
    if not values[first]:
        del values[first]
    return found


def put(values: Values, key: str, value: Any) -> None:
    first, _, rest = key.partition(".")
    if not rest:
        values[first] = value
    elif isinstance(inner := values.get(first) or {}, dict):  # the check of values reports anything else
        put(inner, rest, value)
        values[first] = inner


def fill(values: Values, defaults: Mapping[str, Any]) -> None:
    for key, value in defaults.items():
        if value_at(values, key, ABSENT) is ABSENT:
            put(values, key, value)


def shorten(values: Values, lineage: Lineage) -> None:
    """Move each standard key that has a short name there."""
    for key in ("train_dataloader", "train_cfg", "optim_wrapper", "optim_wrapper.clip_grad", "val_evaluator"):
        take(values, f"{key}._delete_")  # MMEngine leaves it in a dict that replaces none
    if value_at(values, "optim_wrapper.clip_grad", ABSENT) is None:
        put(values, "optim_wrapper.clip_grad.max_norm", None)
    if value_at(values, "optim_wrapper.type") == "AmpOptimWrapper":  # bf16 needs none of its loss scaling
        take(values, "optim_wrapper.loss_scale")
        del values["optim_wrapper"]["type"]
        if _wins(values, lineage, "optim_wrapper.type", "precision", "bf16"):
            values["precision"] = "bf16"
    if value_at(values, "train_cfg.max_iters") and lineage.rank("train_cfg.max_iters") < lineage.rank("epochs"):
        values["epochs"] = None
        if "val_interval" in values["train_cfg"]:
            raise InsulatorError("with train_cfg.max_iters, set val_interval, in epochs, for train_cfg.val_interval")
    _shorten_optimizer(values, lineage)
    for standard, short in _SHORT_NAMES.items():
        value = take(values, standard, ABSENT)
        if value is not ABSENT and _wins(values, lineage, standard, short, value):
            put(values, short, value)


def _shorten_optimizer(values: Values, lineage: Lineage) -> None:
    standard, short = "optim_wrapper.optimizer", "optimizer"
    parts = {name: value_at(values, name) or {} for name in (standard, short)}
    if not (value_at(values, standard) is not None and all(isinstance(part, dict) for part in parts.values())):
        return
    take(values, standard)
    # Another type of optimiser would refuse the inherited momentum, so it acts as _delete_ does.
    retyped = len({part["type"] for part in parts.values() if "type" in part}) > 1
    for name, other in permutations(parts):
        marks = [key for key in (f"{name}._delete_", f"{name.partition('.')[0]}._delete_") if lineage.states(key)]
        if marks := marks + [f"{name}.type"] * retyped:
            since = min(map(lineage.rank, marks))
            parts[other] = {k: v for k, v in parts[other].items() if k == "lr" or lineage.rank(f"{other}.{k}") <= since}
    values[short] = parts[short]
    for key, value in parts[standard].items():
        if _wins(values, lineage, f"{standard}.{key}", f"{short}.{key}", value):
            values[short][key] = value
    values[short].pop("_delete_", None)


def _wins(values: Values, lineage: Lineage, standard: str, short: str, value: Any) -> bool:
    if value_at(values, short, value) == value:
        return True
    if (rank := lineage.rank(standard)) == lineage.rank(short) < len(lineage.layers):
        raise InsulatorError(
            f"{standard} and {short} are one setting, and differ in {lineage.layers[rank][0]}: keep one"
        )
    return rank <= lineage.rank(short)
