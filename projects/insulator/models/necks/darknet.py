"""The top-down neck of YOLOv3 and of the tiny YOLOs."""

from collections.abc import Sequence
from typing import Any

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.conv import Conv, resize_like
from insulator.models.necks.base import Neck


@MODELS.register_module()
class DarknetFPN(Neck):
    """`kernels` lists each level's convolutions, finest level first. A 1×1 before the last is half as wide as the rest.

    The next finer level branches off before the last convolution. `out_channels` holds each level's width, and `Neck`
    explains the rest.
    """

    def __init__(
        self,
        *,
        in_channels: Sequence[int],
        out_channels: Sequence[int],
        kernels: Sequence[Sequence[int]],
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.routes, self.trunks, self.ends = (nn.ModuleList() for _ in range(3))  # coarsest level first
        width = 0
        for lateral, out, (*inner, last) in reversed(list(zip(in_channels, out_channels, kernels, strict=True))):
            if width:
                self.routes.append(Conv(width, out // 2))
            width = lateral + (out // 2 if width else 0)
            trunk = nn.Sequential()
            for kernel in inner:
                previous, width = width, out // 2 if kernel == 1 else out
                trunk.append(Conv(previous, width, kernel))
            self.trunks.append(trunk)
            self.ends.append(Conv(width, out, last))
        self.finish(out_channels)

    def fuse(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        x = self.trunks[0](inputs[-1])
        outputs = [self.ends[0](x)]
        for i, lateral in enumerate(reversed(inputs[:-1]), start=1):
            x = self.trunks[i](torch.cat([resize_like(self.routes[i - 1](x), lateral), lateral], 1))
            outputs.insert(0, self.ends[i](x))
        return tuple(outputs)
