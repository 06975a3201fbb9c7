"""What a config says about its data."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.config.inference import running_settings
from insulator.config.values import Values, value_at, without
from insulator.core.errors import InsulatorError
from insulator.datasets.batches.augment import Augment
from insulator.datasets.record import Dataset
from insulator.datasets.source import Source


def source_of(config: Config) -> Source:
    return Source(root=config.data_root, **(config.to_dict().get("data") or {}))


def augment_of(config: Config) -> Augment:
    return Augment(**(config.to_dict().get("augment") or {}))


def dataset_of(config: Config) -> Dataset:
    dataset = (source := source_of(config)).load()
    named = {split: value_at(config.to_dict(), f"{split}_dataloader.dataset") for split in ("train", "val", "test")}
    notes = [_compare(files, split, source.roots, dataset) for split, files in named.items() if files]
    return replace(dataset, notes=(*dataset.notes, *filter(None, notes)))


def settings_from(presets: Mapping[str, Any], source: Mapping[str, Any]) -> Values:
    """The settings that a checkpoint's description was made from, but for the thresholds."""
    return dict(data_root=source["root"], data=without(source, "root"), **running_settings(presets))


def _compare(named: Values, split: str, roots: list[str], dataset: Dataset) -> str | None:
    """A config for MMDetection names its files and classes. We find those in `data_root`, and they must agree.

    Returns a note if they differ for a good reason.
    """
    key, classes = f"{split}_dataloader.dataset", value_at(named, "metainfo.classes", dataset.classes)
    if set(classes) != set(dataset.classes):
        raise InsulatorError(
            f"{key}.metainfo has the classes {', '.join(classes)}, but the data has {', '.join(dataset.classes)}: "
            "data.rename renames or drops classes"
        )
    if not (path := Path(named.get("data_root", roots[0]), named.get("ann_file", ""))).exists():
        raise InsulatorError(f"{key}: there is no {path}")
    if "ann_file" in named:
        stems = _stems_in(path)
        holds = {name for name, part in dataset.splits.items() if part and all(r.path.stem in stems for r in part)}
        if split in holds or (split == "test" and "val" in holds):
            return None
        if split == "val" and "test" in holds:  # as in mmyolo's tutorials
            return (
                f"{key} names {path}, whose photos are the test split. `insulator test` scores those. Validation "
                "chooses best.pth and its thresholds, so it uses other photos"
            )
    elif path.resolve() in {Path(root).resolve() for root in roots}:
        return None
    raise InsulatorError(
        f"{key} names {path}, but {', '.join(roots)} has other {split} photos: splits are read from data_root, by "
        f"their files' names, as `insulator data check` shows. Remove {key}, or name the file after its split"
    )


def _stems_in(path: Path) -> set[str]:
    try:
        text = path.read_text("utf-8-sig")
        files = [each["file_name"] for each in json.loads(text)["images"]] if path.suffix == ".json" else text.split()
    except (ValueError, KeyError, TypeError) as error:
        raise InsulatorError(f"{path} is neither COCO's JSON nor a list of photos") from error
    return {Path(file).stem for file in files}
