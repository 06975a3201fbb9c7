"""Synthetic scenes for training, rendered while it runs."""

import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

import numpy as np
from mmengine.dist import get_dist_info

from insulator.datasets.batches.augment import Synthetic
from insulator.datasets.batches.sampler import Draw
from insulator.datasets.record import Record
from insulator.datasets.synthetic import CLASSES, VARIED, Scene, Style, render
from insulator.datasets.synthetic.surroundings import backdrops_of
from insulator.datasets.synthetic.write import Renderers
from insulator.inference.runtimes import cores
from insulator.inference.spec import ModelSpec

_WINDOW = 1024  # a step draws from this many of the latest scenes
_AHEAD = 16  # scenes for each core, rendered before they are needed


class RenderedScenes:
    """Which scene a draw gets depends on the seed and the step alone, so a resumed run sees the same."""

    def __init__(
        self,
        settings: Synthetic,
        records: Sequence[Record],
        spec: ModelSpec,
        style: Style = VARIED,
        side: int | None = None,
    ) -> None:
        names = (spec.string_class, *CLASSES[1:])
        self.labels = np.array([spec.classes.index(name) if name in spec.classes else -1 for name in names])
        # A defect that the dataset has no class for would be taught as sound.
        has_broken, has_flashover = (self.labels[1:] >= 0).tolist()
        style = replace(style, damage=style.damage * has_broken, marks=settings.marks and has_flashover)
        self.size = (side or max(64, round(spec.size * 0.8)),) * 2
        backdrops = backdrops_of([*records, *settings.empty_photos()])
        self._render = partial(render, size=self.size, style=style, backdrops=backdrops)
        self._per_draw = settings.share / settings.uses
        self._renderers: Renderers | None = None
        self._scenes: dict[int, Future[Scene]] = {}

    def order(self, draws: Sequence[Draw]) -> list[Future[Scene]]:
        if not draws:
            return []
        rank, processes = get_dist_info()
        if self._renderers is None:
            self._renderers = Renderers(self._render, max(1, (cores() - 1) // processes))
            weakref.finalize(self, self._renderers.close)
        seed, newest = draws[0].seed, _AHEAD + int(draws[0].serial * self._per_draw)
        oldest = max(0, newest - _WINDOW)
        wanted = np.random.default_rng([seed, draws[0].serial, rank]).integers(oldest, newest, len(draws)).tolist()
        self._scenes = {index: scene for index, scene in self._scenes.items() if index >= oldest}
        for index in (*wanted, *range(newest, newest + _AHEAD * cores())):
            if index not in self._scenes:
                self._scenes[index] = self._renderers.submit((seed, rank, index))
        return [self._scenes[index] for index in wanted]
