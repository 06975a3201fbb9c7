"""What a config says about its data, and about how its model is run."""

import re
from dataclasses import replace
from typing import Any

from mmengine import Config

from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.record import Dataset
from insulator.datasets.source import Source
from insulator.inference.spec import ModelSpec

# The packaged configs rename the public datasets' classes. That another dataset lacks those is not worth a note.
_PUBLIC = "'(defect|pollution-flashover|intact|0|1)'"
_IDLE_RENAME = re.compile(f"has no class {_PUBLIC}(, {_PUBLIC})* to rename")
_USUAL = ("insulator", "broken", "flashover")  # a config may inherit settings for these, and have other classes


def source_of(config: Config) -> Source:
    return Source(root=config.data_root, **(config.to_dict().get("data") or {}))


def augment_of(config: Config) -> Augment:
    return Augment(**(config.to_dict().get("augment") or {}))


def dataset_of(config: Config) -> Dataset:
    dataset = source_of(config).load()
    return replace(dataset, notes=tuple(note for note in dataset.notes if not _IDLE_RENAME.search(note)))


def spec_of(config: Config, classes: tuple[str, ...], preset: str = "default") -> ModelSpec:
    plain = config.to_dict()
    changes: dict[str, Any] = {} if preset == "default" else plain["presets"][preset] or {}
    spec = {"classes": classes, "size": config.image_size, **(plain.get("inference") or {}), **changes}
    # Only synthetic scenes teach the string map, and only one head has it. Other models cut crops.
    taught = plain.get("synthetic") is not None and not plain.get("train_pipeline")
    if not (taught and (plain["model"].get("bbox_head") or {}).get("type", "").endswith("StringHead")):
        spec["strips"] = None
    thresholds = spec.get("thresholds") or {}
    if unknown := {*thresholds, spec.get("string_class", ModelSpec.string_class)} - {*classes, *_USUAL}:
        raise InsulatorError(f"inference names the class {min(unknown)!r}, but the classes are {', '.join(classes)}")
    spec["thresholds"] = {name: value for name, value in thresholds.items() if name in classes}
    return ModelSpec.from_dict(spec)
