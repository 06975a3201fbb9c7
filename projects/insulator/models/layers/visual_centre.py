"""The explicit visual centre of the Centralized Feature Pyramid (Quan et al., arXiv 2210.02093), used by GC-YOLO."""

import torch
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.layers.conv import Conv
from insulator.models.layers.csp import Bottleneck


class Codebook(nn.Module):
    """For each codeword, the mean residual of the map's cells, each counted by its soft assignment to that word."""

    def __init__(self, channels: int, words: int) -> None:
        super().__init__()
        bound = (words * channels) ** -0.5
        self.words = nn.Parameter(torch.empty(words, channels).uniform_(-bound, bound))
        self.sharpness = nn.Parameter(torch.rand(words))

    def forward(self, x: Tensor) -> Tensor:
        cells = x.flatten(2).transpose(1, 2)  # (B, N, C)
        distances = cells.square().sum(2, keepdim=True) - 2 * cells @ self.words.T + self.words.square().sum(1)
        shares = (-self.sharpness * distances).softmax(2).transpose(1, 2)  # (B, K, N)
        # A mean where the original has a sum, so that the gate does not change with the size of the photo.
        return (shares @ cells - shares.sum(2, keepdim=True) * self.words) / cells.shape[1]  # (B, K, C)


@MODELS.register_module()
class EVCBlock(nn.Module):
    """A 7×7 stem, then a light MLP beside a channel gate that a codebook drives."""

    def __init__(self, in_channels: int, words: int = 64) -> None:
        super().__init__()
        self.stem = Conv(in_channels, in_channels, 7)
        self.mix_places = nn.Sequential(
            nn.GroupNorm(1, in_channels), Conv(in_channels, in_channels, 3, groups=in_channels)
        )
        self.mix_channels = nn.Sequential(
            nn.GroupNorm(1, in_channels),
            nn.Conv2d(in_channels, 4 * in_channels, 1),
            nn.GELU(),
            nn.Conv2d(4 * in_channels, in_channels, 1),
        )
        self.encode = nn.Sequential(
            Bottleneck(in_channels, shortcut=True, hidden=in_channels // 4),
            Conv(in_channels, in_channels),
            Codebook(in_channels, words),
            nn.BatchNorm1d(words),
            nn.ReLU(),
        )
        self.gate = nn.Linear(in_channels, in_channels)
        self.join = nn.Conv2d(2 * in_channels, in_channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        mixed = x + self.mix_places(x)
        mixed = mixed + self.mix_channels(mixed)
        gate = self.gate(self.encode(x).mean(1)).sigmoid()[:, :, None, None]
        return self.join(torch.cat([mixed, x + x * gate], 1))
