"""Insulator-RT's head: boxes, and a map of where strings lie, which way they run and how large their discs are."""

from collections.abc import Sequence
from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, softplus

from insulator.inference.string_map import STRIDE, UNIT_RADIUS
from insulator.models.heads.anchor_free import AnchorFreeHead
from insulator.models.heads.padded import PaddedTargets, StringTargets

_LEAST_HALF_WIDTH = 3.0  # pixels; a thinner string might cover no cell's centre
_MISTAKEN = 3.0  # more weight for a cell that is wrongly taken for string, because each false string costs a strip
_SLICES = 8  # of a real string's box, across its length


@MODELS.register_module()
class StringHead(AnchorFreeHead):
    """It has the settings of `AnchorFreeHead`."""

    def __init__(
        self, *, num_classes: int, in_channels: Sequence[int], strides: Sequence[int] = (8, 16, 32), **settings: Any
    ) -> None:
        super().__init__(num_classes=num_classes, in_channels=in_channels, strides=strides, **settings)
        finer = strides[0] // STRIDE
        last = nn.Conv2d(32, 4 * finer**2, 1)
        nn.init.normal_(last.weight, std=0.01)
        last.bias.data.zero_()[: finer**2] = -3  # type: ignore[union-attr]
        hidden = ConvModule(in_channels[0], 32, 3, padding=1, norm_cfg=dict(type="BN"))
        self.strings = nn.Sequential(hidden, last, nn.PixelShuffle(finer))

    def string_map(self, levels: Sequence[Tensor]) -> Tensor:
        """(B, 4, H, W), as `inference.string_map` describes it."""
        return self.strings(levels[0])

    def loss(self, x: Sequence[Tensor], batch_data_samples: Any) -> dict[str, Tensor]:
        losses, predicted = super().loss(x, batch_data_samples), self.string_map(x)
        if (targets := getattr(batch_data_samples, "strings", None)) is None:  # a batch from mmdet's transforms
            return losses | {"loss_mask": 0 * predicted.mean()}  # with several processes, each weight needs a gradient
        with torch.autocast(x[0].device.type, enabled=False):
            return losses | string_losses(predicted.float(), targets)

    def labelled(self, points: Tensor, targets: PaddedTargets) -> Tensor | float:
        """A tile that was turned has lost its strings' boxes, so there the string class learns nothing."""
        if targets.strings is None:
            return 1.0
        turned = targets.strings.turned.gather(1, _tiles(points, targets.strings.splits))  # (B, N)
        return ~(turned[..., None] & (torch.arange(self.num_classes, device=points.device) == targets.strings.label))


def _tiles(points: Tensor, splits: Tensor) -> Tensor:
    """The (B, N) tile that each of (N, 2) points lies in."""
    beyond = points >= splits[:, None]
    return beyond[..., 0] + 2 * beyond[..., 1]


def string_losses(predicted: Tensor, targets: StringTargets) -> dict[str, Tensor]:
    """Synthetic strings teach all four channels. A real box teaches that each slice of it holds some string."""
    rows, columns = ((torch.arange(n, device=predicted.device) + 0.5) * STRIDE for n in predicted.shape[2:])
    points = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1)  # (N, 2)
    logits, *geometry = predicted.flatten(2).unbind(1)  # each (B, N)

    starts, ends, (halves, radii) = targets.spans[..., :2], targets.spans[..., 2:4], targets.spans[..., 4:].unbind(-1)
    lengths = (ends - starts).norm(dim=-1).clamp(min=1e-3)  # (B, K)
    cos, sin = ((ends - starts) / lengths[..., None]).unbind(-1)
    halves = halves.clamp(min=_LEAST_HALF_WIDTH)

    def offsets(x: Tensor, y: Tensor) -> Tensor:
        """(B, K, N): how far each cell lies from each span's middle, in units of the vector (x, y)."""
        middles = (starts + ends) / 2
        across, down = x[..., None] * (columns - middles[..., :1]), y[..., None] * (rows - middles[..., 1:])
        return (down[..., None] + across[:, :, None]).flatten(2)

    along, beside = offsets(2 * cos / lengths, 2 * sin / lengths), offsets(-sin / halves, cos / halves)
    inside = (
        (along.abs() <= 1)
        & (beside.abs() <= 1)
        & (targets.span_tiles[..., None] == _tiles(points, targets.splits)[:, None])
    )
    covered, owner = inside.max(1)  # (B, N)
    cos, sin, radius = (values.gather(1, owner) for values in (cos, sin, radii))
    exact, boxed = covered & (radius > 0), covered & (radius == 0)

    # A thin string has few cells, and must count as much as a thick one.
    weight = exact * (UNIT_RADIUS / radius.clamp(min=_LEAST_HALF_WIDTH))
    mistaken = _MISTAKEN * logits.detach().sigmoid() * ~covered
    mask = binary_cross_entropy_with_logits(logits, exact.float(), reduction="none") * ~boxed * (1 + weight + mistaken)
    wanted = cos**2 - sin**2, 2 * sin * cos, torch.log(radius.clamp(min=1e-3) / UNIT_RADIUS)
    errors = sum((value - target).abs() for value, target in zip(geometry, wanted, strict=True))

    place = ((along.gather(1, owner[:, None])[:, 0] + 1) / 2 * _SLICES).long().clamp(0, _SLICES - 1)
    slices, count = owner * _SLICES + place, lengths.shape[1] * _SLICES
    best = logits.new_full((len(logits), count), -20).scatter_reduce(1, slices, logits.masked_fill(~boxed, -20), "amax")
    seen = logits.new_zeros(len(logits), count).scatter_add_(1, slices, boxed.float())
    # The string may lie in the part of a slice that the crop has cut off.
    whole = (seen > 0) & (seen >= 0.85 * (2 * halves * lengths / _SLICES / STRIDE**2).repeat_interleave(_SLICES, 1))
    return {
        "loss_mask": 8 * mask.mean() + 0.3 * (softplus(1 - best) * whole).sum() / whole.sum().clamp(min=1),
        "loss_geometry": (errors * weight).sum() / weight.sum().clamp(min=1),
    }
