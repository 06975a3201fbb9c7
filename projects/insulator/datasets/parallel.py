"""Running one job for each photo on all cores. Decoders release the interpreter lock, so threads are enough."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from tqdm import tqdm


def for_each_photo[Item, Result](job: Callable[[Item], Result], items: Sequence[Item], title: str) -> list[Result]:
    """The results in order. A terminal shows progress once the work has taken a second."""
    pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, 8))
    try:
        return list(tqdm(pool.map(job, items), title, len(items), leave=False, unit="photo", delay=1, disable=None))
    finally:
        pool.shutdown(cancel_futures=True)
