"""The settings that a config can have, and the values that each takes."""

from dataclasses import fields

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
from insulator.datasets.batches.augment import Augment, Synthetic
from insulator.datasets.source import Source
from insulator.inference.enhance import Enhancement
from insulator.inference.spec import ModelSpec, SecondPass, Strips

Section = dict[str, "Rule | Section"]

SIDE = Rule(lambda value: COUNT.allows(value) and value % 32 == 0, "a positive multiple of 32")
_PART = Rule(lambda value: SHARE.allows(value) and 0 < value < 1, "a number above 0 and below 1")


def _fields(kind: type, *but: str, **special: Rule | Section) -> Section:
    """A dataclass's fields. One with no rule of its own takes values of its default's kind."""
    by_type = {bool: SWITCH, int: WHOLE, float: AMOUNT, str: TEXT}
    plain = {field.name: by_type.get(type(field.default), ANY) for field in fields(kind) if field.name not in but}
    return {**plain, **special}


INFERENCE = _fields(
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
SAVING: Section = dict(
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
    image_size=SIDE,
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
    inference=INFERENCE,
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
