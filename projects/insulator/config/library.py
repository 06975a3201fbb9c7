"""What a config keeps of a whole one from mmdet:: or mmyolo::.

`library` holds that config's values, and `own` all that the user's files and flags wrote on top.
"""

from itertools import chain, repeat
from typing import Any

from insulator.compat.configs import listed
from insulator.config.values import ABSENT, Values, nested, overlay, stripped, value_at, without

# The other keys concern COCO or the library's own loops.
_KEPT = (
    *("model", "optim_wrapper", "param_scheduler", "auto_scale_lr", "custom_hooks"),
    *("custom_imports", "default_scope", "data_root", "load_from"),
)
# Our data path and weight average do the work of these.
_REPLACED_HOOKS = ("EMAHook", "PipelineSwitchHook", "YOLOXModeSwitchHook", "SyncNormHook", "NumClassCheckHook")
_SCHEDULE = {"curve": "cosine", "final": 0.05, "warmup": 0.03}


def inherited_settings(library: Values, own: Values) -> Values:
    """The library's model, optimiser and schedule, and defaults for what the user leaves open."""
    kept = {key: library[key] for key in _KEPT if key in library}
    stride = max(value_at(library, "model.bbox_head.head_module.featmap_strides") or [0])
    found = {
        "batch_size": value_at(library, "train_dataloader.batch_size"),
        "schedule.steps": value_at(library, "train_cfg.max_iters"),
        "image_size": _size(library) // 32 * 32 if "train_dataloader" in library else None,
        "inference.stride": stride if stride > 32 else None,
    }
    defaults = nested({key: value for key, value in found.items() if value is not None})
    if library.get("train_cfg"):
        defaults = overlay(defaults, _schedule(library, own) | {"epochs": library["train_cfg"].get("max_epochs")})
    dropped = [f"optim_wrapper.{key}" for key in ("_scope_", "type", "loss_scale")]
    return without(kept, *dropped, *["param_scheduler"] * bool(value_at(defaults, "schedule.curve"))) | defaults


def adapted(settings: Values, library: Values, own: Values) -> Values:
    """`settings` without what the library wrote only for COCO, for several GPUs or for compiled mmcv."""
    replaced = {hook["type"] for hook in listed(library.get("custom_hooks")) if hook["type"].endswith(_REPLACED_HOOKS)}
    changes = {}
    if replaced and isinstance(hooks := settings.get("custom_hooks"), list):
        changes["custom_hooks"] = [
            hook for hook in hooks if not (value_at(hook, "_scope_") and value_at(hook, "type") in replaced)
        ]
    if "model" in settings:
        changes["model"] = _adapted_model(settings["model"], library.get("model"), own.get("model"), _size(library))
    return settings | changes


def _size(library: Values) -> int:
    return max(listed(library.get("img_scale")) or [640])


def _schedule(library: Values, own: Values) -> Values:
    """The library's curve over the run's own length, unless the user has written another."""
    theirs = library.get("param_scheduler")
    hook = stripped(value_at(library, "default_hooks.param_scheduler") or {}, "_scope_")
    if own.get("param_scheduler", theirs) != theirs:
        return {}
    if hook.get("type", "ParamSchedulerHook") != "ParamSchedulerHook":  # YOLOv5 and its kin set the rate in a hook
        if value_at(own, "default_hooks.param_scheduler", ABSENT) is not ABSENT:
            return dict(param_scheduler=[], default_hooks=dict(param_scheduler=hook))
        curve = dict(curve=hook.get("scheduler_type", "cosine"), final=hook.get("lr_factor", 0.01))
        return dict(schedule=_SCHEDULE | curve)
    if not theirs or any(value_at(own, f"schedule.{key}") is not None for key in _SCHEDULE):
        return dict(schedule=_SCHEDULE)
    return dict(schedule=dict(written_for=library["train_cfg"].get("max_epochs") or 1))


def _adapted_model(part: Any, theirs: Any, own: Any, size: int) -> Any:
    if isinstance(part, list) and isinstance(theirs, list):
        return [_adapted_model(*pair, None, size) for pair in zip(part, chain(theirs, repeat(None)), strict=False)]
    if not (isinstance(part, dict) and isinstance(theirs, dict)):
        return part

    def is_theirs(key: str) -> bool:
        old = value_at(theirs, key, ABSENT)
        return old is not ABSENT and value_at(part, key) == old and value_at(own, key, ABSENT) is ABSENT

    ours: Values = dict(num_classes=None, batch_augments=None, score_thr=0.001)  # AP needs the weak detections too
    if part.get("type") in ("SyncBN", "MMSyncBN"):
        ours["type"] = "BN"
    changes = {key: value for key, value in ours.items() if is_theirs(key)}
    if part.get("type") == "RoIAlign":
        changes["use_torchvision"] = part.get("use_torchvision", True)
    if part.get("type") in ("YOLOv5Head", "YOLOv7Head"):  # their weights follow the class count and the size
        levels = len(theirs["head_module"]["featmap_strides"])
        for loss, scale in (("loss_cls", 3 / levels), ("loss_obj", 3 / levels * (size / 640) ** 2)):
            weight = value_at(theirs, f"{loss}.loss_weight")
            if weight and (is_theirs(f"{loss}.loss_weight") or value_at(part, f"{loss}.loss_weight") is None):
                changes[loss] = dict(loss_weight=None, gain=value_at(part, f"{loss}.gain", weight / scale))
    inner = {key: _adapted_model(item, theirs.get(key), value_at(own, str(key)), size) for key, item in part.items()}
    return overlay(inner, changes)
