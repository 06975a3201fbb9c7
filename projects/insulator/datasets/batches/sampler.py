"""Which photos each step sees. It depends on the seed and the epoch alone, so a resumed run needs no state."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from mmengine.dist import get_dist_info
from mmengine.registry import DATA_SAMPLERS
from torch.utils.data import Sampler


class Draw(NamedTuple):
    item: int
    seed: int
    epoch: int
    position: int  # in the epoch, over all processes
    serial: int = 0  # how many draws this process has made before it, over all epochs


def steps_per_epoch(photos: int, batch_size: int) -> int:
    return math.ceil(photos / (batch_size * get_dist_info()[1]))


@DATA_SAMPLERS.register_module()
class FullBatchSampler(Sampler[Draw]):
    """Every batch is full, because a CUDA graph has one shape: the last one is topped up with photos seen before."""

    def __init__(self, dataset: Any, batch_size: int, seed: int) -> None:
        self._weights: np.ndarray = dataset.weights
        self._length = steps_per_epoch(len(dataset), batch_size) * batch_size
        self._seed, self._epoch = seed, 0

    def __len__(self) -> int:
        return self._length

    def set_epoch(self, epoch: int) -> None:
        self._epoch = epoch

    def __iter__(self) -> Iterator[Draw]:
        rank, processes = get_dist_info()
        rng, count = np.random.default_rng([self._seed, self._epoch]), self._length * processes
        # Evenly spaced marks on the shuffled weights: each photo comes as often as its share, to within one.
        order = rng.permutation(len(self._weights))
        marks = (np.arange(count) + rng.random()) / count * self._weights.sum()
        chosen = rng.permutation(order[np.searchsorted(np.cumsum(self._weights[order])[:-1], marks, side="right")])
        own = enumerate(range(rank, count, processes), self._epoch * self._length)
        return (Draw(int(chosen[at]), self._seed, self._epoch, at, serial) for serial, at in own)
