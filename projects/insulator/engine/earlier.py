"""Checkpoints of Insulator-RT from release 0.1, when it cut crops and had no string map.

A checkpoint holds no config, and the configs that trained these now inherit a network with more layers.
"""

from collections.abc import Mapping
from copy import deepcopy

from mmengine import Config
from torch import Tensor, nn

_STRING_MAP = "bbox_head.strings."
_ADDED = (_STRING_MAP, "neck.refine.")


def _predates_strips(weights: Mapping[str, Tensor]) -> bool:
    return not any(name.startswith(_STRING_MAP) for name in weights)


def config_for(config: Config, weights: Mapping[str, Tensor]) -> Config:
    """`config`, or what it meant when these weights were trained."""
    if config.model.get("bbox_head", {}).get("type") != "StringHead" or not _predates_strips(weights):
        return config
    config = deepcopy(config)
    config.model.bbox_head.type = "AnchorFreeHead"
    config.model.neck.pop("depth", None)
    return config


def with_added_layers(weights: dict[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """To train on from earlier weights, the new layers start as they were built, where they change no box."""
    if not _predates_strips(weights):
        return weights
    return {name: value for name, value in model.state_dict().items() if name.startswith(_ADDED)} | weights
