"""Any of timm's feature extractors as a backbone."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
from mmengine.model import BaseModule
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.core.errors import InsulatorError


@MODELS.register_module()
class TimmBackbone(BaseModule):
    def __init__(
        self,
        *,
        name: str,
        pretrained: bool | str = False,
        strides: Sequence[int] = (4, 8, 16, 32),
        drop_path: float = 0.0,
        drop_last_block: bool = False,
    ) -> None:
        """`pretrained` is True for the hub's ImageNet weights, or a file that holds them.

        Only `init_weights` fetches them, so a model that is loaded from a checkpoint downloads nothing.
        `drop_last_block` leaves out the wide 1×1 layer that ends the MobileNets, which serves only their classifier.
        """
        super().__init__()
        self.name, self.pretrained = name, pretrained
        features: Any = timm.create_model(name, features_only=True, drop_path_rate=drop_path)
        if drop_last_block:
            features.blocks[-1] = nn.Identity()
        self.features: nn.Module = features
        self._levels = [features.feature_info.reduction().index(stride) for stride in strides]

    def init_weights(self) -> None:
        if not self.pretrained:
            return
        source = dict(file=self.pretrained) if isinstance(self.pretrained, str) else None
        if source and not Path(source["file"]).is_file():
            raise InsulatorError(f"{self.pretrained}: no such file of backbone weights")
        logging.getLogger("timm").setLevel(logging.ERROR)  # it warns that the classifier's weights are not used
        try:
            trained = timm.create_model(self.name, pretrained=True, features_only=True, pretrained_cfg_overlay=source)
        except (OSError, RuntimeError) as error:
            raise InsulatorError(
                f"could not get the weights of {self.name} ({str(error).splitlines()[0]}). Offline, download "
                f"model.safetensors from huggingface.co/timm/{self.name} and set model.backbone.pretrained to its path"
            ) from error
        weights = trained.state_dict()
        self.features.load_state_dict({key: weights[key] for key in self.features.state_dict()})

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        maps = self.features(images)
        return tuple(maps[level] for level in self._levels)
