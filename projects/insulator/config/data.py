"""What a config says about its data, and about how its model is run."""

import re
from collections.abc import Mapping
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
    thresholds, defects, string = spec.get("thresholds") or {}, spec.get("defects"), spec.get("string_class", _USUAL[0])
    if unknown := {*thresholds, *(defects or ()), string or _USUAL[0]} - {*classes, *_USUAL}:
        raise InsulatorError(f"inference names the class {min(unknown)!r}, but the classes are {', '.join(classes)}")
    if string in classes and string in (defects or ()):
        raise InsulatorError(f"inference.defects names {string!r}, which is the string class")
    spec["string_class"] = string or ("" if _USUAL[0] in classes else _USUAL[0])  # for None, a name that no class has
    spec["thresholds"] = {name: value for name, value in thresholds.items() if name in classes}
    spec["defects"] = defects and {name: value for name, value in defects.items() if name in classes}
    return ModelSpec.from_dict(spec)


def presets_of(config: Config, classes: tuple[str, ...]) -> dict[str, ModelSpec]:
    return {name: spec_of(config, classes, name) for name in ("default", *(config.get("presets") or ()))}


def settings_from(presets: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that `presets_of` and `source_of` made these from, but for the thresholds."""
    specs = {name: {**spec, "string_class": spec["string_class"] or None} for name, spec in presets.items()}
    default = {key: value for key, value in specs.pop("default").items() if key not in ("classes", "thresholds")}
    changes = {name: {key: spec[key] for key in default if spec[key] != default[key]} for name, spec in specs.items()}
    return dict(
        data_root=source["root"],
        data={key: value for key, value in source.items() if key != "root"},
        image_size=default.pop("size"),
        inference=default,
        presets=changes,
        synthetic={} if any(spec.get("strips") for spec in presets.values()) else None,
    )
