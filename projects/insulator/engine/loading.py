"""A config's model, untrained or with a checkpoint's weights."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from mmengine import Config, ConfigDict
from mmengine.registry import init_default_scope
from torch import nn

from insulator.config.data import spec_of
from insulator.config.expand import MODELS, model_of
from insulator.core.errors import InsulatorError
from insulator.engine.checkpoint import find_checkpoint, load_weights, read_checkpoint
from insulator.engine.device import choose_device
from insulator.engine.earlier import config_for
from insulator.inference.detector import Detector
from insulator.inference.spec import ModelSpec
from insulator.models.network import as_network


@dataclass(frozen=True)
class Trained:
    model: nn.Module
    presets: dict[str, ModelSpec]
    path: Path

    @property
    def spec(self) -> ModelSpec:
        return self.presets["default"]

    def detector(self, preset: str = "default") -> Detector:
        if preset not in self.presets:
            raise InsulatorError(f"the config has no preset {preset}, only {', '.join(self.presets)}")
        return Detector(as_network(self.model), self.presets[preset])


def build_model(config: Config, num_classes: int) -> nn.Module:
    init_default_scope("mmyolo")
    return MODELS.build(ConfigDict(model_of(config, num_classes)))


def load_trained(config: Config, checkpoint: str | Path) -> Trained:
    """Classes and thresholds come from the checkpoint, and so does a size that was given to training as a flag."""
    path = find_checkpoint(checkpoint)
    content = read_checkpoint(path)
    meta, classes = content["meta"], tuple(content["meta"]["classes"])
    config = config_for(config, content["state_dict"])
    if meta["size_from_flag"] and not getattr(config, "size_from_flag", True):
        config = deepcopy(config)
        config.image_size = meta["size"]
    model = build_model(config, len(classes))
    load_weights(model, content["state_dict"], path)
    presets = {}
    for name in ("default", *(config.get("presets") or ())):
        spec = spec_of(config, classes, name)
        learned = meta["thresholds"].get(name, meta["thresholds"].get("default", {}))
        presets[name] = replace(spec, thresholds=learned | spec.thresholds)
    nn.Module.to(model.to(choose_device()), memory_format=torch.channels_last)
    return Trained(model.eval(), presets, path)
