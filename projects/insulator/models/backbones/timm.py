"""Any of timm's feature extractors as a backbone, and timm's weights for the backbones of other libraries."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
from mmengine.runner import CheckpointLoader
from mmyolo.registry import MODELS
from timm.models import load_state_dict_from_hf
from torch import Tensor, nn

from insulator.core.errors import InsulatorError
from insulator.models.backbones.staged import STAGE_COUNT, Backbone
from insulator.models.plugins import build_plugins


@CheckpointLoader.register_scheme(prefixes="timm://", force=True)
def _hub_weights(address: str, map_location: object = None) -> dict[str, Tensor]:
    """For `init_cfg=dict(type="Pretrained", checkpoint="timm://NAME")`, which suits mmdet's ResNet and VGG."""
    name = address.removeprefix("timm://")
    with _fetching(name, "model.backbone.init_cfg.checkpoint"):
        return load_state_dict_from_hf(f"timm/{name}", weights_only=True)


@CheckpointLoader.register_scheme(prefixes=r".+\.safetensors$", force=True)
def _saved_weights(path: str, map_location: object = None) -> dict[str, Tensor]:
    if not Path(path).is_file():
        raise InsulatorError(f"{path}: no such file of backbone weights")
    return timm.models.load_state_dict(path)


@contextmanager
def _fetching(name: str, setting: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise InsulatorError(
            f"could not get the weights of {name} ({str(error).splitlines()[0]}). Offline, download "
            f"model.safetensors from huggingface.co/timm/{name} and set {setting} to its path"
        ) from error


@MODELS.register_module()
class TimmBackbone(Backbone):
    """`name` is timm's, `strides` are those of the maps that the neck gets, and `drop_path` is stochastic depth.

    `pretrained` is True for the hub's ImageNet weights, or a file that holds them. Only `init_weights` fetches them, so
    a model that is loaded from a checkpoint downloads nothing. `drop_last_block` leaves out the wide 1×1 layer that
    ends the MobileNets, which serves only their classifier. `Backbone` explains `plugins` and `frozen_stages`.
    """

    def __init__(
        self,
        *,
        name: str,
        pretrained: bool | str = False,
        strides: Sequence[int] = (4, 8, 16, 32),
        drop_path: float = 0.0,
        drop_last_block: bool = False,
        plugins: Sequence[dict] | dict | None = None,
        frozen_stages: int = -1,
    ) -> None:
        super().__init__(frozen_stages)
        self.name, self.pretrained = name, pretrained
        features: Any = timm.create_model(name, features_only=True, drop_path_rate=drop_path)
        if drop_last_block:
            features.blocks[-1] = nn.Identity()
        self.features: nn.Module = features
        self._levels = [features.feature_info.reduction().index(stride) for stride in strides]
        if plugins or frozen_stages >= 0:
            self._adapt(plugins or [], features.feature_info.reduction())

    def _adapt(self, plugins: Sequence[dict] | dict, strides: Sequence[int]) -> None:
        """timm's families arrange their modules in many ways, so one pass shows where each stage ends."""
        ran: list[tuple[nn.Module, object]] = []
        hooks = [each.register_forward_hook(lambda m, _, out: ran.append((m, out))) for each in self.features.modules()]
        with torch.no_grad():
            maps = self.features.eval()(torch.zeros(1, 3, 128, 128))
        self.features.train()
        for hook in hooks:
            hook.remove()
        ends = {
            stage: (max(index for index, (_, out) in enumerate(ran) if out is x), x.shape[1])
            for stride, x in zip(strides, maps, strict=True)
            if (stage := stride.bit_length() - 2) <= STAGE_COUNT and stride <= strides[max(self._levels)]
        }
        widths = {stage - 1: width for stage, (_, width) in ends.items()}
        for place, layers in build_plugins(plugins, widths, STAGE_COUNT).items():
            self.plugins[str(place + 1)] = layers
            ran[ends[place + 1][0]][0].register_forward_hook(partial(_followed_by, layers))
        if self.frozen_stages >= 0:
            if self.frozen_stages not in ends:
                raise InsulatorError(f"frozen_stages must be -1 or one of {list(ends)} for {self.name}")
            self.freeze_stages(module for module, _ in ran[: ends[self.frozen_stages][0] + 1])

    def init_weights(self) -> None:
        if self.plugins:
            self.plugins.init_weights()
        if not self.pretrained:
            return
        weights = pretrained_model(self.name, self.pretrained, "model.backbone", features_only=True).state_dict()
        self.features.load_state_dict({key: weights[key] for key in self.features.state_dict()})

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = self.features(images)
        return tuple(maps[level] for level in self._levels)


def pretrained_model(name: str, pretrained: bool | str, setting: str, **options: Any) -> nn.Module:
    """`pretrained` is True or a file, and `setting` names the part of the config that holds it."""
    source = dict(file=pretrained) if isinstance(pretrained, str) else None
    if source and not Path(source["file"]).is_file():
        raise InsulatorError(f"{pretrained}: no such file of backbone weights")
    logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the classifier's weights are not used
    with _fetching(name, f"{setting}.pretrained"):
        return timm.create_model(name, pretrained=True, pretrained_cfg_overlay=source, **options)


def _followed_by(layers: nn.Module, _module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    return layers(output)
