"""The settings that a config can have, and the checks for one that is wrong, missing or would do nothing."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict

from msgspec import Meta

from insulator.compat.configs import listed
from insulator.config.inference import check_inference, check_inference_effect
from insulator.config.values import Values, value_at
from insulator.core.errors import InsulatorError
from insulator.core.kinds import Amount, Count, Positive, Share, Side, Some, Text, Whole, check, fields_of, guess
from insulator.datasets.batches.augment import Augment, Synthetic, Windows
from insulator.datasets.source import Source


class _Typed(TypedDict):
    type: Any


type Component = Annotated[_Typed, Meta(description="a dict with a type")]
type _Interval = Annotated[tuple[Whole, Count], Meta(description="(epoch, interval)")]

_DATASET: Values = dict(type=Text, data_root=Text, ann_file=Text, data_prefix=dict, metainfo=dict)
_LOADER: Values = dict(
    batch_size=Count,
    num_workers=Whole,
    prefetch_factor=Count,
    **dict.fromkeys(("persistent_workers", "pin_memory", "drop_last"), bool),
    sampler=dict(type=Literal["DefaultSampler"], shuffle=bool),
    dataset=_DATASET,
)
_SAVING: Values = dict(
    type=Literal["CheckpointHook"],
    by_epoch=Literal[True],
    interval=Count | Literal[-1],
    max_keep_ckpts=Count | Literal[-1],
    save_best=Text,
    rule=Literal["greater", "less"],
    seconds=Amount,
)
# A key of the kind Any has become its short name by now, and is here to be suggested for a misspelt one.
# tools/manual.py makes the comments into docs/settings.md.
SETTINGS: Values = dict(
    data_root=Text | Some[Text],  # a dataset's folder, or a list of them to join
    data=fields_of(Source, "root"),
    image_size=Side,  # the longer side at which photos are shown, a multiple of 32
    epochs=Count | None,  # `None` takes as many as make `schedule.steps`
    batch_size=Count,  # for each process
    model=dict,  # an MMDetection or MMYOLO model, without `num_classes`, `in_channels` and `strides`
    optimizer=Component,  # any of torch's, with its `type` and `lr`; biases and norms get no weight decay
    schedule=dict(
        curve=Literal["linear", "cosine"],  # "linear" or "cosine", step by step
        final=Share,  # the last rate, as a share of `optimizer.lr`
        warmup=Share,  # the share of the steps in which the rate rises
        clip_norm=Positive | None,  # the most that the gradient's norm may be
        steps=Count | None,  # the run's length while `epochs` is `None`, rounded up to whole epochs
        backbone_lr=Amount,  # a factor on the backbone's rate
        written_for=Count | None,  # the epochs that `param_scheduler` was written for; it is stretched over the run
    ),
    augment=Augment,
    synthetic=Synthetic,
    windows=Windows,
    train_pipeline=Some[Component] | None,  # MMDetection's transforms, in place of `augment` and `synthetic`
    inference=dict | None,
    presets=dict | None,  # other ways to run the same weights, by name
    distillation=dict(
        teacher=dict | None,  # the changes to `model` that make the teacher
        checkpoint=Text | None,  # a trained teacher; `None` trains one first, with the student's recipe
        weight=Amount,  # λ_D
        temperature=Positive,  # softens the class scores
        fm_nms=bool,  # feature-map NMS on the teacher's outputs
    ),
    seed=Whole,  # of the initial weights, the order of photos and the augmentation
    load_from=Text | None,  # a checkpoint to fine-tune from
    work_dir=Text | None,  # without one, a new folder in `work_dirs/`
    val_interval=Count | None,  # in epochs; `None` validates about 15 times, and about every 1,000 steps in a long run
    ema_window=Share | None,  # weights are averaged over about this share of the steps so far; `None` turns that off
    precision=Literal["auto", "bf16", "fp32"],  # "bf16", "fp32", or "auto" for bf16 where the hardware has it
    cuda_graph=bool | Literal["always"],  # replay steps as a CUDA graph; "always" also in the cases that are untried
    compile=bool,  # `torch.compile` inside that graph
    cache_gb=Amount,  # memory for decoded photos, in each process
    tensorboard=bool,  # write TensorBoard's events, which needs that package
    **dict.fromkeys(("resume", "find_unused_parameters"), bool),
    **dict.fromkeys(("custom_imports", "env_cfg", "log_processor", "visualizer", "model_wrapper_cfg"), dict),
    **dict.fromkeys(("val_evaluator", "test_evaluator"), dict | list[dict] | None),
    custom_hooks=list[Component],
    default_hooks=dict[str, dict | None],
    log_level=Literal["DEBUG", "INFO", "WARNING", "ERROR"],
    param_scheduler=Component | list[Component] | None,
    import_paths=Some[Text],
    default_scope=Literal["mmyolo", "mmdet"],
    launcher=Literal["none", "pytorch", "slurm", "mpi"],
    randomness=dict(deterministic=bool, seed=Any),
    auto_scale_lr=dict(enable=bool, base_batch_size=Count),
    optim_wrapper=dict(
        type=Literal["OptimWrapper", "AmpOptimWrapper"],
        optimizer=dict,
        accumulative_counts=Count,
        clip_grad=dict(norm_type=Any, max_norm=Any),
        constructor=Text | None,
        paramwise_cfg=dict | None,
    ),
    train_cfg=dict(
        type=Literal["EpochBasedTrainLoop", "IterBasedTrainLoop"],
        by_epoch=bool,
        val_begin=Whole,
        dynamic_intervals=Some[_Interval] | None,
        **dict.fromkeys(("max_epochs", "max_iters", "val_interval"), Any),
    ),
    val_cfg=dict(type=Literal["ValLoop"]),
    test_cfg=dict(type=Literal["TestLoop"]),
    train_dataloader=_LOADER
    | dict(sampler=dict(type=Literal["DefaultSampler"], shuffle=Literal[True]), dataset=_DATASET | dict(pipeline=Any)),
    val_dataloader=_LOADER,
    test_dataloader=_LOADER,
)
_REQUIRED = ("data_root", "image_size", "batch_size", "model", "optimizer.lr", "schedule")
_CURVE = ("schedule.curve", "schedule.final", "schedule.warmup")
# Each setting on the left does nothing while the one on the right is set.
_REPLACED = {
    **dict.fromkeys(("augment", "synthetic", "cache_gb", "compile"), "train_pipeline"),
    **dict.fromkeys(_CURVE, "param_scheduler"),
    "schedule.steps": "epochs",
    "tensorboard": "visualizer",
}


def check_values(settings: Values) -> None:
    _check_unwrapped(value_at(settings, "train_dataloader.dataset"), settings.get("epochs"))
    check(settings, SETTINGS)
    check_inference(settings)


def check_whole(settings: Values, path: Path) -> None:
    """All that training needs is there, and fits together."""
    check_values(settings)
    needed = [*_REQUIRED, *(_CURVE if settings.get("param_scheduler") is None else ())]
    if missing := [key for key in needed if value_at(settings, key) is None]:
        raise InsulatorError(f"{path} does not set {', '.join(missing)}: inherit from a whole config")
    check(dict(lr=settings["optimizer"]["lr"]), dict(lr=Positive), "optimizer.")
    if "epochs" not in settings or not (settings["epochs"] or settings["schedule"].get("steps")):
        raise InsulatorError("set epochs, or epochs=None and schedule.steps")
    if settings.get("distillation") and not {"teacher", "checkpoint"} & set(settings["distillation"]):
        raise InsulatorError(
            "distillation has no teacher: set distillation.teacher, the changes to `model` that make it"
        )
    if value_at(settings, "auto_scale_lr.enable") and not value_at(settings, "auto_scale_lr.base_batch_size"):
        raise InsulatorError("auto_scale_lr needs base_batch_size, the total batch size that the rate was chosen for")
    _check_hooks(settings)


def check_effect(settings: Values, stated: Values) -> None:
    """Refuse what a file or the flags have `stated` and `settings` would not read. Inherited values may lie idle."""
    inner = [f"{key}.{name}" for key, part in stated.items() if isinstance(part, dict) for name in part]
    active = {key for key in (*stated, *inner) if value_at(settings, key) not in (None, False)}
    for key in sorted(active & _REPLACED.keys()):
        if settings.get(_REPLACED[key]):
            raise InsulatorError(f"{key} would do nothing while {_REPLACED[key]} is set")
    if "compile" in active and not settings["cuda_graph"]:
        raise InsulatorError("compile would do nothing while cuda_graph is off")
    if "data.shares" in active and isinstance(settings.get("data_root"), str):
        raise InsulatorError("data.shares would do nothing with one dataset")
    if "windows" in active and not value_at(settings, "model.examiner"):
        raise InsulatorError("windows would do nothing: they train a model.examiner, and this model has none")
    check_inference_effect(settings, active)


def _check_unwrapped(dataset: Any, epochs: Any) -> None:
    """Photos are read from `data_root`, so MMEngine's wrappers of a dataset have nothing to wrap."""
    if not (isinstance(dataset, dict) and dataset.keys() & {"times", "dataset", "datasets"}):
        return
    remedy = "write the inner dataset in its place"
    if "datasets" in dataset:
        remedy = "remove it, and list the datasets' folders in data_root"
    elif isinstance(times := dataset.get("times"), int) and isinstance(epochs, int):
        remedy += f", and set epochs={epochs * times} to see each photo as often as in {epochs} epochs of {times}"
    kind = dataset.get("type", "wrapper")
    raise InsulatorError(f"train_dataloader.dataset cannot be a {kind}, as an epoch is one pass: {remedy}")


def _check_hooks(settings: Values) -> None:
    if (saving := value_at(settings, "default_hooks.checkpoint", {})) is None:
        raise InsulatorError("default_hooks.checkpoint cannot be None: it writes best.pth and last.pth")
    check(saving, _SAVING, "default_hooks.checkpoint.")
    for name, hook in settings.get("default_hooks", {}).items():
        if hook and "type" not in hook and name not in ("logger", "checkpoint"):
            raise InsulatorError(f"default_hooks.{name} needs a type{guess(name, ['logger', 'checkpoint'])}")
    hooks = settings.get("custom_hooks", ())
    switches = ("YOLOXModeSwitchHook", *(() if settings.get("train_pipeline") else ["PipelineSwitchHook"]))
    for name in (str(hook["type"]) for hook in hooks):
        if name.endswith(switches):
            raise InsulatorError(f"custom_hooks: {name} has no pipeline to switch; augment.plain_end ends the mosaics")
    watched = [hook.get("monitor") for hook in hooks if hook["type"] == "EarlyStoppingHook"]
    for name in [] if settings.get("val_evaluator") else [*watched, *listed(saving.get("save_best"))]:
        if not re.fullmatch(r"auto|mAP50(-95)?|AP50(-95)? .+", str(name)):
            raise InsulatorError(f"validation gives no {name}, but mAP50 and mAP50-95; val_evaluator adds others")
