"""Insulator-YOLO's box loss (eq. 25-30). With `ciou_share=1` it is YOLOv5's."""

import torch
from mmyolo.models.losses import bbox_overlaps
from mmyolo.registry import MODELS
from torch import Tensor, nn


def nwd(a: Tensor, b: Tensor, constant: float) -> Tensor:
    """Normalised Wasserstein similarity (eq. 27-28) of (..., 4) boxes given as centre and size."""
    gap = a - b
    squared = gap[..., :2].square().sum(-1) + gap[..., 2:].square().sum(-1) / 4
    return torch.exp(-squared.clamp(min=1e-7).sqrt() / constant)  # the root has no gradient at 0


@MODELS.register_module()
class CIoUNWDLoss(nn.Module):
    def __init__(self, *, ciou_share: float = 0.5, constant: float = 12.8) -> None:
        """`ciou_share` is α of eq. 30, and `constant` is C of eq. 28, in pixels."""
        super().__init__()
        self.ciou_share, self.constant = ciou_share, constant

    def forward(self, predicted: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
        """Boxes are centre and size in pixels. Returns each pair's loss and its CIoU."""
        ciou = bbox_overlaps(predicted, target, iou_mode="ciou", bbox_format="xywh")
        if self.ciou_share == 1:
            return 1 - ciou, ciou
        return 1 - self.ciou_share * ciou - (1 - self.ciou_share) * nwd(predicted, target, self.constant), ciou
