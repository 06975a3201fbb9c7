"""Loading a user's config. It states each fact once; `resolve` derives the rest."""

from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.config.files import CONFIGS, find_config, read_config, stated_keys
from insulator.config.settings import check_effect, check_settings
from insulator.core.errors import InsulatorError

__all__ = ["CONFIGS", "load_config", "teacher_config"]


def load_config(config: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """`config` is a file or a packaged config's name, and `overrides` has dotted keys. Reads no data."""
    path = find_config(config)
    overrides = {key: str(value) if isinstance(value, Path) else value for key, value in (overrides or {}).items()}
    loaded, defaults = read_config(path), read_config(CONFIGS / "_base_" / "runtime.py")
    if "train_dataloader" in loaded and "data_root" not in loaded:
        raise InsulatorError(f"{path} is a run's record, for MMEngine's Runner: give the config that you trained")
    for key in [key for key in loaded if key.startswith("_")]:  # a config's own variables
        loaded.pop(key)
    for key, value in defaults.items():
        loaded.setdefault(key, value)
    as_written = deepcopy(loaded.to_dict())
    try:
        loaded.merge_from_dict(overrides)
    except (KeyError, TypeError, AssertionError) as error:
        raise InsulatorError(f"cannot apply {', '.join(overrides)} to {path.name}: {error}") from error
    check_settings(loaded.to_dict(), path, defaults)
    check_effect(as_written, stated_keys(path))
    check_effect(loaded.to_dict(), overrides)
    # A flag is gone by the time of the test, so the checkpoint remembers this one.
    object.__setattr__(loaded, "size_from_flag", "image_size" in overrides)
    return loaded


def teacher_config(config: Config) -> Config:
    """The student's config with the teacher's changes to the model, and no distillation."""
    teacher = deepcopy(config)
    teacher.merge_from_dict({"model": config.to_dict()["distillation"].get("teacher") or {}})
    teacher.distillation = teacher.load_from = None
    return teacher
