"""Repairs that let mmdet's RetinaNet, SSD and CenterNet, and mmyolo's YOLOX, train and predict here."""

from typing import Any

from torch import Tensor
from torch.nn import functional as F


def install() -> None:
    # Imported here because mmdet needs the stand-in for `mmcv._ext` first.
    from mmdet.models.dense_heads import CenterNetHead, SSDHead
    from mmdet.models.losses import focal_loss
    from mmyolo.models import YOLOXHead

    def sigmoid_focal_loss(logits: Tensor, labels: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        """On CUDA, `FocalLoss` calls this, which was a compiled operator. Label C is the background."""
        targets = F.one_hot(labels, logits.shape[1] + 1)[:, :-1]
        return focal_loss.py_sigmoid_focal_loss(logits, targets, *args, **kwargs)

    predict = CenterNetHead._predict_by_feat_single

    def predict_channels_last(self: Any, heatmap: Tensor, *args: Any, **kwargs: Any) -> Any:
        """Decoding takes a flat view of the heatmap, which a channels-last one does not allow."""
        return predict(self, heatmap.contiguous(), *args, **kwargs)

    targets = CenterNetHead.get_targets

    def targets_on_host(self: Any, boxes: list[Tensor], labels: list[Tensor], *shapes: Any) -> Any:
        """On a GPU, drawing them waits for the device dozens of times for each box."""
        maps, count = targets(self, [each.cpu() for each in boxes], [each.cpu() for each in labels], *shapes)
        return {name: each.to(boxes[0].device) for name, each in maps.items()}, int(count)

    by_image = YOLOXHead.gt_instances_preprocess

    def take_samples_too(instances: Any, images: int) -> Any:
        """Unlike mmyolo's other heads, this one takes only the tensor that `yolov5_collate` makes."""
        return instances if isinstance(instances, list) else by_image(instances, images)

    YOLOXHead.gt_instances_preprocess = staticmethod(take_samples_too)
    focal_loss.sigmoid_focal_loss = sigmoid_focal_loss
    CenterNetHead._predict_by_feat_single = predict_channels_last
    CenterNetHead.get_targets = targets_on_host
    SSDHead.loss_cls = None  # read when predicting, and never set
