"""The losses that a head's config names. None reduces, and a score's target may lie anywhere in [0, 1]."""

import torch
from mmyolo.models.losses import bbox_overlaps
from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import sigmoid_focal_loss

from insulator.core.errors import InsulatorError


def nwd(a: Tensor, b: Tensor, constant: float) -> Tensor:
    """Normalised Wasserstein similarity (eq. 27-28) of (..., 4) boxes given as centre and size."""
    gap = a - b
    squared = gap[..., :2].square().sum(-1) + gap[..., 2:].square().sum(-1) / 4
    return torch.exp(-squared.clamp(min=1e-7).sqrt() / constant)  # the root has no gradient at 0


@MODELS.register_module()
class CIoUNWDLoss(nn.Module):
    """Insulator-YOLO's box loss (eq. 25-30). With `ciou_share=1` it is YOLOv5's.

    `ciou_share` is α of eq. 30, and `constant` is C of eq. 28, in pixels. `loss_weight` replaces the head's gain.
    """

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


@MODELS.register_module()
class SoftBCELoss(nn.Module):
    """Binary cross-entropy. `loss_weight` is a factor on the head's own gain."""

    def __init__(self, *, loss_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight = loss_weight

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.loss_weight * binary_cross_entropy_with_logits(logits, targets, reduction="none")


@MODELS.register_module()
class SoftFocalLoss(nn.Module):
    """Insulator-YOLO's eq. 31. For a soft target y, p_t is y·p + (1 - y)·(1 - p), and α_t likewise.

    The paper gives no values. YOLOv5's gains are tuned for cross-entropy, and α and γ shrink the loss of an undecided
    positive to about a tenth of that, so `loss_weight`, a factor on those gains, gives some of it back.
    """

    def __init__(self, *, alpha: float = 0.25, gamma: float = 1.5, loss_weight: float = 4.0) -> None:
        super().__init__()
        self.alpha, self.gamma, self.loss_weight = alpha, gamma, loss_weight

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.loss_weight * sigmoid_focal_loss(logits, targets, self.alpha, self.gamma)
