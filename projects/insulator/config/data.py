"""What a config says about its data."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.config.inference import running_settings
from insulator.config.keys import value_at
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.record import Dataset
from insulator.datasets.source import Source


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


def settings_from(presets: Mapping[str, Any], source: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that `presets_of` and `source_of` made these from, but for the thresholds."""
    data = {key: value for key, value in source.items() if key != "root"}
    return dict(data_root=source["root"], data=data, **running_settings(presets))
