"""Whole configs that were not written in our settings: those of mmdet:: and mmyolo::, and a run's own config.py."""

from collections.abc import Callable
from typing import Any

from mmengine import Config

from insulator.config.data import settings_from
from insulator.config.keys import ABSENT, Values, fill, put, take, value_at
from insulator.config.locate import Lineage, listed

# Of a library's config, these stay. Its other keys concern COCO or its own loops, and stay only where changed.
_KEPT = (
    "model",
    "optim_wrapper",
    "param_scheduler",
    "custom_hooks",
    "custom_imports",
    "load_from",
    "default_scope",
    "auto_scale_lr",
)
# Our data path and weight average do the work of these.
_REPLACED_HOOKS = ("EMAHook", "PipelineSwitchHook", "YOLOXModeSwitchHook", "SyncNormHook", "NumClassCheckHook")
_SCHEDULE = {"curve": "cosine", "final": 0.05, "warmup": 0.03}


def adopt_library(values: Values, lineage: Lineage) -> Values:
    """Keep a library's model, optimiser and schedule in `values`. Returns defaults for what the user leaves open."""
    library = _unscoped(lineage.library)
    size = max(listed(library.get("img_scale")) or [640])
    defaults = {
        "data_root": library.get("data_root"),
        "batch_size": value_at(library, "train_dataloader.batch_size"),
        "schedule.steps": value_at(library, "train_cfg.max_iters"),
        "image_size": size // 32 * 32 if "train_dataloader" in library else None,
    }
    if (stride := max(value_at(library, "model.bbox_head.head_module.featmap_strides") or [0])) > 32:
        defaults["inference.stride"] = stride
    defaults = {key: value for key, value in defaults.items() if value is not None}
    if library.get("train_cfg"):
        defaults["epochs"] = library["train_cfg"].get("max_epochs")
        defaults |= _schedule(values, library)
    for key in library.keys() & values.keys() - set(_KEPT):
        if (own := _own(values[key], library[key], key, lineage)) is ABSENT:
            del values[key]
        else:
            values[key] = own
    if isinstance(values.get("model"), dict) and "model" in library:
        _adopt_model(values["model"], library["model"], "model", lineage, size)
    if "custom_hooks" in library and not lineage.states("custom_hooks"):
        hooks = listed(values["custom_hooks"])
        values["custom_hooks"] = [hook for hook in hooks if not hook["type"].endswith(_REPLACED_HOOKS)]
    for key in ("_scope_", "type", "loss_scale"):
        if not lineage.states(f"optim_wrapper.{key}"):
            take(values, f"optim_wrapper.{key}")
    return defaults


def _schedule(values: Values, library: Values) -> Values:
    """The library's curve over the run's own length, unless the user has written another."""
    hook = value_at(library, "default_hooks.param_scheduler") or {}
    own_hook = value_at(values, "default_hooks.param_scheduler") or {}
    if _unscoped(values.get("param_scheduler")) != library.get("param_scheduler"):
        return {}
    if hook.get("type", "ParamSchedulerHook") != "ParamSchedulerHook":  # YOLOv5 and its kin set the rate in a hook
        values.pop("param_scheduler", None)
        if _unscoped(own_hook) != hook:
            hook.clear()  # so that all of it counts as the user's
            return {"param_scheduler": []}
        curve = {"curve": hook.get("scheduler_type", "cosine"), "final": hook.get("lr_factor", 0.01)}
        return {f"schedule.{key}": value for key, value in (_SCHEDULE | curve).items()}
    if _SCHEDULE.keys() & (values.get("schedule") or {}).keys() or not values.get("param_scheduler"):
        values.pop("param_scheduler", None)
        return {f"schedule.{key}": value for key, value in _SCHEDULE.items()}
    return {"schedule.written_for": value_at(library, "train_cfg.max_epochs") or 1}


def _unscoped(value: Any) -> Any:
    """MMEngine marks what it takes from a library."""
    if isinstance(value, dict):
        return {key: _unscoped(item) for key, item in value.items() if key != "_scope_"}
    return type(value)(map(_unscoped, value)) if isinstance(value, list | tuple) else value


def _own(value: Any, inherited: Any, key: str, lineage: Lineage) -> Any:
    """The part of `value` that the user wrote."""
    if not (isinstance(value, dict) and isinstance(inherited, dict)):
        return value if lineage.states(key) or _unscoped(value) != inherited else ABSENT
    parts = {name: _own(item, inherited.get(name, ABSENT), f"{key}.{name}", lineage) for name, item in value.items()}
    return {name: item for name, item in parts.items() if item is not ABSENT and name != "_scope_"} or ABSENT


def _adopt_model(part: Any, inherited: Any, key: str, lineage: Lineage, size: int) -> None:
    """Clear what holds only for COCO, for several GPUs or for compiled mmcv."""
    if isinstance(part, list) and isinstance(inherited, list):
        for index, pair in enumerate(zip(part, inherited, strict=False)):
            _adopt_model(*pair, f"{key}.{index}", lineage, size)
    if not (isinstance(part, dict) and isinstance(inherited, dict)):
        return

    def change(name: str, new: Callable[[Any], Any]) -> None:
        old = value_at(inherited, name, ABSENT)
        if old is not ABSENT and value_at(part, name) == old and not lineage.states(f"{key}.{name}"):
            put(part, name, new(old))

    change("num_classes", lambda _: None)
    change("score_thr", lambda _: 0.001)  # AP needs the weak detections too
    change("type", lambda name: "BN" if name in ("SyncBN", "MMSyncBN") else name)
    change("batch_augments", lambda _: None)
    if part.get("type") == "RoIAlign":
        part.setdefault("use_torchvision", True)
    if part.get("type") in ("YOLOv5Head", "YOLOv7Head"):  # their weights follow the class count and the size
        levels = len(inherited["head_module"]["featmap_strides"])
        for name, scale in (("loss_cls", 3 / levels), ("loss_obj", 3 / levels * (size / 640) ** 2)):
            change(f"{name}.loss_weight", lambda _: None)
            if (weight := value_at(inherited, f"{name}.loss_weight")) and part[name].get("loss_weight") is None:
                part[name].setdefault("gain", weight / scale)
    for name, item in part.items():
        _adopt_model(item, inherited.get(name), f"{key}.{name}", lineage, size)


def is_record(values: Values) -> bool:
    return value_at(values, "default_hooks.checkpoint.type") == "RunCheckpointHook"


def adopt_record(values: Values) -> Values:
    """A run's config.py in our settings. What a file that inherits from it has written stays on top."""
    saving, dataset = values["default_hooks"]["checkpoint"], values["train_dataloader"]["dataset"]
    spec = saving.pop("spec")
    settings = settings_from({"default": spec, **saving.pop("presets", {})}, dataset.pop("source"))
    settings["inference"]["thresholds"] = spec["thresholds"]
    settings["synthetic"] = dataset.pop("synthetic", None)
    settings["load_from"] = saving.pop("load_from", None)
    settings["ema_window"] = None
    fill(settings, {"schedule.written_for": values["train_cfg"]["max_epochs"]})
    moved = {
        "train_dataloader.dataset.cache_gb": "cache_gb",
        "train_dataloader.collate_fn.augment": "augment",
        "train_cfg.compile": "compile",
    }
    for standard, short in moved.items():
        if (value := take(values, standard)) is not None:
            settings[short] = value
    hooks = {hook["type"]: hook for hook in values["custom_hooks"]}
    if "WeightAverageHook" in hooks:
        settings["ema_window"] = hooks["WeightAverageHook"]["window"]
    ours = ("ProgressHook", "SharedBuffersHook", "WeightAverageHook")
    values["custom_hooks"] = [hook for hook in values["custom_hooks"] if hook["type"] not in ours]
    derived = {
        "default_hooks.checkpoint": "type resume size_from_flag",
        "train_dataloader.dataset": "type spec cache_dir threads",
        "train_dataloader": "sampler collate_fn",
        "train_cfg": "type graph",
        "model.data_preprocessor": "type size padded_targets",
        "optim_wrapper": "type",
        "val_dataloader": "dataset",
        "test_dataloader": "dataset",
    }
    for section, keys in derived.items():
        for key in keys.split():
            take(values, f"{section}.{key}")
    for key in ("val_cfg", "test_cfg", "launcher", "model_wrapper_cfg", "experiment_name", "resume", "default_scope"):
        values.pop(key, None)
    for key in ("val_evaluator", "test_evaluator"):
        values[key] = [metric for metric in listed(values.get(key)) if metric.get("type") != "DetectionMetric"]
    return Config._merge_a_into_b(values, settings)
