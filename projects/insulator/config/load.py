"""A config file and its flags, read and checked without torch. It states each fact once; `expand` derives the rest."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.config.checks import check_effect, check_settings, check_values
from insulator.config.data import settings_from
from insulator.config.inherited import adopt_library, adopt_record, is_record
from insulator.config.keys import Values, fill, shorten, take
from insulator.config.locate import CONFIGS, Lineage, find_config, import_modules, read_config
from insulator.config.settings import SETTINGS
from insulator.core.errors import InsulatorError

__all__ = ["CONFIGS", "flags_of", "load_config", "stored_config", "teacher_config", "without_pretraining"]

_FOR_RUNNING = ("data_root", "data", "image_size", "inference", "presets")


def load_config(config: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """`config` is a file or a packaged config's name, and `overrides` has dotted keys. Reads no data."""
    path, overrides = find_config(config), dict(overrides or {})
    written, lineage = read_config(path).to_dict(), Lineage.of(path)
    stated = set() if is_record(written) else lineage.layers[0][1]
    written = adopt_record(written) if is_record(written) else written
    for key in [key for key in written if key.startswith("_") or key in lineage.variables - SETTINGS.keys()]:
        del written[key]  # a config's own variables
    flagged = Config(deepcopy(written))
    _apply(flagged, overrides, path.name)
    values = _settled(flagged.to_dict(), lineage.with_flags(overrides))
    check_settings(values, path)
    check_effect(_settled(written, lineage), stated)
    check_effect(values, overrides)
    loaded = Config(values, cfg_text="\n", filename=path)
    object.__setattr__(loaded, "flags", overrides)
    import_modules(loaded)
    return loaded


def _settled(values: Values, lineage: Lineage) -> Values:
    inherited = adopt_library(values, lineage) if lineage.library else {}
    shorten(values, lineage)
    fill(values, inherited)
    fill(values, {**read_config(CONFIGS / "_base_" / "runtime.py"), "schedule": {}})
    roots = values.get("data_root")
    if isinstance(roots, list | tuple) and lineage.rank("data_root") < lineage.rank("data.shares"):
        take(values, "data.shares")  # they were meant for other datasets
    for loader in ("train_dataloader", "val_dataloader", "test_dataloader"):
        if lineage.rank("data_root") < lineage.rank(f"{loader}.dataset"):
            take(values, f"{loader}.dataset")  # and so were these files
    return values


def flags_of(config: Config) -> Mapping[str, Any]:
    """The overrides with which it was loaded."""
    return vars(config).get("flags", {})


def stored_config(meta: Mapping[str, Any], overrides: Mapping[str, Any]) -> Config:
    """The settings for running and testing a model that describes itself. They do not suffice to train it."""
    if other := [key for key in overrides if key.partition(".")[0] not in _FOR_RUNNING]:
        raise InsulatorError(f"{other[0]} needs a config: a model alone takes only {', '.join(_FOR_RUNNING)}")
    source = meta["data"]
    if "data_root" in overrides:  # how the run divided its own photos says nothing about others
        source = dict(root=[], rename=source["rename"])
    config = Config(settings_from(meta["presets"], source) | dict(model=deepcopy(meta["model"])))
    _apply(config, overrides, "the model")
    check_values({key: value for key, value in config.to_dict().items() if key != "data_root" or value})
    if not config.data_root:
        raise InsulatorError("an export does not say where its photos are: give --data")
    return config


def without_pretraining(part: Any) -> Any:
    """A model's config without the weights that it would fetch, for when a checkpoint will replace them."""
    if not isinstance(part, dict):
        return part
    return {
        key: without_pretraining(value)
        for key, value in part.items()
        if key != "pretrained" and not (isinstance(value, dict) and value.get("type") == "Pretrained")
    }


def _apply(config: Config, overrides: Mapping[str, Any], name: str) -> None:
    try:
        config.merge_from_dict({key: _text(value) for key, value in overrides.items()})
    except (KeyError, TypeError, AssertionError) as error:
        raise InsulatorError(f"cannot apply {', '.join(overrides)} to {name}: {error}") from error


def _text(value: Any) -> Any:
    if isinstance(value, list):
        return [_text(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def teacher_config(config: Config) -> Config:
    """The student's config with the teacher's changes to the model, and no distillation."""
    teacher = deepcopy(config)
    teacher.merge_from_dict({"model": config.to_dict()["distillation"].get("teacher") or {}})
    teacher.distillation = teacher.load_from = None
    return teacher
