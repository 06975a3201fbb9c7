"""Training batches as the network gets them: cut, mixed, coloured and fogged, with the boxes that it must learn."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from mmengine import Config
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from mmyolo.registry import MODELS
from PIL import Image

from insulator.config.data import dataset_of, source_of
from insulator.config.expand import resolve
from insulator.core.drawing import draw_boxes, legible, sheet_of
from insulator.core.errors import InsulatorError
from insulator.evaluation.outputs import keep_out_of_dataset
from insulator.models.heads.padded import PaddedTargets
from insulator.viewers.pictures import check_free, save

_COLUMNS = 4


def write_batches(config: Config, out: Path, batches: int = 2, epoch: int = 1) -> list[Path]:
    """A picture for each of the first `batches` that training draws from `epoch` on, which counts from 1."""
    if batches < 1 or epoch < 1:
        raise InsulatorError("--batches and --epoch must be at least 1")
    keep_out_of_dataset(source_of(config).roots, out=out)
    paths = [out / f"batch_{number}.jpg" for number in range(1, batches + 1)]
    check_free(*paths)
    dataset = dataset_of(config)
    with TemporaryDirectory() as scratch:  # for the cache of decoded photos
        resolved = resolve(config, dataset, Path(scratch))
        init_default_scope(resolved.default_scope)
        preprocessor = MODELS.build(resolved.model.data_preprocessor)
        for path, batch in zip(paths, _batches(resolved, epoch - 1), strict=False):
            with torch.no_grad():
                inputs, targets = map(preprocessor(batch, training=True).get, ("inputs", "data_samples"))
            pixels = (inputs * preprocessor.std + preprocessor.mean).round().clamp(0, 255).byte().permute(0, 2, 3, 1)
            pixels = pixels if preprocessor.takes_rgb else pixels.flip(3)
            tiles = [
                (f"image {index + 1}", _drawn(image, targets, index, legible(dataset.classes)))
                for index, image in enumerate(pixels.contiguous().numpy())
            ]
            save(sheet_of([tiles[start : start + _COLUMNS] for start in range(0, len(tiles), _COLUMNS)]), path)
    return paths


def _batches(resolved: Config, first_epoch: int) -> Iterator[Any]:
    loader = Runner.build_dataloader(resolved.train_dataloader, seed=resolved.randomness.seed)
    for epoch in count(first_epoch):
        loader.sampler.set_epoch(epoch)
        yield from loader


def _drawn(pixels: np.ndarray, targets: Any, index: int, names: Sequence[str]) -> Image.Image:
    picture = Image.fromarray(pixels)
    if isinstance(targets, PaddedTargets):
        real = targets.labels[index] >= 0
        boxes, labels = targets.boxes[index][real], targets.labels[index][real]
    else:
        boxes, labels = targets[index].gt_instances.bboxes, targets[index].gt_instances.labels
    draw_boxes(picture, getattr(boxes, "tensor", boxes).numpy(), labels.tolist(), [names[label] for label in labels])
    return picture
