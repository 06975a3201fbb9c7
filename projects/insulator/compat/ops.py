"""A stand-in for `mmcv._ext`, which mmdet imports and mmcv-lite lacks."""

import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import NoReturn

from torch import Tensor
from torchvision.ops import nms

_NAME = "mmcv._ext"


class _Ops(ModuleType):
    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        return nms(boxes + boxes.new_tensor([0, 0, offset, offset]), scores, iou_threshold)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: object, **kwargs: object) -> NoReturn:
            raise NotImplementedError(f"the operator {name} needs compiled mmcv, and mmcv-lite is installed")

        return missing


def install() -> None:
    if find_spec(_NAME) is None:
        sys.modules[_NAME] = _Ops(_NAME)
        sys.modules[_NAME].__spec__ = ModuleSpec(_NAME, None)
