"""BiFPN's learned mix of maps."""

import torch
from torch import Tensor, nn


class WeightedSum(nn.Module):
    """The weights are a softmax, so they stay positive and sum to exactly 1. They start equal."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.logits = nn.Parameter(torch.zeros(count))

    def forward(self, *maps: Tensor) -> Tensor:
        weights = self.logits.softmax(0)
        total = maps[0] * weights[0]
        for index in range(1, len(maps)):
            total = total + maps[index] * weights[index]
        return total
