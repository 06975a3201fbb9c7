"""Rendering many scenes on all cores, and writing them as a dataset."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from pathlib import Path

import cv2
from tqdm import tqdm

from insulator.core.labels import yolo_text, yolo_yaml
from insulator.datasets.record import Record
from insulator.datasets.synthetic.scene import CLASSES, EASY, Scene, Style, render
from insulator.datasets.synthetic.surroundings import Backdrop
from insulator.datasets.write import publish, staging
from insulator.inference.runtimes import cores

_WORTH_PROCESSES = 64  # scenes; starting a process costs as much as a few dozen
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
Render = Callable[[Sequence[int]], Scene]  # from a seed
_own: Render  # a worker's, sent to it once


class Renderers:
    """Processes that render in one style. Threads would gain little, because most of the time goes to small calls."""

    def __init__(self, render: Render, workers: int) -> None:
        from loky import ProcessPoolExecutor  # which the install for inspection lacks

        self._pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(render,), env=_ONE_THREAD)

    def submit(self, seed: Sequence[int]) -> Future[Scene]:
        return self._pool.submit(_render, seed)

    def close(self) -> None:
        self._pool.shutdown(kill_workers=True)


def _start(render: Render) -> None:
    global _own
    _own = render
    cv2.setNumThreads(1)
    if hasattr(os, "nice"):
        os.nice(5)  # the process that feeds a GPU comes first


def _render(seed: Sequence[int]) -> Scene:
    return _own(seed)


def _render_all(render: Render, seeds: Sequence[Sequence[int]]) -> Iterator[Scene]:
    if len(seeds) < _WORTH_PROCESSES:
        yield from map(render, seeds)
        return
    with closing(Renderers(render, cores())) as renderers:
        for start in range(0, len(seeds), 1024):  # so that finished scenes do not pile up
            yield from (each.result() for each in [renderers.submit(seed) for seed in seeds[start : start + 1024]])


def write_scenes(
    out: Path,
    *,
    counts: Mapping[str, int],
    size: tuple[int, int] = (320, 240),
    style: Style = EASY,
    backdrops: Sequence[Backdrop] = (),
    seed: int = 0,
) -> Path:
    """Render `counts[split]` scenes for each split, in YOLO layout. `out` appears only once it is complete."""
    names = [(split, index) for split, count in counts.items() for index in range(count)]
    seeds = [(seed, index, *split.encode()) for split, index in names]
    scenes = _render_all(partial(render, size=size, style=style, backdrops=backdrops), seeds)
    with staging(out) as temporary:
        folder = temporary / "dataset"
        shown = tqdm(scenes, "Rendering", len(names), leave=False, unit="scene", delay=1, disable=None)
        for scene, (split, index) in zip(shown, names, strict=True):
            photo = folder / "images" / split / f"synthetic_{split}_{index:04}.jpg"
            labels = folder / "labels" / split / f"{photo.stem}.txt"
            for path in (photo, labels):
                path.parent.mkdir(parents=True, exist_ok=True)
            photo.write_bytes(scene.jpeg)
            labels.write_text(yolo_text(Record(photo, *size, scene.boxes, scene.labels)))
        (folder / "data.yaml").write_text(yolo_yaml(CLASSES if style.marks else CLASSES[:2], counts))
        publish(folder, out)
    return out
