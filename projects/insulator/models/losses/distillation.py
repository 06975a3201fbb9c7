"""ML-YOLOv5's distillation loss (section 2.5), after Mehta and Ozturk, arXiv 1805.06361."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool2d, one_hot


def feature_map_nms(objectness: Tensor, class_logits: Tensor) -> Tensor:
    """FM-NMS: true where no cell of the same class in the 3×3 neighbourhood has a higher objectness.

    `objectness` is (B, A, H, W) probabilities and `class_logits` is (B, A, H, W, C). A cell's anchors do not compete:
    YOLOv5 trains all that fit a box to predict it.
    """
    by_class = one_hot(class_logits.argmax(-1), class_logits.shape[-1]) * objectness[..., None]
    by_class = by_class.movedim(-1, 2)  # (B, A, C, H, W)
    peaks = max_pool2d(by_class.flatten(1, 2), 3, stride=1, padding=1).view_as(by_class)
    return ((by_class == peaks) & (by_class > 0)).any(2)


def _divergence(student: Tensor, teacher: Tensor) -> Tensor:
    """KL(teacher ‖ student) of yes-or-no distributions given as logits."""
    soft = teacher.sigmoid()
    cross, own = (binary_cross_entropy_with_logits(logits, soft, reduction="none") for logits in (student, teacher))
    return cross - own


def distillation_terms(
    student: Sequence[Tensor], teacher: Sequence[Tensor], *, temperature: float, fm_nms: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The box, objectness and class terms of one level, from each model's `level_logits`.

    Each is reduced as its counterpart in YOLOv5's loss is, so that λ_D = 1 weighs the teacher like the labels:
    objectness over all cells, and boxes and classes over the cells where the teacher sees an object.
    """
    (boxes, objectness, classes), (teacher_boxes, teacher_objectness, teacher_classes) = student, teacher
    weight = teacher_objectness.sigmoid()
    if fm_nms:
        weight = weight * feature_map_nms(weight, teacher_classes)
    weight = weight / weight.sum().clamp(min=1)
    box = torch.square(boxes.sigmoid() - teacher_boxes.sigmoid()).sum(-1)
    # Eq. 1 is a softmax, but YOLOv5's classes are independent: each is softened as a softmax over yes and no.
    # T² keeps the size of the gradient as T changes.
    softened = temperature**2 * _divergence(classes / temperature, teacher_classes / temperature).mean(-1)
    return (weight * box).sum(), _divergence(objectness, teacher_objectness).mean(), (weight * softened).sum()
