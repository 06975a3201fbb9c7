"""A config as layers: what each file wrote, from the furthest base to the flags. The nearer layer counts."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import permutations
from typing import Any, NamedTuple

from mmengine import Config

from insulator.compat.configs import ConfigFile
from insulator.config.record import is_record, settings_of_record
from insulator.config.settings import SETTINGS
from insulator.config.values import ABSENT, Values, nested, overlay, stripped, value_at, without
from insulator.core.errors import InsulatorError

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
_OPTIMIZER = ("optim_wrapper.optimizer", "optimizer")


class Layer(NamedTuple):
    name: str
    changes: Values


def layers_of(file: ConfigFile) -> tuple[Values, list[Layer]]:
    """What `file` inherits from mmdet:: and mmyolo::, and the layers on top of that."""
    library: Values = {}
    layers, variables = [], set[str]()
    for each, package in _lineage(file):
        if package:
            library |= _values_of(each, package)
        elif is_record(each.values) and not each.bases:
            layers += [Layer(each.path.name, part) for part in settings_of_record(each.values, each.path)]
        else:
            bases = map(_values_of, each.bases, each.libraries, strict=True)
            inherited = {key: value for base in bases for key, value in base.items()}
            layers.append(Layer(each.path.name, _changes(each.values, inherited, each.assigned)))
            variables |= _names_read(each) - SETTINGS.keys()
    return library, [
        Layer(name, {key: value for key, value in changes.items() if key[0] != "_" and key not in variables})
        for name, changes in layers
    ]


def combine(layers: Iterable[Layer]) -> Values:
    """One value for each setting, under its short name."""
    settings: Values = {}
    for name, changes in layers:
        for standard, short, value in _renamed(changes):
            if value_at(changes, short, value) != value:
                raise InsulatorError(f"{standard} and {short} are one setting, and differ in {name}: keep one")
        settings = overlay(without(settings, *_displaced(settings, changes)), changes)
    if value_at(settings, "train_cfg.max_iters") and "val_interval" in settings["train_cfg"]:
        raise InsulatorError("with train_cfg.max_iters, set val_interval, in epochs, for train_cfg.val_interval")
    # A `_delete_` is left where it replaced nothing. The teacher's are meant for the student's model.
    settings = {key: part if key == "distillation" else stripped(part, "_delete_") for key, part in settings.items()}
    renamed = list(_renamed(settings))
    shortened = nested({short: value for _, short, value in renamed})
    return overlay(without(settings, *(standard for standard, _, _ in renamed)), shortened)


def _lineage(file: ConfigFile, package: str | None = None) -> Iterator[tuple[ConfigFile, str | None]]:
    """The furthest first. Of two bases, the one that is listed first is the nearer."""
    for base in reversed([] if package else list(zip(file.bases, file.libraries, strict=True))):
        yield from _lineage(*base)
    yield file, package


def _values_of(file: ConfigFile, package: str | None) -> Values:
    """As its child sees them: MMEngine marks what it takes from a library with a `_scope_`."""
    return stripped(Config._dict_to_config_dict(stripped(file.values), package))


def _changes(values: Values, inherited: Values, assigned: Values) -> Values:
    """What a file assigned, even if that is what it inherits, and what it changed or removed through `_base_`."""
    changes = dict.fromkeys(inherited.keys() - values.keys(), ABSENT)
    for key, value in values.items():
        old, own = inherited.get(key, ABSENT), assigned.get(key)
        if type(own) is dict and own.get("_delete_"):
            changes[key] = value | {"_delete_": True}
        elif isinstance(value, dict) and isinstance(old, dict):
            if (inner := _changes(value, old, own if type(own) is dict else {})) or type(own) is dict:
                changes[key] = inner
        elif key in assigned or [value] != [old]:  # in a list, an array is equal to itself
            changes[key] = value
    return changes


def _names_read(file: ConfigFile) -> set[str]:
    """A config's own variables. One that nothing reads is taken for a misspelt setting."""
    text = file.path.read_text("utf-8-sig") if file.path.suffix == ".py" else ""
    nodes = ast.walk(ast.parse(re.sub(r"\{\{\s*\$.*?\}\}", "None", text)))  # {{$NAME:default}} is no Python
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}


def _renamed(values: Values) -> Iterator[tuple[str, str, Any]]:
    """Each standard key in `values` that has a short name: the key, that name, and the value for it."""
    if value_at(values, "optim_wrapper.type") == "AmpOptimWrapper":  # bf16 needs none of its loss scaling
        yield from ((f"optim_wrapper.{key}", "precision", "bf16") for key in ("type", "loss_scale"))
    if value_at(values, "optim_wrapper.clip_grad", ABSENT) is None:
        yield "optim_wrapper.clip_grad", "schedule.clip_norm", None
    if value_at(values, "train_cfg.max_iters") not in (None, ABSENT):
        yield "train_cfg.max_iters", "epochs", None
    optimizer = value_at(values, _OPTIMIZER[0])
    keys = without(optimizer, "_delete_") if isinstance(optimizer, dict) else ()
    for standard, short in (_SHORT_NAMES | {f"{_OPTIMIZER[0]}.{key}": f"optimizer.{key}" for key in keys}).items():
        if (value := value_at(values, standard, ABSENT)) is not ABSENT:
            yield standard, short, value


def _displaced(settings: Values, changes: Values) -> Iterator[str]:
    """The inherited keys that `changes` overrules under another name, or that were meant for what it replaces."""
    yield from (standard for standard, short, value in _renamed(settings) if value_at(changes, short, value) != value)
    for name, other in permutations(_OPTIMIZER):
        new, old = value_at(changes, name), value_at(settings, other)
        if isinstance(new, dict) and isinstance(old, dict):
            retyped = len({part["type"] for part in (new, old) if "type" in part}) > 1  # it would refuse a momentum
            if retyped or new.get("_delete_") or changes[name.partition(".")[0]].get("_delete_"):
                yield from (f"{other}.{key}" for key in old if key != "lr")
    if "data_root" in changes:
        files = value_at(settings, "train_dataloader.dataset") or ()
        yield from (f"train_dataloader.dataset.{key}" for key in files if key not in ("pipeline", "times"))
        yield from ("val_dataloader.dataset", "test_dataloader.dataset")
        yield from ["data.shares"] * isinstance(changes["data_root"], list | tuple)
