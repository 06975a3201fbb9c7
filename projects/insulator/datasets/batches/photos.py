"""The datasets that the training loop and validation draw from."""

import os
import random
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform, Compose
from mmengine.registry import DATASETS, TRANSFORMS
from torch.utils.data import Dataset

import insulator.compat.libraries  # noqa: F401  # a spawned worker gets here without `register`
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.batches.augment import Synthetic
from insulator.datasets.batches.collate import Item
from insulator.datasets.batches.frames import frames_of
from insulator.datasets.batches.rendered import RenderedScenes
from insulator.datasets.batches.sampler import Draw
from insulator.datasets.record import Record
from insulator.datasets.source import Source
from insulator.datasets.synthetic import Scene
from insulator.inference.letterbox import Enhancement
from insulator.inference.spec import ModelSpec


class PixelCache:
    """Holds pixels in memory up to `budget` bytes, and the rest in a nameless file that vanishes with the process."""

    def __init__(self, decode: Callable[[int], np.ndarray], budget: int, folder: Path | str | None = None) -> None:
        self._decode, self._room = decode, budget
        self._held: dict[int, np.ndarray] = {}
        self._spilled: dict[int, tuple[int, tuple[int, ...]]] = {}  # offset and shape
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._lock = Lock()

    def __contains__(self, index: int) -> bool:
        return index in self._held or index in self._spilled

    def __getitem__(self, index: int) -> np.ndarray:
        if index in self._held:
            return self._held[index]
        if index in self._spilled:
            offset, shape = self._spilled[index]
            pixels = np.empty(shape, np.uint8)
            with self._lock:
                self._file.seek(offset)
                self._file.readinto(pixels.data.cast("B"))
            return pixels
        pixels = np.ascontiguousarray(self._decode(index))
        with self._lock:
            if pixels.nbytes <= self._room:
                self._held[index], self._room = pixels, self._room - pixels.nbytes
            else:
                offset = self._file.seek(0, 2)
                self._file.write(pixels.data)
                self._spilled[index] = offset, pixels.shape
        return pixels


class Split(Dataset[Any]):
    def __init__(self, source: dict[str, Any], split: str, synthetic_share: float | None = None) -> None:
        self._source, self._synthetic_share = Source(**source), synthetic_share
        dataset = self._source.load()
        self.records, self.metainfo = dataset.splits[split], {"classes": dataset.classes}

    def __len__(self) -> int:
        return len(self.records)

    @property
    def weights(self) -> np.ndarray:
        """With synthetic scenes, one more item, after the photos, stands for all of them."""
        real, share = self._source.weights(self.records), self._synthetic_share
        return np.r_[real / real.sum(), 1 / (1 / share - 1)] if share else real


@DATASETS.register_module()
class TrainingPhotos(Split):
    """Photos at the scale at which the model will see them, each decoded and enhanced once."""

    def __init__(
        self,
        *,
        source: dict[str, Any],
        spec: dict[str, Any],
        cache_gb: float,
        cache_dir: str,
        synthetic: dict[str, Any] | None = None,
        threads: int | None = None,
    ) -> None:
        super().__init__(source, "train", Synthetic(**synthetic).share if synthetic else None)
        self._spec = ModelSpec.from_dict(spec)
        by_record = [frames_of(record, self._spec) for record in self.records]
        self._frames = [frame for frames in by_record for frame in frames]
        self._starts = np.cumsum([0, *map(len, by_record)])
        shapes = [frame.shape for frame in self._frames]
        self._synthetic = Synthetic(**synthetic) if synthetic else None
        if self._synthetic:
            self._rendered = RenderedScenes(self._synthetic, self.records, self._spec)
            shapes.append(self._rendered.size)
        self._slot = max(shape[0] for shape in shapes), max(shape[1] for shape in shapes)
        self._cache = PixelCache(self._decode, int(cache_gb * 2**30), cache_dir)
        self._threads = ThreadPoolExecutor(threads or min(16, os.cpu_count() or 1))

    def __getitems__(self, draws: Sequence[Draw]) -> list[Item]:
        if not self._synthetic:
            return self._real(draws)
        drawn = [draw for draw in draws if draw.item == len(self)]
        rendered = self._threads.map(self._unpack, self._rendered.order(drawn), drawn)
        return [*self._real([draw for draw in draws if draw.item < len(self)]), *rendered]

    def _unpack(self, ordered: Future[Scene], draw: Draw) -> Item:
        scene = ordered.result()
        pixels = self._spec.enhancement(scene.pixels) if self._spec.enhancement else scene.pixels
        return Item(pixels, scene.boxes, self._rendered.labels[scene.labels], draw, self._slot, scene.axes)

    def _real(self, draws: Sequence[Draw]) -> list[Item]:
        """Threads rather than worker processes, so that there is one cache. Decoding releases the GIL."""
        chosen = [self._choose(draw) for draw in draws]
        list(self._threads.map(self._cache.__getitem__, {index for index in chosen if index not in self._cache}))
        return [
            Item(self._cache[index], self._frames[index].boxes, self._frames[index].labels, draw, self._slot)
            for index, draw in zip(chosen, draws, strict=True)
        ]

    def _choose(self, draw: Draw) -> int:
        """A photo's frames take turns."""
        start, end = self._starts[draw.item : draw.item + 2]
        return int(start + (draw.epoch + draw.position) % (end - start))

    def _decode(self, index: int) -> np.ndarray:
        frame = self._frames[index]
        pixels = Photo(frame.path).crop(frame.region, frame.scale)
        return self._spec.enhancement(pixels) if self._spec.enhancement else pixels


@DATASETS.register_module()
class PipelinePhotos(Split):
    """For a config that lists mmdet's transforms as `train_pipeline`."""

    def __init__(self, *, source: dict[str, Any], pipeline: Sequence[dict[str, Any]]) -> None:
        super().__init__(source, "train")
        try:
            self.pipeline = Compose(list(pipeline))
        except (KeyError, TypeError, ValueError, AssertionError) as error:
            raise InsulatorError(f"train_pipeline: {error}") from error

    def get_data_info(self, index: int) -> dict[str, Any]:
        record = self.records[index]
        pairs = zip(record.boxes.tolist(), record.labels.tolist(), strict=True)
        instances = [dict(bbox=box, bbox_label=label, ignore_flag=0) for box, label in pairs]
        return dict(
            img_path=str(record.path), img_id=index, height=record.height, width=record.width, instances=instances
        )

    def __getitem__(self, draw: Draw) -> Any:
        # The transforms draw from the global generators.
        np.random.seed([draw.seed, draw.epoch, draw.position])
        random.seed(np.random.random())
        # mmyolo's Mosaic asks `dataset` for more photos, and a transform may reject a photo by returning None.
        for index in (draw.item, *np.random.randint(len(self), size=100)):
            if (packed := self.pipeline({**self.get_data_info(index), "dataset": self})) is not None:
                return packed
        raise InsulatorError("train_pipeline rejected 100 photos in a row")


@DATASETS.register_module()
class ValidationPhotos(Split):
    """Records, for a loop that detects in whole photos."""

    def __init__(
        self, *, source: dict[str, Any], split: str = "val", pipeline: Any = None, lazy_init: bool = False
    ) -> None:
        """`init_detector` takes `pipeline` from the config, and with `lazy_init` builds this where no photos are."""
        self.metainfo = {}
        if not lazy_init:
            super().__init__(source, split)

    def __getitem__(self, index: int) -> Record:
        return self.records[index]


@TRANSFORMS.register_module()
class Enhance(BaseTransform):
    """Insulator-YOLO's enhancement as an mmdet transform."""

    def __init__(self, **settings: Any) -> None:
        self.enhancement = Enhancement(**settings)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        pixels = np.ascontiguousarray(results["img"].round().clip(0, 255), np.uint8)  # some transforms leave floats
        return {**results, "img": self.enhancement(pixels)}
