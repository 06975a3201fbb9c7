"""Insulator-YOLO's box loss (eq. 25-30). With `ciou_share=1` it is YOLOv5's."""

import torch
from mmyolo.models.losses import bbox_overlaps
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.core.errors import InsulatorError


def nwd(a: Tensor, b: Tensor, constant: float) -> Tensor:
    """Normalised Wasserstein similarity (eq. 27-28) of (..., 4) boxes given as centre and size."""
    gap = a - b
    squared = gap[..., :2].square().sum(-1) + gap[..., 2:].square().sum(-1) / 4
    return torch.exp(-squared.clamp(min=1e-7).sqrt() / constant)  # the root has no gradient at 0


@MODELS.register_module()
class CIoUNWDLoss(nn.Module):
    """`ciou_share` is α of eq. 30, and `constant` is C of eq. 28, in pixels. `loss_weight` replaces the head's gain."""

    bbox_format = "xywh"

    def __init__(self, *, ciou_share: float = 0.5, constant: float = 12.8, loss_weight: float = 1.0) -> None:
        super().__init__()
        if not 0 <= ciou_share <= 1 or constant <= 0:
            raise InsulatorError("ciou_share must lie between 0 and 1, and constant must be above 0")
        self.ciou_share, self.constant, self.loss_weight = ciou_share, constant, loss_weight

    def forward(self, predicted: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes are centre and size in pixels. Returns each pair's loss and its CIoU."""
        ciou = bbox_overlaps(predicted, target, iou_mode="ciou", bbox_format="xywh")
        if self.ciou_share == 1:
            return self.loss_weight * (1 - ciou), ciou
        loss = 1 - self.ciou_share * ciou - (1 - self.ciou_share) * nwd(predicted, target, self.constant)
        return self.loss_weight * loss, ciou
