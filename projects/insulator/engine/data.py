"""What a config says about its data, and about how its model is run."""

from typing import Any

from mmengine import Config

from insulator.core.spec import ModelSpec
from insulator.datasets.record import Dataset
from insulator.datasets.source import Source


def source_of(config: Config) -> Source:
    return Source(root=config.data_root, **(config.to_dict().get("data") or {}))


def dataset_of(config: Config) -> Dataset:
    return source_of(config).load()


def spec_of(config: Config, classes: tuple[str, ...], preset: str = "default") -> ModelSpec:
    plain = config.to_dict()
    changes: dict[str, Any] = {} if preset == "default" else plain["presets"][preset]
    spec = {"classes": classes, "size": config.image_size, **(plain.get("inference") or {}), **changes}
    spec["thresholds"] = {name: value for name, value in (spec.get("thresholds") or {}).items() if name in classes}
    return ModelSpec.from_dict(spec)
