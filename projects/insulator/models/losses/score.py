"""Losses on logits whose targets may lie anywhere in [0, 1]. Neither reduces."""

from mmyolo.registry import MODELS
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torchvision.ops import sigmoid_focal_loss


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
