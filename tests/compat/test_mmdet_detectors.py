import pytest
import torch
from torchvision.ops import sigmoid_focal_loss

import insulator.compat.libraries  # noqa: F401

# isort: split
from mmdet.models.dense_heads import CenterNetHead, SSDHead
from mmdet.models.losses import focal_loss
from mmengine import ConfigDict, DefaultScope


@pytest.fixture(autouse=True)
def mmdet_scope():
    torch.manual_seed(0)
    with DefaultScope.overwrite_default_scope("mmdet"):
        yield


def test_the_focal_loss_that_mmdet_takes_on_cuda_equals_torchvisions():
    logits, labels, weights = torch.randn(3, 2), torch.tensor([1, 2, 0]), torch.tensor([1.0, 2.0, 0.5])
    targets = torch.tensor([[0.0, 1.0], [0.0, 0.0], [1.0, 0.0]])
    loss = focal_loss.sigmoid_focal_loss(logits, labels, weights, gamma=1.5, alpha=0.3, avg_factor=2)
    torch.testing.assert_close(loss, (sigmoid_focal_loss(logits, targets, 0.3, 1.5) * weights[:, None]).sum() / 2)


def test_ssd_predicts():
    anchors = dict(
        type="SSDAnchorGenerator", strides=[32], ratios=[[2]], min_sizes=[16], max_sizes=[32], scale_major=False
    )
    test_cfg = ConfigDict(score_thr=0.5, nms_pre=9, nms=dict(type="nms", iou_threshold=0.5), max_per_img=9)
    head = SSDHead(num_classes=1, in_channels=[4], anchor_generator=anchors, test_cfg=test_cfg)
    logits = torch.tensor([9.0, 0, 0, 9, 0, 9, 0, 9]).reshape(1, 8, 1, 1)  # (object, background) for four anchors
    (found,) = head.predict_by_feat([logits], [torch.zeros(1, 16, 1, 1)], batch_img_metas=[dict(img_shape=(32, 32))])
    assert found.bboxes.tolist() == [[8, 8, 24, 24]]


def test_centernet_predicts_from_channels_last_maps():
    head = CenterNetHead(4, 4, 2, test_cfg=ConfigDict(topk=1, local_maximum_kernel=3))
    heatmap = torch.zeros(1, 2, 4, 4).contiguous(memory_format=torch.channels_last)
    heatmap[0, 0, 1, 2] = 0.9
    sizes, offsets = torch.full((1, 2, 4, 4), 2.0), torch.zeros(1, 2, 4, 4)
    (found,) = head.predict_by_feat(
        [heatmap], [sizes], [offsets], [dict(border=(0, 16, 0, 16), batch_input_shape=(16, 16))]
    )
    assert found.bboxes.tolist() == [[4, 0, 12, 8]]
