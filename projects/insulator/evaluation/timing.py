"""Latency, measured the same way for every model."""

import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle
from statistics import median

import numpy as np

from insulator.core.photo import Photo
from insulator.datasets.record import Record
from insulator.evaluation.outputs import spread
from insulator.inference.detector import Detector, Network

_LEAST_CALLS, _MOST_CALLS = 5, 100
_SECONDS = 1.5  # between those two, stop after this long


def network_ms(network: Network, size: int) -> float:
    """One `size` × `size` image, from bytes in host memory to boxes and scores in host memory, before NMS."""
    pixels = np.random.default_rng(0).integers(0, 256, (1, size, size, 3), np.uint8)
    return _median_ms([partial(network, pixels)] * 2)


def photo_ms(detector: Detector, records: Sequence[Record], min_score: float) -> float:
    """One photo at a time from its file to its findings: decoding, enhancement, every pass and NMS."""

    def detect(record: Record) -> None:
        detector([Photo(record.path)], min_score)

    return _median_ms([partial(detect, records[index]) for index in spread(len(records), _LEAST_CALLS)])


def _median_ms(calls: Sequence[Callable[[], object]]) -> float:
    for call in calls:  # runtimes prepare for each new shape
        call()
    seconds: list[float] = []
    for call in cycle(calls):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
        if len(seconds) >= _MOST_CALLS or (len(seconds) >= _LEAST_CALLS and sum(seconds) >= _SECONDS):
            break
    return 1000 * median(seconds)
