"""Gates that weigh a map's channels and places. Equation numbers are Insulator-YOLO's.

Each fits `plugins`, here and in mmyolo's backbones. Its hidden layer is `reduction` times narrower than the map.
"""

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.conv import Conv


def _channel_mlp(channels: int, reduction: int) -> nn.Sequential:
    hidden = max(channels // reduction, 1)
    return nn.Sequential(nn.Conv2d(channels, hidden, 1), nn.ReLU(inplace=True), nn.Conv2d(hidden, channels, 1))


@MODELS.register_module()
class SqueezeExcitation(nn.Module):
    """Eq. 14-16 (Hu et al., arXiv 1709.01507)."""

    def __init__(self, in_channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.mlp = _channel_mlp(in_channels, reduction)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.mlp(x.mean((2, 3), keepdim=True)).sigmoid()


@MODELS.register_module("BlockAttention")  # mmyolo has taken the name
class CBAM(nn.Module):
    """Eq. 18-21 (Woo et al., arXiv 1807.06521).

    mmyolo's computes the same, but by adaptive max pooling, whose gradient on a GPU is not deterministic.
    """

    def __init__(self, in_channels: int, reduction: int = 16) -> None:
        super().__init__()
        self.mlp = _channel_mlp(in_channels, reduction)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def channel_gate(self, x: Tensor) -> Tensor:
        return (self.mlp(x.mean((2, 3), keepdim=True)) + self.mlp(x.amax((2, 3), keepdim=True))).sigmoid()

    def spatial_gate(self, x: Tensor) -> Tensor:
        return self.spatial(torch.cat([x.mean(1, keepdim=True), x.amax(1, keepdim=True)], 1)).sigmoid()

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.channel_gate(x)
        return x * self.spatial_gate(x)


@MODELS.register_module()
class SerialParallelAttention(CBAM):
    """Our reading of MI-YOLO's attention: CBAM's two gates one after the other, plus each of them alone."""

    def forward(self, x: Tensor) -> Tensor:
        by_channel = x * self.channel_gate(x)
        return by_channel * self.spatial_gate(by_channel) + by_channel + x * self.spatial_gate(x)


@MODELS.register_module()
class CoordinateAttention(nn.Module):
    """A gate for each row and one for each column (Hou et al., arXiv 2103.02907)."""

    def __init__(self, in_channels: int, reduction: int = 32) -> None:
        super().__init__()
        hidden = max(in_channels // reduction, 8)
        self.squeeze = Conv(in_channels, hidden, act=nn.Hardswish)
        self.rows = nn.Conv2d(hidden, in_channels, 1)
        self.columns = nn.Conv2d(hidden, in_channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        height = x.shape[2]
        lines = self.squeeze(torch.cat([x.mean(3), x.mean(2)], 2)[..., None])  # (B, hidden, H + W, 1)
        rows, columns = self.rows(lines[:, :, :height]), self.columns(lines[:, :, height:]).transpose(2, 3)
        return x * rows.sigmoid() * columns.sigmoid()
