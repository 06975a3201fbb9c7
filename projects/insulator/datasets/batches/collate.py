"""Gather a batch: its photos in one block of memory, and the plan by which the device will augment them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from mmengine.registry import FUNCTIONS
from torch import Tensor

from insulator.core.photo import resize
from insulator.datasets.batches.augment import Augment
from insulator.datasets.batches.mosaic import move_spans, plan_mosaics, spans_of_boxes
from insulator.datasets.batches.sampler import Draw
from insulator.datasets.fog import sample_fog
from insulator.inference.letterbox import GREY

_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.322], [0.211, -0.523, 0.312]])


class Item(NamedTuple):
    pixels: np.ndarray  # (H, W, 3)
    boxes: np.ndarray  # (N, 4), in those pixels
    labels: np.ndarray
    draw: Draw
    slot: tuple[int, int]  # a height and width that hold any photo of the dataset
    axes: np.ndarray | None = None  # a synthetic scene's, as in `Scene`


@FUNCTIONS.register_module()
def collate_mosaics(
    items: Sequence[Item], *, side: int, plain_from: int, augment: dict[str, Any], string_label: int | None = None
) -> dict[str, Tensor]:
    """`BatchPreprocessor` takes the result. Mosaics stop at the epoch `plain_from`.

    With a `string_label`, the batch also says where the strings lie.
    """
    draw, settings = items[0].draw, Augment(**augment)
    rng = np.random.default_rng([draw.seed, draw.epoch, draw.position, 1])
    if draw.epoch >= plain_from:
        settings = replace(settings, mosaic=0.0)
    if string_label is None:
        settings = replace(settings, turn=0.0)
    items = [_from_afar(item, rng) if rng.random() < settings.far and item.axes is None else item for item in items]

    most = max(1, *(len(item.labels) for item in items))
    boxes, labels = np.zeros((len(items), most, 4)), np.full((len(items), most), -1)
    for row, item in enumerate(items):
        boxes[row, : len(item.labels)], labels[row, : len(item.labels)] = item.boxes, item.labels
    sizes = np.array([item.pixels.shape[1::-1] for item in items])
    synthetic = np.array([item.axes is not None for item in items])
    plan = plan_mosaics(sizes, boxes, labels, side, settings, rng, synthetic=synthetic, string_label=string_label)
    arrays = {**plan._asdict(), "colours": colour_matrices(len(items), settings, rng)}
    if string_label is not None:
        spans = [spans_of_boxes(i.boxes[i.labels == string_label]) if i.axes is None else i.axes for i in items]
        arrays["spans"], arrays["span_tiles"] = move_spans(spans, plan, side)
        arrays["label"] = np.array(string_label)
    plan.warps[..., :2, 2] += 1  # each photo lies inside a border
    if settings.fog:
        fogs = [sample_fog(rng) if rng.random() < settings.fog else (0, 0) for _ in items]
        arrays["fog"] = np.array(fogs, np.float32)
    pinned = torch.cuda.is_available()  # so that the copy to the GPU does not wait for the step before it
    batch = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return {"photos": _stack(items, pinned), **{name: t.pin_memory() if pinned else t for name, t in batch.items()}}


def colour_matrices(count: int, augment: Augment, rng: np.random.Generator) -> np.ndarray:
    """(count, 3, 3) maps of RGB. In YIQ, hue is a rotation and saturation a gain, so all of the jitter is linear."""
    hue, saturation, brightness = rng.uniform(-1, 1, (3, count))
    chroma = (1 + augment.saturation * saturation) * np.exp(2j * np.pi * augment.hue * hue)
    jitter = np.zeros((count, 3, 3))
    jitter[:, 0, 0] = 1
    jitter[:, 1:, 1:] = np.stack([chroma.real, -chroma.imag, chroma.imag, chroma.real], -1).reshape(-1, 2, 2)
    gain = 1 + augment.brightness * brightness
    return (gain[:, None, None] * np.linalg.inv(_YIQ) @ jitter @ _YIQ).astype(np.float32)


def _from_afar(item: Item, rng: np.random.Generator) -> Item:
    """Shrink here, by averaging: the device's bilinear sampling would alias at such scales."""
    size = np.array(item.pixels.shape[1::-1])
    small = np.ceil(size * rng.uniform(0.2, 0.5)).astype(int)
    return item._replace(pixels=resize(item.pixels, *small.tolist()), boxes=item.boxes * np.tile(small / size, 2))


def _stack(items: Sequence[Item], pinned: bool) -> Tensor:
    height, width = items[0].slot
    photos = torch.empty((len(items), height + 2, width + 2, 3), dtype=torch.uint8, pin_memory=pinned)
    for slot, item in zip(photos.numpy(), items, strict=True):
        down, across = item.pixels.shape[:2]
        slot[1 : down + 1, 1 : across + 1] = item.pixels
        slot[0] = slot[down + 1 :] = slot[: down + 1, 0] = slot[: down + 1, across + 1 :] = GREY
    return photos
