"""From the maps of any mmyolo-style head to one row per prediction."""

from collections.abc import Sequence

import torch
from mmyolo.models import YOLOv5Head
from torch import Tensor


def rows(maps: Sequence[Tensor], width: int) -> Tensor:
    """Levels of (B, A · width, H, W) become (B, N, width), in the order of mmdet's priors."""
    return torch.cat([level.float().permute(0, 2, 3, 1).reshape(level.shape[0], -1, width) for level in maps], 1)


def decode(head: YOLOv5Head, outputs: Sequence[Sequence[Tensor]]) -> tuple[Tensor, Tensor, Tensor]:
    """(B, N, C) class logits, (B, N, 4) boxes in pixels, and the N priors: points, or anchor boxes."""
    classes, boxes = outputs[:2]
    priors = head.prior_generator.grid_priors([level.shape[2:] for level in classes], device=classes[0].device)
    strides = [torch.full_like(level[:, 0], stride) for level, stride in zip(priors, head.featmap_strides, strict=True)]
    flat = torch.cat(priors)
    return rows(classes, head.num_classes), head.bbox_coder.decode(flat[None], rows(boxes, 4), torch.cat(strides)), flat
