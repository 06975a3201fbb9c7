"""The optimiser and its schedule."""

from typing import Any

import torch
from mmengine.registry import OPTIMIZERS

from insulator.compat.configs import listed
from insulator.config.values import Values, without
from insulator.core.errors import InsulatorError
from insulator.core.kinds import check

_POSITIONS = ("begin", "end", "T_max", "step_size", "milestones", "periods")  # a scheduler's keys in epochs or steps
_BY_PARAMETER = {
    *("custom_keys", "bypass_duplicate", "bias_lr_mult", "dcn_offset_lr_mult"),
    *(f"{kind}_decay_mult" for kind in ("bias", "norm", "dwconv", "flat")),
}
_LONGEST_WARMUP = 0.1  # of the run


def build_optimizer(settings: Values, parameters: list[Any]) -> torch.optim.Optimizer:
    name = settings["type"]
    if not isinstance(name, str) or OPTIMIZERS.get(name) is None:
        raise InsulatorError(f"optimizer.type: there is no optimiser {name!r}; SGD and AdamW are the usual ones")
    try:
        return OPTIMIZERS.build(
            dict({"fused": True} if name in ("Adam", "AdamW") else {}, **settings, params=parameters)
        )
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        hint = " (optimizer._delete_=True drops the inherited keys)" if "unexpected keyword" in str(error) else ""
        raise InsulatorError(f"optimizer: {error}{hint}") from error


def optim_wrapper_of(plain: Values) -> Values:
    own, schedule = plain.get("optim_wrapper") or {}, plain["schedule"]
    optimizer = without(plain["optimizer"], "batch_size_per_gpu")
    # YOLOv5's constructor scales the weight decay by the batch size.
    scales = plain["optimizer"].get("batch_size_per_gpu") and "YOLOv5" in (own.get("constructor") or "")
    build_optimizer(optimizer, [torch.zeros(1, requires_grad=True)])  # to find a mistake early
    clip, gain = schedule.get("clip_norm"), schedule.get("backbone_lr", 1.0)
    constructor, by_parameter = own.get("constructor"), own.get("paramwise_cfg")
    if constructor in (None, "GroupedOptimConstructor") and not by_parameter:
        constructor, by_parameter = "GroupedOptimConstructor", dict(backbone_lr=gain)
    elif constructor in (None, "GroupedOptimConstructor", "DefaultOptimWrapperConstructor"):
        constructor, by_parameter = "DefaultOptimWrapperConstructor", dict(by_parameter or {})
        check(by_parameter, dict.fromkeys(_BY_PARAMETER, Any), "optim_wrapper.paramwise_cfg.")
        if gain != 1:
            by_parameter["custom_keys"] = {"backbone": dict(lr_mult=gain), **by_parameter.get("custom_keys", {})}
    elif gain != 1:
        raise InsulatorError(f"schedule.backbone_lr would do nothing with the optim_wrapper.constructor {constructor}")
    return own | dict(
        type="AutocastOptimWrapper",
        constructor=constructor,
        paramwise_cfg=by_parameter,
        optimizer=optimizer | (dict(batch_size_per_gpu=plain["batch_size"]) if scales else {}),
        precision=plain["precision"],
        clip_grad=dict(own.get("clip_grad") or {}, max_norm=clip) if clip else None,
    )


def schedulers_of(plain: Values, epochs: int, steps: int) -> list[Values]:
    """`steps` are those of the whole run."""
    schedule, own = plain["schedule"], plain.get("param_scheduler")
    if own is not None:
        return _stretched(listed(own), schedule["written_for"], epochs, steps) if schedule.get("written_for") else own
    # The warm-up is a share of the run: a fixed 1,000 steps would be most of a run on a few hundred photos.
    warmup = round(steps * schedule["warmup"])
    warmup = warmup if 1 < warmup < steps - 1 else 0
    span = dict(by_epoch=False, begin=warmup, end=max(2, steps))
    decay = dict(type="LinearLR", start_factor=1.0, end_factor=schedule["final"], **span)
    if schedule["curve"] == "cosine":
        decay = dict(type="CosineAnnealingLR", eta_min_ratio=schedule["final"], **span)
    rise = dict(type="LinearLR", start_factor=1 / max(1, warmup), by_epoch=False, begin=0, end=warmup)
    return [rise, decay] if warmup else [decay]


def _stretched(schedulers: list[Values], written_for: int, epochs: int, steps: int) -> list[Values]:
    """The same curve over a run of another length, counted in steps so that a few epochs can follow it."""
    ends = {
        each["end"]: each["type"].endswith(("LinearLR", "WarmupLR")) and each.get("end_factor", 1) == 1
        for each in schedulers
        if not each.get("by_epoch", True) and "end" in each
    }
    last = max(ends, default=1)
    per_step = min(1, _LONGEST_WARMUP * steps / last) if ends.get(last) else steps / last  # if only a warm-up ends
    stretched = []
    for each in schedulers:
        if each.get("by_epoch", True) and epochs == written_for:
            stretched.append(each)
            continue
        gain = steps / written_for if each.get("by_epoch", True) else per_step
        moved = {key: value for key, value in each.items() if key != "convert_to_iter_based"} | dict(by_epoch=False)
        for key in moved.keys() & _POSITIONS:
            places = [max(key != "begin", round(place * gain)) for place in listed(moved[key]) or [0]]
            moved[key] = places if isinstance(moved[key], list | tuple) else places[0]
        if moved.get("end", steps + 2) - moved.get("begin", 0) > 1:  # a shorter one has no room for its curve
            stretched.append(moved)
    return stretched
