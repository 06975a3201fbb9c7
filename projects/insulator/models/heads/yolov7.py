"""YOLOv7's head with a fixed-shape loss. mmyolo's reads values back from the GPU hundreds of times in a step."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy, bbox_overlaps
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.heads.padded import PaddedTargets
from insulator.models.heads.yolov5 import LevelLogits, PaddedYOLOv5Head, Pairs

_OVERLAP_WEIGHT = 3.0  # in SimOTA's cost, beside the class


@MODELS.register_module()
class PaddedYOLOv7Head(PaddedYOLOv5Head):
    """Of the predictions that YOLOv5 would train, SimOTA gives each box those that fit it best.

    A box gets as many as the sum of its `top` best overlaps. `PaddedYOLOv5Head` explains the other settings.
    """

    layers = "mmyolo.YOLOv7HeadModule"

    def __init__(
        self,
        *,
        num_classes: int,
        in_channels: Sequence[int],
        strides: Sequence[int] = (8, 16, 32),
        top: int = 10,
        **settings: Any,
    ) -> None:
        super().__init__(num_classes=num_classes, in_channels=in_channels, strides=strides, **settings)
        self.top = top

    def class_layers(self) -> tuple[Sequence[nn.Module], int]:
        return [level[1] for level in self.head_module.convs_pred], 5

    def pairs(self, levels: Sequence[LevelLogits], targets: PaddedTargets) -> Pairs:
        pairs = super().pairs(levels, targets)
        with torch.no_grad():
            low, high = targets.boxes.chunk(2, -1)
            truth = torch.cat([(low + high) / 2, (high - low).clamp(min=1e-3)], -1)  # (B, M, 4)
            corners = truth.repeat(1, 5 * self.num_base_priors, 1)[..., :2] - pairs.target_boxes[..., :2]
            origins = nn.functional.pad(corners, (0, 2))
            objectness = [
                level.objectness.flatten(1).gather(1, at) for level, at in zip(levels, pairs.cells, strict=True)
            ]
            scores = pairs.classes.sigmoid() * torch.stack(objectness).sigmoid()[..., None]
            by_image = (each.transpose(0, 1).flatten(1, 2) for each in (pairs.matched, pairs.boxes + origins, scores))
            matched, owners = (
                each.unflatten(1, (len(levels), -1)).transpose(0, 1) for each in self._simota(targets, *by_image)
            )
            boxes = truth.expand(len(levels), -1, -1, -1).gather(2, owners[..., None].expand(-1, -1, -1, 4))
            labels = targets.labels.expand(len(levels), -1, -1).gather(2, owners)
        return pairs._replace(matched=matched, target_boxes=boxes - origins, labels=labels)

    def _simota(self, targets: PaddedTargets, usable: Tensor, boxes: Tensor, scores: Tensor) -> tuple[Tensor, Tensor]:
        """For (B, N) predictions, whether each is taken, and by which of the M boxes."""
        usable = usable[:, None] & (targets.labels >= 0)[..., None]  # (B, M, N)
        overlap = bbox_overlaps(targets.boxes, bbox_cxcywh_to_xyxy(boxes)) * usable
        own = targets.labels[..., None, None] == torch.arange(self.num_classes, device=boxes.device)
        scores = scores.sqrt()[:, None]
        cost = -torch.where(own, scores, 1 - scores).clamp(min=1e-30).log().sum(-1)
        cost = (cost - _OVERLAP_WEIGHT * (overlap + 1e-8).log()).masked_fill(~usable, torch.inf)

        top = min(self.top, cost.shape[-1])
        counts = overlap.topk(top).values.sum(-1, keepdim=True).long().clamp(min=1)
        wanted = torch.arange(top, device=boxes.device) < counts
        claims = torch.zeros_like(usable).scatter_(2, cost.topk(top, largest=False).indices, wanted) & usable
        # A prediction that several boxes want goes to the one for which it costs least.
        return claims.any(1), torch.where(claims.sum(1) > 1, cost.argmin(1), claims.float().argmax(1))
