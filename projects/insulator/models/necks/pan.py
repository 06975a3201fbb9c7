"""YOLOv5's neck with replaceable parts, and ML-YOLOv5's MFPN (section 2.4), which adds to it."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from mmyolo.models.utils import make_round
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.core.errors import InsulatorError
from insulator.models.layers.conv import GroupedConv, layer_named, resize_like
from insulator.models.necks.base import Neck
from insulator.models.plugins import build_layer


@MODELS.register_module()
class CSPPAN(Neck):
    """With the defaults, this is `YOLOv5PAFPN`, on any number of levels. Parts are named by their registered type.

    `conv` changes widths and strides, and `block` follows each concatenation. `context` names, for each level, a layer
    that its input passes through first, or None. The outputs have the inputs' widths unless `out_channels` is given.
    `num_csp_blocks` times `deepen_factor` is each block's depth. `Neck` explains the rest.
    """

    joined = 2  # maps in each top-down concatenation

    def __init__(
        self,
        *,
        in_channels: Sequence[int],
        out_channels: Sequence[int] | None = None,
        deepen_factor: float = 1.0,
        num_csp_blocks: int = 3,
        block: str = "C3",
        conv: str = "CBS",
        context: Sequence[str | None] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        depth, make_block, make_conv = make_round(num_csp_blocks, deepen_factor), layer_named(block), layer_named(conv)
        widths = out_channels or in_channels
        if context is not None and len(context) != len(in_channels):
            raise InsulatorError(f"context needs one entry for each of the {len(in_channels)} levels")
        self.context = nn.ModuleList(
            build_layer(dict(type=name), channels) if name else nn.Identity()
            for name, channels in zip(context or [None] * len(in_channels), in_channels, strict=True)
        )
        self.reduce, self.top_down, self.down, self.bottom_up = (nn.ModuleList() for _ in range(4))
        width = in_channels[-1]
        for lateral, fine in reversed(list(zip(in_channels, widths, strict=True))[:-1]):
            self.reduce.insert(0, make_conv(width, fine))
            width = self.joined * fine // 2  # a top-down block halves its concatenation
            self.top_down.insert(0, make_block(lateral + (self.joined - 1) * fine, width, depth, shortcut=False))
        for fine, coarse in pairwise(widths):
            self.down.append(make_conv(width, fine, 3, 2))
            self.bottom_up.append(make_block(2 * fine, coarse, depth, shortcut=False))
            width = coarse
        self.finish([self.joined * widths[0] // 2, *widths[1:]])

    def fuse(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self._paths(inputs, [[] for _ in self.top_down])

    def _paths(self, inputs: Sequence[Tensor], extras: Sequence[Sequence[Tensor]]) -> tuple[Tensor, ...]:
        *laterals, x = (layer(level) for layer, level in zip(self.context, inputs, strict=True))
        reduced: list[Tensor] = []
        for i in reversed(range(len(laterals))):
            reduced.insert(0, self.reduce[i](x))
            x = self.top_down[i](torch.cat([resize_like(reduced[0], laterals[i]), laterals[i], *extras[i]], 1))
        outputs = [x]
        for down, block, coarser in zip(self.down, self.bottom_up, reduced, strict=True):
            outputs.append(block(torch.cat([down(outputs[-1]), coarser], 1)))
        return tuple(outputs)


@MODELS.register_module()
class MFPN(CSPPAN):
    """Each top-down concatenation also takes the backbone's next finer map, through a strided grouped convolution.

    The finest input serves only for that: P2 to P5 go in, and P3 to P5 come out. The settings are `CSPPAN`'s.
    """

    joined = 3

    def __init__(self, *, in_channels: Sequence[int], out_channels: Sequence[int] | None = None, **kwargs: Any) -> None:
        if len(in_channels) < 4:
            raise InsulatorError("MFPN needs the maps P2 to P5: give the backbone out_indices=(1, 2, 3, 4)")
        super().__init__(in_channels=in_channels[1:], out_channels=out_channels, **kwargs)
        widths = out_channels or in_channels[1:]
        self.shallow = nn.ModuleList(GroupedConv(in_channels[i], widths[i], 3, 2) for i in range(len(widths) - 1))
        if self.freeze_all:
            self.freeze([self.shallow])

    def fuse(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self._paths(inputs[1:], [[conv(inputs[i])] for i, conv in enumerate(self.shallow)])
