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

from insulator.compat.configs import listed
from insulator.config.data import augment_of, source_of
from insulator.config.inference import presets_of, while_training
from insulator.config.load import import_modules, teacher_config, without_pretraining
from insulator.config.model import resolve_model
from insulator.config.optimizer import optim_wrapper_of, schedulers_of
from insulator.config.record import as_record
from insulator.config.values import Values, nested, overlay, value_at, without
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Synthetic, Windows
from insulator.datasets.batches.sampler import steps_per_epoch
from insulator.datasets.record import Dataset
from insulator.inference.letterbox import GREY
from insulator.inference.spec import ModelSpec
from insulator.models.heads.padded import PaddedHead
from insulator.models.heads.strings import StringHead
from insulator.models.heads.yolov5 import PaddedYOLOv5Head

_VALIDATIONS = 15  # in a run, unless that would leave more than _MOST_STEPS between two
_MOST_STEPS = 1000
# Merged as they are into what Runner gets.
_PASSED_ON = ("auto_scale_lr", "env_cfg", "import_paths", "log_level", "log_processor", "randomness", "visualizer")
_YOLO_DETECTORS = ("YOLODetector", "mmyolo.YOLODetector", "ExaminedDetector")
_STOCK_PREPROCESSORS = ("DetDataPreprocessor", "YOLOv5DetDataPreprocessor", "PPYOLOEDetDataPreprocessor")
_NOT_NORMALISATION = ("type", "pad_", "_scope_", "non_blocking", "rgb_to_bgr")


def model_of(config: Config, num_classes: int) -> Values:
    import_modules(config)
    side, model = augment_of(config).side(config.image_size), _scoped(config.to_dict()["model"], config)
    if value_at(model, "roi_head.mask_head") or model.get("mask_head"):
        raise InsulatorError("the model has a mask_head, and only boxes are read: inherit a detector without masks")
    # With several processes mmyolo defaults to SyncBN, which fails on the CPU and drops timm's activations.
    plain_norms = {"use_syncbn": False} if model.get("type") in _YOLO_DETECTORS else {}
    model = resolve_model(plain_norms | model, num_classes=num_classes, image_size=side)
    inputs = dict(type="mmyolo.BatchPreprocessor", size=side, padded_targets=_has_head(model, PaddedHead))
    inputs |= _normalisation(model.get("data_preprocessor") or {})
    return model | dict(data_preprocessor=inputs, _scope_=model.get("_scope_", "mmyolo"))  # for DetInferencer


def resolve(config: Config, dataset: Dataset, work_dir: Path = Path()) -> Config:
    plain, classes = config.to_dict(), dataset.classes
    steps = steps_per_epoch(len(dataset.splits["train"]), config.batch_size)
    epochs = config.epochs or math.ceil(config.schedule.steps / steps)
    source_of(config).weights(dataset.splits["train"])  # refuses shares that do not fit
    presets = {name: spec.to_dict() for name, spec in presets_of(config, classes).items()}
    source, spec = asdict(source_of(config)), presets.pop("default")
    model = model_of(config, len(classes))
    side, strides = model["data_preprocessor"]["size"], value_at(model, "bbox_head.head_module.featmap_strides") or [32]
    if side % max(strides):
        raise InsulatorError(f"training images of {side} px are no multiple of the stride, {max(strides)}: see --size")
    wrapper = optim_wrapper_of(plain)
    # The graph has not been tried with several processes or with the string map, so there it is for those who ask.
    tried = get_world_size() == 1 and not _has_head(model, StringHead)
    fits = model["data_preprocessor"]["padded_targets"] and wrapper.get("accumulative_counts", 1) == 1
    wanted = config.cuda_graph == "always" or (config.cuda_graph and tried)
    imports = plain.get("custom_imports") or {}
    kept = {key: model[key] for key in model.keys() & {"examiner"}}  # `load_from` may bring only the first network
    resolved: Values = dict(
        custom_imports=imports
        | dict(imports=[*dict.fromkeys(["insulator.register", *listed(imports.get("imports"))])]),
        default_scope="mmyolo",
        work_dir=str(work_dir),
        randomness=dict(seed=config.seed),
        env_cfg=dict(cudnn_benchmark=False),
        model=without_pretraining(model) | kept if config.load_from else model,
        train_dataloader=_train_loader(config, source, spec, epochs, work_dir),
        train_cfg=dict(
            without(plain.get("train_cfg"), "by_epoch"),
            type="GraphedTrainLoop",
            max_epochs=epochs,
            val_interval=config.val_interval or max(1, min(epochs // _VALIDATIONS, _MOST_STEPS // steps)),
            graph=wanted and fits and not plain.get("train_pipeline"),
            compile=config.compile,
        ),
        optim_wrapper=wrapper,
        param_scheduler=_scoped(schedulers_of(plain, epochs, epochs * steps), config),
        default_hooks=_default_hooks(plain, dict(spec=spec, presets=presets, load_from=config.load_from), epochs),
        custom_hooks=_hooks(config, len(classes)),
        visualizer=dict(
            type="mmdet.DetLocalVisualizer",
            vis_backends=[dict(type="TensorboardVisBackend" if config.tensorboard else "LocalVisBackend")],
        ),
    )
    if dataset.splits["val"] and None not in (plain.get("val_dataloader", {}), plain.get("val_cfg", {})):
        resolved |= _scoring(plain, "val", source, "val", while_training(spec))
    resolved |= _scoring(plain, "test", source, "test" if dataset.splits.get("test") else "val", spec)
    if is_distributed():
        parallel: Values = dict(type="MMDistributedDataParallel", broadcast_buffers=False)
        parallel |= dict(find_unused_parameters=plain.get("find_unused_parameters", False))
        parallel |= {} if torch.cuda.is_available() else dict(device_ids=None)
        resolved |= dict(launcher="pytorch", model_wrapper_cfg=parallel | (plain.get("model_wrapper_cfg") or {}))
        resolved["custom_hooks"].append(dict(type="SharedBuffersHook"))
    return Config(as_record(overlay(resolved, {key: plain[key] for key in _PASSED_ON if plain.get(key)}), plain))


def placed(resolved: Config, work_dir: Path, *, resume: bool, teacher: str | None) -> Config:
    """With what is known only once the run has its folder. `resume` says that a checkpoint is there."""
    derived, settings = without(resolved.to_dict(), "settings", "checksums"), resolved.to_dict()["settings"]
    changes: Values = {"work_dir": str(work_dir), "default_hooks.checkpoint.resume": resume}
    if "cache_dir" in resolved.train_dataloader.dataset:
        changes["train_dataloader.dataset.cache_dir"] = str(work_dir)
    if resume:
        changes |= dict(model=without_pretraining(derived["model"]) | dict(_delete_=True), resume=True)
    for index, hook in enumerate(resolved.custom_hooks):
        if hook.type == "DistillationHook" and teacher:
            changes[f"custom_hooks.{index}.checkpoint"] = teacher
    taught = nested({"distillation.checkpoint": teacher} if teacher else {})
    return Config(as_record(overlay(derived, nested(changes)), overlay(settings, taught)))


def _normalisation(preprocessor: Values) -> Values:
    own = {key: value for key, value in preprocessor.items() if value is not None}
    if own.get("type", "").endswith(_STOCK_PREPROCESSORS):  # ours does its work, and pads for itself
        kept = {key: value for key, value in own.items() if not key.startswith(_NOT_NORMALISATION)}
        own = dict(mean=(0.0,) * 3, std=(1.0,) * 3, bgr_to_rgb=own.get("rgb_to_bgr", False)) | kept
    if unused := set(own) - {"mean", "std", "bgr_to_rgb"}:
        raise InsulatorError(
            f"model.data_preprocessor takes only mean, std and bgr_to_rgb; {', '.join(unused)} would do nothing"
        )
    return own


def _has_head(model: Values, kind: type) -> bool:
    head = model.get("bbox_head") if model.get("_scope_", "mmyolo") == "mmyolo" else None
    return head is not None and issubclass(MODELS.get(head["type"]) or object, kind)


def _scoped(parts: Any, config: Config) -> Any:
    """We run in mmyolo's scope, so the parts of a config for mmdet say that their names are mmdet's."""
    if config.get("default_scope") != "mmdet":
        return parts
    return {"_scope_": "mmdet", **parts} if isinstance(parts, dict) else [_scoped(part, config) for part in parts]


def _loader(own: Values | None, **defaults: Any) -> Values:
    loader = defaults | without(own, "dataset", "sampler")
    return loader if loader.get("num_workers") else without(loader, "persistent_workers", "prefetch_factor")


def _train_loader(config: Config, source: Values, spec: Values, epochs: int, work_dir: Path) -> Values:
    plain, augment = config.to_dict(), augment_of(config)
    own = plain.get("train_dataloader") or {}
    batches = dict(batch_size=config.batch_size, sampler=dict(type="FullBatchSampler", batch_size=config.batch_size))
    if pipeline := _scoped(plain.get("train_pipeline") or [], config):
        if spec["enhancement"] and not any(step["type"] == "Enhance" for step in pipeline):
            pipeline = [*pipeline[:-1], dict(type="Enhance", **spec["enhancement"]), pipeline[-1]]
        workers = min(8, os.process_cpu_count() or 1) if torch.cuda.is_available() else 0
        photos = dict(type="PipelinePhotos", source=source, pipeline=pipeline)
        return _loader(own, num_workers=workers, dataset=photos, **batches)
    photos = dict(type="TrainingPhotos", source=source, spec=spec, cache_gb=config.cache_gb, cache_dir=str(work_dir))
    if "num_workers" in own:  # threads, so that they share one cache
        photos["threads"] = max(1, own["num_workers"])
    label = ModelSpec.from_dict(spec).string_label
    if plain.get("synthetic") is not None and label >= 0:
        photos["synthetic"] = asdict(synthetic := Synthetic(**plain["synthetic"]))
        synthetic.empty_photos()  # to find a mistake early
    if plain["model"].get("examiner"):
        windows = asdict(Windows(**plain.get("windows") or {}))
        photos = without(photos, "threads") | dict(type="TrainingWindows", windows=windows)
        by_window = dict(type="collate_windows", disc_label=label)
        return _loader(without(own, "num_workers"), dataset=photos, collate_fn=by_window, **batches)
    collate = dict(
        type="collate_mosaics",
        side=augment.side(config.image_size),
        plain_from=epochs - round(epochs * augment.plain_end),
        augment={key: value for key, value in asdict(augment).items() if key != "turn" or value},  # as 0.1 wrote it
        **(dict(string_label=label) if _has_head(plain["model"], StringHead) else {}),
    )
    return _loader(without(own, "num_workers"), dataset=photos, collate_fn=collate, **batches)


def _scoring(plain: Values, stage: str, source: Values, split: str, spec: Values) -> Values:
    """The loader, loop and metrics of "val" or "test"."""
    square = (spec["size"], spec["size"])
    padding: Values = dict(size=square) if spec["square"] else dict(size_divisor=spec["stride"])
    pipeline = [  # the first pass, for `inference_detector` and `DetInferencer`
        dict(type="LoadImageFromFile"),
        dict(type="mmdet.Resize", scale=square, keep_ratio=True, interpolation="area"),
        *([dict(type="Enhance", **spec["enhancement"])] if spec["enhancement"] else []),
        dict(type="mmdet.Pad", pad_val=dict(img=(GREY,) * 3), **padding),
        dict(type="mmdet.PackDetInputs", meta_keys=("img_id", "img_path", "ori_shape", "img_shape", "scale_factor")),
    ]
    # Labels come from the dataset, whatever its format, so a metric needs no annotation file.
    own = [
        dict(type="CocoMetric", _scope_="mmdet") | without(m, "ann_file")
        for m in listed(plain.get(f"{stage}_evaluator"))
    ]
    return {
        f"{stage}_dataloader": _loader(
            plain.get(f"{stage}_dataloader"),
            batch_size=16,
            dataset=dict(type="ValidationPhotos", source=source, split=split, pipeline=pipeline),
            sampler=dict(type="DefaultSampler", shuffle=False),
        ),
        f"{stage}_cfg": dict(type=f"Detector{stage.title()}Loop", spec=spec),
        f"{stage}_evaluator": [dict(type="DetectionMetric", collect_device="gpu"), *own],  # "cpu" goes through files
    }


def _default_hooks(plain: Values, description: Values, epochs: int) -> Values:
    own, scope = plain.get("default_hooks") or {}, plain.get("default_scope", "mmyolo")
    hooks = {name: hook and {"_scope_": scope, **hook} for name, hook in own.items()}
    hooks["logger"] = overlay(dict(type="LoggerHook", interval=50), own.get("logger", {}))
    hooks["checkpoint"] = dict(without(own.get("checkpoint"), "_scope_", "by_epoch"), type="RunCheckpointHook")
    length = {"param_scheduler.max_epochs": epochs} if value_at(own, "param_scheduler.max_epochs") else {}
    return overlay(hooks, nested(length) | dict(checkpoint=description))


def _hooks(config: Config, num_classes: int) -> list[Values]:
    own = _scoped(config.to_dict().get("custom_hooks") or [], config)
    hooks: list[Values] = [dict(type="ProgressHook")]
    if config.ema_window and not any(str(hook["type"]).endswith("EMAHook") for hook in own):
        hooks.append(dict(type="WeightAverageHook", window=config.ema_window))
    if config.model.get("examiner"):
        hooks.append(dict(type="CandidatesHook"))
    if config.get("distillation"):
        settings = {key: value for key, value in config.distillation.items() if key != "teacher"}
        teacher = model_of(teacher_config(config), num_classes)
        if not all(_has_head(model, PaddedYOLOv5Head) for model in (config.model, teacher)):
            raise InsulatorError("distillation needs a PaddedYOLOv5Head in teacher and student")
        hooks.append(dict(type="DistillationHook", teacher=teacher, **settings))
    # By default it would only warn of a metric that is not there, and never stop.
    return hooks + [dict(strict=True) | hook if hook["type"] == "EarlyStoppingHook" else hook for hook in own]
