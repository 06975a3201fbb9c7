import math

import pytest
import torch
from torchvision.ops import box_convert, complete_box_iou_loss

from insulator.models.losses.criteria import CIoUNWDLoss, SoftFocalLoss, nwd
from insulator.models.losses.distillation import distillation_terms, feature_map_nms


def logit(p):
    return math.log(p / (1 - p))


def test_nwd_by_hand():
    # W² = 3² + 4² + (12 / 2)² + (16 / 2)² = 125
    similarity = nwd(torch.tensor([10.0, 10, 20, 30]), torch.tensor([13.0, 14, 8, 14]), 12.8)
    assert similarity.item() == pytest.approx(math.exp(-math.sqrt(125) / 12.8))


@pytest.mark.parametrize("share", [1.0, 0.3])
def test_box_loss_blends_torchvisions_ciou_with_nwd(share):
    a, b = 20 + 30 * torch.rand(2, 200, 4, generator=torch.Generator().manual_seed(0))
    ciou = complete_box_iou_loss(*(box_convert(boxes, "cxcywh", "xyxy") for boxes in (a, b)))
    loss, _ = CIoUNWDLoss(ciou_share=share, constant=10)(a, b)
    torch.testing.assert_close(loss, share * ciou + (1 - share) * (1 - nwd(a, b, 10)))


def test_a_perfect_box_has_a_finite_gradient():
    box = torch.tensor([[5.0, 5, 4, 4]], requires_grad=True)
    CIoUNWDLoss()(box, box.detach())[0].sum().backward()
    assert box.grad.isfinite().all()


def test_focal_loss_by_hand():
    loss = SoftFocalLoss(alpha=0.25, gamma=2, loss_weight=1)(torch.full((3,), logit(0.8)), torch.tensor([1, 0, 0.5]))
    soft = 0.5 * 0.5**2 * -(math.log(0.8) + math.log(0.2)) / 2
    assert loss.tolist() == pytest.approx(
        [-0.25 * 0.2**2 * math.log(0.8), -0.75 * 0.8**2 * math.log(0.2), soft], rel=1e-5
    )


def test_fm_nms_equals_a_plain_loop():
    torch.manual_seed(0)
    objectness, logits = torch.rand(1, 2, 5, 6), torch.randn(1, 2, 5, 6, 3)
    labels, kept = logits.argmax(-1)[0], feature_map_nms(objectness, logits)[0]
    for anchor, y, x in torch.ones(2, 5, 6).nonzero().tolist():
        near = anchor, slice(max(0, y - 1), y + 2), slice(max(0, x - 1), x + 2)
        rivals = objectness[0][near][labels[near] == labels[anchor, y, x]]
        assert kept[anchor, y, x] == (objectness[0, anchor, y, x] == rivals.max())


def test_distillation_by_hand():
    def cell(box, objectness, class_logit):
        shape = (1, 1, 1, 1)
        return (
            torch.full((*shape, 4), logit(box)),
            torch.full(shape, logit(objectness)),
            torch.full((*shape, 1), class_logit),
        )

    def divergence(p, q):
        return p * math.log(p / q) + (1 - p) * math.log((1 - p) / (1 - q))

    # At T = 2, logits of 2·logit(0.75) and 0 are chances of 0.75 and 0.5.
    # The teacher's objectness, 0.8, scales the box and class terms.
    terms = distillation_terms(cell(0.5, 0.4, 0.0), cell(0.6, 0.8, 2 * logit(0.75)), temperature=2, fm_nms=True)
    expected = [0.8 * 4 * 0.1**2, divergence(0.8, 0.4), 0.8 * 2**2 * divergence(0.75, 0.5)]
    assert [term.item() for term in terms] == pytest.approx(expected, rel=1e-4)
