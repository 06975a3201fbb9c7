"""Turn a batch of photos and their planned augmentation into network inputs, on the training device."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.models import DetDataPreprocessor
from mmengine.structures import InstanceData
from mmyolo.registry import MODELS
from torch import Tensor
from torch.nn.functional import grid_sample

from insulator.datasets.fog import transmission
from insulator.models.heads.padded import PaddedTargets, StringTargets
from insulator.models.network import blank_sample


def draw_mosaics(photos: Tensor, warps: Tensor, splits: Tensor, size: int) -> Tensor:
    """Sample (B, 3, size, size) images from (B, H, W, 3) photos; `datasets.batches.mosaic` describes the plan.

    The photos are read as one tall picture, so that a single `grid_sample` fills all four tiles of every image.
    """
    count, height, width, _ = photos.shape
    axis = torch.arange(size, device=photos.device) + 0.5
    left, top = (axis < splits[:, :1])[:, None], (axis < splits[:, 1:])[..., None]  # (B, 1, S), (B, S, 1)

    def per_pixel(x_term: Tensor, y_term: Tensor) -> Tensor:
        """Add the (B, 4, S) terms of each pixel's own tile. Tiles run in reading order."""
        x_term, y_term = x_term[:, :, None], y_term[..., None]
        above, below = (torch.where(left, x_term[:, tile], x_term[:, tile + 1]) for tile in (0, 2))
        before, after = (torch.where(top, y_term[:, tile], y_term[:, tile + 2]) for tile in (0, 1))
        return torch.where(top, above, below).add_(torch.where(left, before, after))

    u, v, slot = (per_pixel(row[:, :, :1] * axis + row[:, :, 2:], row[:, :, 1:2] * axis) for row in warps.unbind(2))
    v = v.clamp_(0.5, height - 0.5).add_(slot, alpha=height)  # stay inside the photo's own grey border
    grid = torch.stack([u.mul_(2 / width).sub_(1), v.mul_(2 / (count * height)).sub_(1)], -1)
    tall = photos.flatten(0, 1).permute(2, 0, 1).float().expand(len(grid), -1, -1, -1)
    return grid_sample(tall, grid, padding_mode="border", align_corners=False)


@MODELS.register_module()
class BatchPreprocessor(DetDataPreprocessor):
    """Batches from ordinary mmdet transforms get mmdet's own treatment."""

    def __init__(
        self,
        *,
        size: int = 640,
        padded_targets: bool = False,
        mean: Sequence[float] = (0.0, 0.0, 0.0),
        std: Sequence[float] = (255.0, 255.0, 255.0),
        bgr_to_rgb: bool = True,
    ) -> None:
        """As in mmdet, a network that is not given `bgr_to_rgb` takes BGR, and `mean` and `std` are in its order."""
        super().__init__(mean=mean, std=std, bgr_to_rgb=bgr_to_rgb, pad_size_divisor=32, pad_value=0)
        self.size, self.padded_targets, self.takes_rgb = size, padded_targets, bgr_to_rgb
        depth = -np.log(transmission(size, size, 1.0), dtype=np.float32)
        self.register_buffer("fog_depth", torch.from_numpy(depth), persistent=False)

    def normalise(self, images: Tensor) -> Tensor:
        return ((images if self.takes_rgb else images[:, [2, 1, 0]]) - self.mean) / self.std

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        if "photos" not in data:
            return super().forward(data, training)
        # Counted on the host, because asking the device would wait for it.
        counts = None if self.padded_targets else (data["labels"] >= 0).sum(1).tolist()
        data = {name: tensor.to(self.mean.device, non_blocking=True) for name, tensor in data.items()}
        with torch.autocast(self.mean.device.type, enabled=False):
            images = draw_mosaics(data["photos"], data["warps"], data["splits"], self.size)
            # The product comes out with its channels last, which is how the convolutions want it.
            images = torch.bmm(images.flatten(2).mT, data["colours"].mT).clamp_(0, 255)
            images = images.unflatten(1, (self.size, self.size)).permute(0, 3, 1, 2)
            if "fog" in data:
                airlight, beta = data["fog"].T[..., None, None, None]
                images = images.lerp_(255 * airlight, 1 - torch.exp(-beta * self.fog_depth))
            images = (images if self.takes_rgb else images.flip(1)).sub_(self.mean).div_(self.std)
        strings = StringTargets(*(data[name] for name in StringTargets._fields)) if "spans" in data else None
        targets = PaddedTargets(data["boxes"], data["labels"], strings)
        return {"inputs": images, "data_samples": targets if counts is None else self._samples(targets, counts)}

    def _samples(self, targets: PaddedTargets, counts: Sequence[int]) -> list[Any]:
        samples = [blank_sample(self.size, self.size) for _ in targets.labels]
        for sample, count, boxes, labels in zip(samples, counts, targets.boxes, targets.labels, strict=True):
            sample.gt_instances = InstanceData(bboxes=boxes[:count], labels=labels[:count])
        return samples
