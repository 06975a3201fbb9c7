"""Importing this makes mmdet and mmyolo work with mmcv-lite and current torch."""

import sys
import warnings
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import NoReturn

from torch import Tensor
from torchvision.ops import nms

from insulator.compat import detectors, platforms

_NAME = "mmcv._ext"


class _Ops(ModuleType):
    """A stand-in for `mmcv._ext`, which mmdet imports and mmcv-lite lacks."""

    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        return nms(boxes + boxes.new_tensor([0, 0, offset, offset]), scores, iou_threshold)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(f"the operator {name} needs compiled mmcv, and mmcv-lite is installed")

        return missing


def install_ops() -> None:
    if find_spec(_NAME) is None:
        sys.modules[_NAME] = _Ops(_NAME)
        sys.modules[_NAME].__spec__ = ModuleSpec(_NAME, None)


install_ops()
platforms.install()
detectors.install()
warnings.filterwarnings("ignore", "torch.meshgrid")  # mmdet's priors rely on the default indexing
warnings.filterwarnings("ignore", "`torch.cuda.amp.autocast", FutureWarning)  # in RTMDet and YOLOX
