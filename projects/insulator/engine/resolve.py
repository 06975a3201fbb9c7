"""From a user's config to a plain, complete one that MMEngine's own `Runner.from_cfg` runs."""

import math
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from mmengine.dist import is_distributed
from mmyolo.registry import MODELS

from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.batches.sampler import steps_per_epoch
from insulator.datasets.record import Dataset
from insulator.engine.config import PASSED_ON, teacher_config
from insulator.engine.data import source_of, spec_of
from insulator.engine.resolve_model import resolve_model
from insulator.models.heads.padded import PaddedHead

_VALIDATIONS = 15  # in a run, unless that would leave more than _MOST_STEPS between two
_MOST_STEPS = 1000


def model_of(config: Config, num_classes: int) -> dict[str, Any]:
    side = Augment(**(config.get("augment") or {})).side(config.image_size)
    model = resolve_model(config.model, num_classes=num_classes, image_size=side)
    head = MODELS.get(model["bbox_head"]["type"]) if model.get("_scope_", "mmyolo") == "mmyolo" else None
    padded = head is not None and issubclass(head, PaddedHead)
    own = model.get("data_preprocessor") or {}
    if unused := set(own) - {"mean", "std"}:
        raise InsulatorError(f"model.data_preprocessor takes only mean and std; {', '.join(unused)} would do nothing")
    model["data_preprocessor"] = dict(type="mmyolo.BatchPreprocessor", size=side, padded_targets=padded, **own)
    return model


def resolve(config: Config, dataset: Dataset, work_dir: Path) -> Config:
    plain, classes = config.to_dict(), dataset.classes
    steps = steps_per_epoch(len(dataset.splits["train"]), config.batch_size)
    epochs = config.epochs or math.ceil(config.schedule.steps / steps)
    source, spec = asdict(source_of(config)), spec_of(config, classes).to_dict()
    model = model_of(config, len(classes))
    graphed = config.cuda_graph and model["data_preprocessor"]["padded_targets"] and not plain.get("train_pipeline")
    interval = config.val_interval or max(1, min(epochs // _VALIDATIONS, _MOST_STEPS // steps))
    resolved: dict[str, Any] = dict(
        custom_imports=dict(imports=["insulator.register", *_listed(plain.get("custom_imports", {}).get("imports"))]),
        default_scope="mmyolo",
        work_dir=str(work_dir),
        randomness=dict(seed=config.seed),
        env_cfg=dict(cudnn_benchmark=False),
        model=model,
        train_dataloader=_train_loader(plain, source, spec, epochs, work_dir),
        train_cfg=dict(
            type="GraphedTrainLoop", max_epochs=epochs, val_interval=interval, graph=graphed, compile=config.compile
        ),
        optim_wrapper=_optim_wrapper(plain),
        param_scheduler=_schedulers(plain["schedule"], epochs * steps),
        default_hooks=dict(
            logger=dict(type="LoggerHook", interval=50),
            checkpoint=dict(type="RunCheckpointHook", spec=spec, load_from=config.load_from, resume=False),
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
            val_cfg=dict(type="DetectorValLoop", spec={**spec, "second_pass": None}),  # see `calibration`
            val_evaluator=dict(type="DetectionMetric"),
        )
    if is_distributed():
        wrapper: dict[str, Any] = dict(type="MMDistributedDataParallel", broadcast_buffers=False)
        resolved |= dict(launcher="pytorch", model_wrapper_cfg=wrapper)
        if not torch.cuda.is_available():
            wrapper["device_ids"] = None
    for key in set(PASSED_ON) & set(plain):
        ours = resolved.get(key)
        added = ours + plain[key] if key == "custom_hooks" else plain[key]
        resolved[key] = {**ours, **added} if isinstance(ours, dict) else added
    return Config(resolved)


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _train_loader(
    plain: dict[str, Any], source: dict[str, Any], spec: dict[str, Any], epochs: int, work_dir: Path
) -> dict[str, Any]:
    loader = dict(batch_size=plain["batch_size"], sampler=dict(type="FullBatchSampler", batch_size=plain["batch_size"]))
    if pipeline := plain.get("train_pipeline"):
        if spec["enhancement"] and not any(step["type"] == "Enhance" for step in pipeline):
            pipeline = [*pipeline[:-1], dict(type="Enhance", **spec["enhancement"]), pipeline[-1]]
        workers = min(8, os.cpu_count() or 1) if torch.cuda.is_available() else 0
        return loader | dict(num_workers=workers, dataset=dict(type="PipelinePhotos", source=source, pipeline=pipeline))
    augment = Augment(**(plain.get("augment") or {}))
    return loader | dict(
        dataset=dict(type="TrainingPhotos", source=source, spec=spec, cache_gb=plain["cache_gb"], cache_dir=str(work_dir)),
        collate_fn=dict(
            type="collate_mosaics",
            side=augment.side(plain["image_size"]),
            plain_from=epochs - round(epochs * augment.plain_end),
            augment=asdict(augment),
        ),
    )


def _optim_wrapper(plain: dict[str, Any]) -> dict[str, Any]:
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
        hooks.append(dict(type="DistillationHook", teacher=model_of(teacher_config(config), num_classes), **settings))
    return hooks
