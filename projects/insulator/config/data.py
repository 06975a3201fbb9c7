"""What a config says about its data, and about how its model is run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.config.keys import value_at
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.record import Dataset
from insulator.datasets.source import Source
from insulator.inference.spec import ModelSpec

_USUAL = ("insulator", "broken", "flashover")  # a config may inherit settings for these, and have other classes


def source_of(config: Config) -> Source:
    return Source(root=config.data_root, **(config.to_dict().get("data") or {}))


def augment_of(config: Config) -> Augment:
    return Augment(**(config.to_dict().get("augment") or {}))


def dataset_of(config: Config) -> Dataset:
    dataset = source_of(config).load()
    for split in ("train", "val", "test"):
        _check_named(config, split, dataset)
    return dataset


def _check_named(config: Config, split: str, dataset: Dataset) -> None:
    """A config for MMDetection names its files and classes. We find those in `data_root`, and they must agree."""
    key, roots = f"{split}_dataloader.dataset", source_of(config).roots
    if not (named := value_at(config.to_dict(), key)):
        return
    classes = value_at(named, "metainfo.classes", dataset.classes)
    if set(classes) != set(dataset.classes):
        raise InsulatorError(
            f"{key}.metainfo has the classes {', '.join(classes)}, but the data has {', '.join(dataset.classes)}: "
            "data.rename renames or drops classes"
        )
    if not (path := Path(named.get("data_root", roots[0]), named.get("ann_file", ""))).exists():
        raise InsulatorError(f"{key}: there is no {path}")
    if "ann_file" in named:
        try:
            text = path.read_text("utf-8-sig")
            files = (
                [each["file_name"] for each in json.loads(text)["images"]] if path.suffix == ".json" else text.split()
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InsulatorError(f"{path} is neither COCO's JSON nor a list of photos") from error
        stems = {Path(file).stem for file in files}
        read = (dataset.splits.get(each) for each in ([split] if split != "test" else ["test", "val"]))
        if any(records and all(record.path.stem in stems for record in records) for records in read):
            return
    elif path.resolve() in {Path(root).resolve() for root in roots}:
        return
    raise InsulatorError(
        f"{key} names {path}, but {', '.join(roots)} has other {split} photos: splits are read from data_root, "
        "by their files' names, and `insulator data check` shows them"
    )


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
