"""The settings that a config can have, the values that each takes, and when one would do nothing."""

import re
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from insulator.config.files import guess, listed
from insulator.config.keys import STANDARD_KEYS, value_at
from insulator.config.rules import (
    AMOUNT,
    ANY,
    COMPONENT,
    COUNT,
    DICT,
    POSITIVE,
    SHARE,
    SWITCH,
    TEXT,
    WHOLE,
    Rule,
    between,
    dict_of,
    either,
    list_of,
    one_of,
    optional,
    row_of,
)
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment, Synthetic
from insulator.datasets.source import Source
from insulator.inference.enhance import Enhancement
from insulator.inference.spec import ModelSpec, SecondPass, Strips

Section = dict[str, "Rule | Section"]

_REQUIRED = ("data_root", "image_size", "batch_size", "model", "optimizer.lr", "schedule")
_SCHEDULE = ("schedule.curve", "schedule.final", "schedule.warmup")
_SIDE = Rule(lambda value: COUNT.allows(value) and value % 32 == 0, "a positive multiple of 32")
_PART = Rule(lambda value: SHARE.allows(value) and 0 < value < 1, "a number above 0 and below 1")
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


def _fields(kind: type, *but: str, **special: "Rule | Section") -> Section:
    """A dataclass's fields. One with no rule of its own takes values of its default's kind."""
    by_type = {bool: SWITCH, int: WHOLE, float: AMOUNT, str: TEXT}
    plain = {field.name: by_type.get(type(field.default), ANY) for field in fields(kind) if field.name not in but}
    return {**plain, **special}


_INFERENCE = _fields(
    ModelSpec,
    "classes",
    "size",
    stride=COUNT,
    nms_iou=SHARE,
    max_boxes=COUNT,
    string_class=optional(TEXT),
    defects=optional(dict_of(WHOLE)),
    thresholds=optional(dict_of(SHARE)),
    enhancement=_fields(Enhancement, patch=COUNT, search=COUNT),
    second_pass=_fields(
        SecondPass,
        string_score=SHARE,
        max_zoom=POSITIVE,
        looks=list_of(row_of("(gain, orientation)", POSITIVE, WHOLE)),
        **dict.fromkeys(("length", "tile"), COUNT),
    ),
    strips=_fields(
        Strips,
        band_score=_PART,
        radius=row_of("two positive numbers, (least, most)", POSITIVE, POSITIVE),
        looks=list_of(
            row_of("(gain, flips from 0 to 3)", POSITIVE, Rule(lambda value: WHOLE.allows(value) and value < 4, "")),
            least=0,
        ),
        **dict.fromkeys(("glance", "closer", "max_zoom"), POSITIVE),
        **dict.fromkeys(("length", "max_strings"), COUNT),
    ),
)
_CHANCES = ("mosaic", "far", "flip", "flip_vertical", "transpose", "turn", "focus", "fog")
_SHARES = ("plain_end", "least_visible", "hue", "saturation", "brightness")
_DATASET: Section = dict(type=TEXT, data_root=TEXT, ann_file=TEXT, data_prefix=DICT, metainfo=DICT)
_LOADER: Section = dict(
    batch_size=COUNT,
    num_workers=WHOLE,
    prefetch_factor=COUNT,
    **dict.fromkeys(("persistent_workers", "pin_memory", "drop_last"), SWITCH),
    sampler=dict(type=one_of("DefaultSampler"), shuffle=SWITCH),
    dataset=_DATASET,
)
_METRICS = optional(either(DICT, list_of(DICT, least=0)))
_TRUE = Rule(lambda value: value is True, "True")
_SAVING: Section = dict(
    type=one_of("CheckpointHook"),
    by_epoch=_TRUE,
    interval=either(COUNT, one_of(-1)),
    max_keep_ckpts=either(COUNT, one_of(-1)),
    save_best=TEXT,
    rule=one_of("greater", "less"),
    seconds=AMOUNT,
)
SETTINGS: Section = dict(
    data_root=either(TEXT, list_of(TEXT)),
    data=_fields(
        Source,
        "root",
        rename=optional(dict_of(optional(TEXT))),
        shares=optional(list_of(POSITIVE)),
        fold=optional(row_of("(k, n)", WHOLE, COUNT)),
    ),
    image_size=_SIDE,
    epochs=optional(COUNT),
    batch_size=COUNT,
    model=DICT,
    optimizer=COMPONENT,
    schedule=dict(
        curve=one_of("linear", "cosine"),
        final=SHARE,
        warmup=SHARE,
        clip_norm=optional(POSITIVE),
        steps=optional(COUNT),
        backbone_lr=AMOUNT,
        written_for=optional(COUNT),
    ),
    augment=_fields(
        Augment,
        crop=POSITIVE,
        zoom=row_of("two positive numbers, (least, most)", POSITIVE, POSITIVE),
        stretch=between(1),
        rotate=between(0, 180),
        **dict.fromkeys(_CHANCES + _SHARES, SHARE),
    ),
    synthetic=_fields(Synthetic, share=_PART, uses=COUNT, backgrounds=optional(TEXT)),
    train_pipeline=optional(list_of(COMPONENT)),
    inference=_INFERENCE,
    presets=optional(DICT),
    distillation=dict(
        teacher=optional(DICT), checkpoint=optional(TEXT), weight=AMOUNT, temperature=POSITIVE, fm_nms=SWITCH
    ),
    seed=WHOLE,
    load_from=optional(TEXT),
    work_dir=optional(TEXT),
    val_interval=optional(COUNT),
    ema_window=optional(SHARE),
    precision=one_of("auto", "bf16", "fp32"),
    cuda_graph=either(SWITCH, one_of("always")),
    compile=SWITCH,
    cache_gb=AMOUNT,
    tensorboard=SWITCH,
    custom_imports=DICT,
    custom_hooks=list_of(COMPONENT, least=0),
    default_hooks=dict_of(optional(DICT)),
    env_cfg=DICT,
    log_level=one_of("DEBUG", "INFO", "WARNING", "ERROR"),
    log_processor=DICT,
    param_scheduler=optional(either(COMPONENT, list_of(COMPONENT, least=0))),
    visualizer=DICT,
    import_paths=list_of(TEXT),
    default_scope=one_of("mmyolo", "mmdet"),
    resume=SWITCH,
    launcher=one_of("none", "pytorch", "slurm", "mpi"),
    find_unused_parameters=SWITCH,
    model_wrapper_cfg=DICT,
    randomness=dict(deterministic=SWITCH),
    auto_scale_lr=dict(enable=SWITCH, base_batch_size=COUNT),
    optim_wrapper=dict(
        type=one_of("OptimWrapper", "AmpOptimWrapper"),
        optimizer=DICT,
        accumulative_counts=COUNT,
        clip_grad=dict(norm_type=ANY),
        constructor=optional(TEXT),
        paramwise_cfg=optional(DICT),
    ),
    train_cfg=dict(
        type=one_of("EpochBasedTrainLoop", "IterBasedTrainLoop"),
        by_epoch=SWITCH,
        val_begin=WHOLE,
        dynamic_intervals=optional(list_of(row_of("(epoch, interval)", WHOLE, COUNT))),
    ),
    val_cfg=dict(type=one_of("ValLoop")),
    test_cfg=dict(type=one_of("TestLoop")),
    train_dataloader={**_LOADER, "sampler": dict(type=one_of("DefaultSampler"), shuffle=_TRUE)},
    val_dataloader=_LOADER,
    test_dataloader=_LOADER,
    val_evaluator=_METRICS,
    test_evaluator=_METRICS,
)


def check_values(config: dict[str, Any]) -> None:
    _check_section(config, SETTINGS, "")
    presets = config.get("presets") or {}
    _check_section(presets, {name: {**_INFERENCE, "size": _SIDE} for name in presets if name != "default"}, "presets.")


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
    _check_section(saving, _SAVING, "default_hooks.checkpoint.")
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
    if "inference.second_pass" in active and value_at(config, "inference.strips") is not None:
        raise InsulatorError("inference.second_pass sets how crops are cut: set inference.strips=None, or change that")
    if "data.shares" in active and isinstance(config.get("data_root"), str):
        raise InsulatorError("data.shares would do nothing with one dataset")


def _check_section(values: dict[str, Any], section: Section, prefix: str) -> None:
    for key, value in values.items():
        name, rule = f"{prefix}{key}", section.get(key)
        if rule is None:
            shortened = [
                each.removeprefix(prefix).partition(".")[0] for each in STANDARD_KEYS if each.startswith(prefix)
            ]
            hint = guess(str(key), [*section, *shortened]) or (
                "" if prefix else "; start a variable of your own with _"
            )
            raise InsulatorError(f"{name} is not a setting, so it would do nothing{hint}")
        allowed = rule if isinstance(rule, Rule) else optional(DICT)
        if not allowed.allows(value):
            raise InsulatorError(f"{name} must be {allowed.wording}, not {value!r}")
        if isinstance(rule, dict) and value:
            _check_section(value, rule, f"{name}.")
