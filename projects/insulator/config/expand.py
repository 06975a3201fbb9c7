"""From a user's config to a plain, complete one that MMEngine's own `Runner.from_cfg` runs."""

import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from mmengine.dist import get_world_size, is_distributed
from mmyolo.registry import MODELS

from insulator.config.data import augment_of, presets_of, source_of
from insulator.config.load import teacher_config, without_pretraining
from insulator.config.model import resolve_model
from insulator.config.optimizer import build_optimizer
from insulator.config.settings import PASSED_ON
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.batches.rendered import Synthetic
from insulator.datasets.batches.sampler import steps_per_epoch
from insulator.datasets.record import Dataset
from insulator.inference.spec import ModelSpec
from insulator.models.heads.padded import PaddedHead
from insulator.models.heads.strings import StringHead
from insulator.models.heads.yolov5 import PaddedYOLOv5Head

_VALIDATIONS = 15  # in a run, unless that would leave more than _MOST_STEPS between two
_MOST_STEPS = 1000


def model_of(config: Config, num_classes: int) -> dict[str, Any]:
    side = augment_of(config).side(config.image_size)
    # With several processes mmyolo defaults to SyncBN, which fails on the CPU and drops timm's activations.
    plain_norms = {"use_syncbn": False} if config.model.get("type") in ("YOLODetector", "mmyolo.YOLODetector") else {}
    model = resolve_model({**plain_norms, **config.model}, num_classes=num_classes, image_size=side)
    padded = _has_head(model, PaddedHead)
    own = model.get("data_preprocessor") or {}
    if unused := set(own) - {"mean", "std"}:
        raise InsulatorError(f"model.data_preprocessor takes only mean and std; {', '.join(unused)} would do nothing")
    model["data_preprocessor"] = dict(type="mmyolo.BatchPreprocessor", size=side, padded_targets=padded, **own)
    return model


def resolve(config: Config, dataset: Dataset, work_dir: Path = Path()) -> Config:
    plain, classes = config.to_dict(), dataset.classes
    steps = steps_per_epoch(len(dataset.splits["train"]), config.batch_size)
    epochs = config.epochs or math.ceil(config.schedule.steps / steps)
    source_of(config).weights(dataset.splits["train"])  # refuses shares that do not fit
    presets = {name: spec.to_dict() for name, spec in presets_of(config, classes).items()}
    source, spec = asdict(source_of(config)), presets.pop("default")
    model = model_of(config, len(classes))
    if config.load_from:
        model = without_pretraining(model)
    # The graph has not been tried with several processes or with the string map, so there it is for those who ask.
    tried = get_world_size() == 1 and not _has_head(model, StringHead)
    wanted = config.cuda_graph == "always" or (config.cuda_graph and tried)
    graphed = wanted and model["data_preprocessor"]["padded_targets"] and not plain.get("train_pipeline")
    interval = config.val_interval or max(1, min(epochs // _VALIDATIONS, _MOST_STEPS // steps))
    resolved: dict[str, Any] = dict(
        custom_imports=dict(imports=["insulator.register", *_listed(plain.get("custom_imports", {}).get("imports"))]),
        default_scope="mmyolo",
        work_dir=str(work_dir),
        randomness=dict(seed=config.seed),
        env_cfg=dict(cudnn_benchmark=False),
        model=model,
        train_dataloader=_train_loader(plain, source, spec, augment_of(config), epochs, work_dir),
        train_cfg=dict(
            type="GraphedTrainLoop", max_epochs=epochs, val_interval=interval, graph=graphed, compile=config.compile
        ),
        optim_wrapper=_optim_wrapper(plain),
        param_scheduler=plain.get("param_scheduler") or _schedulers(plain["schedule"], epochs * steps),
        default_hooks=dict(
            logger=dict(type="LoggerHook", interval=50),
            checkpoint=dict(
                type="RunCheckpointHook",
                spec=spec,
                presets=presets,
                load_from=config.load_from,
            ),
        ),
        custom_hooks=[dict(type="ProgressHook"), *_hooks(config, len(classes))],
        visualizer=dict(
            type="Visualizer",
            vis_backends=[dict(type="TensorboardVisBackend" if config.tensorboard else "LocalVisBackend")],
        ),
    )
    if dataset.splits["val"]:
        resolved |= dict(
            val_dataloader=dict(
                batch_size=16,
                dataset=dict(type="ValidationPhotos", source=source),
                sampler=dict(type="DefaultSampler", shuffle=False),
            ),
            val_cfg=dict(
                type="DetectorValLoop", spec={**spec, "second_pass": None, "strips": None}
            ),  # see `thresholds`
            val_evaluator=dict(type="DetectionMetric", collect_device="gpu"),  # "cpu" would go through files
        )
    if is_distributed():
        wrapper: dict[str, Any] = dict(type="MMDistributedDataParallel", broadcast_buffers=False)
        resolved |= dict(launcher="pytorch", model_wrapper_cfg=wrapper)
        resolved["custom_hooks"].append(dict(type="SharedBuffersHook"))
        if not torch.cuda.is_available():
            wrapper["device_ids"] = None
    resolved["custom_hooks"] += plain.get("custom_hooks", ())
    merged = Config(resolved)
    merged.merge_from_dict({key: plain[key] for key in PASSED_ON if key in plain}, allow_list_keys=False)
    return merged


def place(resolved: Config, work_dir: Path, *, resume: bool, teacher: str | None) -> Config:
    """Fill in what is known only once the run has its folder. `resume` says that a checkpoint is there."""
    resolved.work_dir, resolved.default_hooks.checkpoint.resume = str(work_dir), resume
    if "cache_dir" in resolved.train_dataloader.dataset:
        resolved.train_dataloader.dataset.cache_dir = str(work_dir)
    if resume:
        resolved.model, resolved.resume = without_pretraining(resolved.model), True
    for hook in resolved.custom_hooks:
        if hook.type == "DistillationHook" and teacher:
            hook.checkpoint = teacher
    return resolved


def _has_head(model: dict[str, Any], kind: type) -> bool:
    head = model.get("bbox_head") if model.get("_scope_", "mmyolo") == "mmyolo" else None
    return head is not None and issubclass(MODELS.get(head["type"]) or object, kind)


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _train_loader(
    plain: dict[str, Any], source: dict[str, Any], spec: dict[str, Any], augment: Augment, epochs: int, work_dir: Path
) -> dict[str, Any]:
    loader = dict(batch_size=plain["batch_size"], sampler=dict(type="FullBatchSampler", batch_size=plain["batch_size"]))
    if pipeline := plain.get("train_pipeline"):
        if spec["enhancement"] and not any(step["type"] == "Enhance" for step in pipeline):
            pipeline = [*pipeline[:-1], dict(type="Enhance", **spec["enhancement"]), pipeline[-1]]
        workers = min(8, os.cpu_count() or 1) if torch.cuda.is_available() else 0
        return loader | dict(num_workers=workers, dataset=dict(type="PipelinePhotos", source=source, pipeline=pipeline))
    label, photos, strings = ModelSpec.from_dict(spec).string_label, {}, {}
    if plain.get("synthetic") is not None and label >= 0:
        photos["synthetic"] = asdict(synthetic := Synthetic(**plain["synthetic"]))
        synthetic.empty_photos()  # to find a mistake early
    if _has_head(plain["model"], StringHead):
        strings["string_label"] = label
    return loader | dict(
        dataset=dict(
            type="TrainingPhotos",
            source=source,
            spec=spec,
            cache_gb=plain["cache_gb"],
            cache_dir=str(work_dir),
            **photos,
        ),
        collate_fn=dict(
            type="collate_mosaics",
            side=augment.side(plain["image_size"]),
            plain_from=epochs - round(epochs * augment.plain_end),
            augment={key: value for key, value in asdict(augment).items() if key != "turn" or value},  # as 0.1 wrote it
            **strings,
        ),
    )


def _optim_wrapper(plain: dict[str, Any]) -> dict[str, Any]:
    build_optimizer(plain["optimizer"], [torch.zeros(1, requires_grad=True)])  # to find a mistake early
    clip = plain["schedule"].get("clip_norm")
    return dict(
        type="AutocastOptimWrapper",
        constructor="GroupedOptimConstructor",
        paramwise_cfg=dict(backbone_lr=plain["schedule"].get("backbone_lr", 1.0)),
        optimizer=plain["optimizer"],
        precision=plain["precision"],
        clip_grad=dict(max_norm=clip) if clip else None,
    )


def _schedulers(schedule: dict[str, Any], steps: int) -> list[dict[str, Any]]:
    """The warm-up is a share of the run: a fixed 1,000 steps would be most of a run on a few hundred photos."""
    warmup = round(steps * schedule["warmup"])
    warmup = warmup if 1 < warmup < steps - 1 else 0
    span = dict(by_epoch=False, begin=warmup, end=max(2, steps))
    decay = dict(type="LinearLR", start_factor=1.0, end_factor=schedule["final"], **span)
    if schedule["curve"] == "cosine":
        decay = dict(type="CosineAnnealingLR", eta_min_ratio=schedule["final"], **span)
    rise = dict(type="LinearLR", start_factor=1 / max(1, warmup), by_epoch=False, begin=0, end=warmup)
    return [rise, decay] if warmup else [decay]


def _hooks(config: Config, num_classes: int) -> list[dict[str, Any]]:
    hooks = [dict(type="WeightAverageHook", window=config.ema_window)] if config.ema_window else []
    if config.get("distillation"):
        settings = {key: value for key, value in config.distillation.items() if key != "teacher"}
        teacher = model_of(teacher_config(config), num_classes)
        if not all(_has_head(model, PaddedYOLOv5Head) for model in (config.model, teacher)):
            raise InsulatorError("distillation needs a PaddedYOLOv5Head in teacher and student")
        hooks.append(dict(type="DistillationHook", teacher=teacher, **settings))
    return hooks
