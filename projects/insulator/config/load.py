"""Loading a user's config. It states each fact once; `resolve` derives the rest."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.config.data import settings_from
from insulator.config.files import CONFIGS, find_config, read_config, stated_keys
from insulator.config.settings import check_effect, check_settings, check_values
from insulator.core.errors import InsulatorError

__all__ = ["CONFIGS", "flags_of", "load_config", "stored_config", "teacher_config", "without_pretraining"]

_FOR_RUNNING = ("data_root", "data", "image_size", "inference", "presets")


def load_config(config: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """`config` is a file or a packaged config's name, and `overrides` has dotted keys. Reads no data."""
    path = find_config(config)
    overrides = dict(overrides or {})
    loaded, defaults = read_config(path), read_config(CONFIGS / "_base_" / "runtime.py")
    if "train_dataloader" in loaded and "data_root" not in loaded:
        raise InsulatorError(f"{path} is a run's record, for MMEngine's Runner: give the config that you trained")
    for key in [key for key in loaded if key.startswith("_")]:  # a config's own variables
        loaded.pop(key)
    for key, value in defaults.items():
        loaded.setdefault(key, value)
    as_written = deepcopy(loaded.to_dict())
    _apply(loaded, overrides, path.name)
    check_settings(loaded.to_dict(), path, defaults)
    check_effect(as_written, stated_keys(path))
    check_effect(loaded.to_dict(), overrides)
    object.__setattr__(loaded, "flags", overrides)
    return loaded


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
