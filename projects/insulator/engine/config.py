"""Loading a user's config. It states each fact once; `resolve` derives the rest."""

import difflib
from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import fields
from pathlib import Path
from typing import Any

from mmengine import Config

import insulator.compat  # noqa: F401
from insulator.core.enhance import Enhancement
from insulator.core.errors import InsulatorError
from insulator.core.spec import ModelSpec, SecondPass
from insulator.datasets.batches.augment import Augment
from insulator.datasets.source import Source

_PACKAGE = Path(__file__).resolve().parents[1]
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parents[1] / "configs"

_REQUIRED = ("data_root", "image_size", "epochs", "batch_size", "model", "optimizer", "schedule")
_OPTIONAL = ("data", "augment", "inference", "presets", "distillation", "train_pipeline", "custom_imports", "work_dir")
PASSED_ON = ("custom_hooks", "default_hooks", "env_cfg", "log_level", "log_processor", "param_scheduler", "visualizer")


def _names(kind: type, *but: str) -> set[str]:
    return {field.name for field in fields(kind)} - set(but)


_INFERENCE = _names(ModelSpec, "classes", "size")
_KEYS = {
    "data": _names(Source, "root"),
    "augment": _names(Augment),
    "inference": _INFERENCE,
    "inference.enhancement": _names(Enhancement),
    "inference.second_pass": _names(SecondPass),
    "schedule": {"curve", "final", "warmup", "clip_norm", "steps", "backbone_lr"},
    "distillation": {"teacher", "checkpoint", "weight", "temperature", "fm_nms"},
}


def load_config(config: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """`config` is a file or a packaged config's name, and `overrides` has dotted keys. Reads no data."""
    path = _find(config)
    loaded, defaults = _read(path), _read(CONFIGS / "_base_" / "runtime.py")
    # A config's own variables, and a key that mmdet's SSD carries but that MMEngine reads only inside `env_cfg`.
    for key in [key for key in loaded if key.startswith("_") or key == "cudnn_benchmark"]:
        del loaded[key]
    for key, value in defaults.items():
        loaded.setdefault(key, value)
    try:
        loaded.merge_from_dict(dict(overrides or {}))
    except (KeyError, TypeError, AssertionError) as error:
        raise InsulatorError(f"cannot apply {', '.join(overrides or ())} to {path.name}: {error}") from error
    _check(loaded, {*_REQUIRED, *_OPTIONAL, *PASSED_ON, *defaults}, list(overrides or ()))
    # A flag is gone by the time of the test, so the checkpoint remembers this one.
    object.__setattr__(loaded, "size_from_flag", "image_size" in (overrides or ()))
    return loaded


def teacher_config(config: Config) -> Config:
    """The student's config with the teacher's changes to the model, and no distillation."""
    teacher = deepcopy(config)
    teacher.merge_from_dict({"model": config.to_dict()["distillation"].get("teacher", {})})
    teacher.distillation = teacher.load_from = None
    return teacher


def _find(config: str | Path) -> Path:
    packaged = {path.stem: path for path in CONFIGS.rglob("*.py") if not {"_base_", "tables"} & set(path.parts)}
    for path in (Path(config), (CONFIGS / config).with_suffix(".py"), packaged.get(str(config))):
        if path and path.is_file():
            return path
    raise InsulatorError(f"{config}: no such config{_guess(Path(config).stem, packaged)}")


def _read(path: Path) -> Config:
    try:
        return Config.fromfile(path, lazy_import=False)
    except Exception as error:  # a config is a program, and can fail like one
        raise InsulatorError(f"{path}: {type(error).__name__}: {' '.join(str(error).split())}") from error


def _guess(name: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {match}?" for match in difflib.get_close_matches(name, list(known), n=1))


def _check(config: Config, top_level: set[str], overridden: list[str]) -> None:
    presets = {f"presets.{name}": _INFERENCE | {"size"} for name in config.get("presets") or ()}
    for section, known in {"": top_level, **_KEYS, **presets}.items():
        values: Any = config
        for part in filter(None, section.split(".")):
            values = (values or {}).get(part)
            if not isinstance(values, dict | None):
                raise InsulatorError(f"{section} must be a dict, not {values!r}")
        for key in sorted(set(values or ()) - known):
            name = f"{section}.{key}".lstrip(".")
            hint = _guess(key, known) or ("" if section else "; start a variable of your own with _")
            raise InsulatorError(f"{name} is not a setting, so it would do nothing{hint}")
    if missing := [key for key in _REQUIRED if key not in config]:
        raise InsulatorError(f"{config.filename} does not set {', '.join(missing)}: inherit from a whole config")

    for key in ("image_size", "batch_size", *(key for key in ("epochs", "val_interval") if config[key] is not None)):
        if not isinstance(config[key], int) or config[key] < 1:
            raise InsulatorError(f"{key} must be a positive whole number, not {config[key]!r}")
    if config.image_size % 32:
        raise InsulatorError(f"image_size must be a multiple of 32, not {config.image_size}")
    if config.epochs is None and not config.schedule.get("steps"):
        raise InsulatorError("set epochs, or schedule.steps")
    for key, choices in (("precision", ("auto", "bf16", "fp32")), ("schedule.curve", ("linear", "cosine"))):
        if (value := config.schedule.curve if "." in key else config[key]) not in choices:
            raise InsulatorError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
    # A setting that another one takes the place of.
    for key, winner in (("augment", "train_pipeline"), ("schedule.steps", "epochs")):
        if config.get(winner) and any(name.startswith(key) for name in overridden):
            raise InsulatorError(f"{key} would do nothing while {winner} is set")
