"""Insulator-RT's head: each cell predicts class scores and its distances to a box's four sides."""

from collections.abc import Sequence
from typing import Any

from mmcv.cnn import ConvModule
from mmengine.model import BaseModule, bias_init_with_prob
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.heads.assigner import assign
from insulator.models.heads.padded import PaddedHead, PaddedTargets, decode
from insulator.models.losses.terms import BoxTerm, ScoreTerm, complete, take_weight

_REACH = 2.0  # an output of 1 is this many cells, which keeps the outputs for long strings in a range that INT8 holds
_BOX_GAIN = 2.5
_GIOU = dict(type="mmyolo.IoULoss", iou_mode="giou", bbox_format="xyxy")


@MODELS.register_module()
class AnchorFreeLayers(BaseModule):
    """The layers of `AnchorFreeHead`, which builds them."""

    def __init__(self, *, num_classes: int, in_channels: Sequence[int], strides: Sequence[int]) -> None:
        super().__init__()
        self.num_classes, self.featmap_strides = num_classes, strides

        def branch(channels: int, outputs: int, bias: float) -> nn.Sequential:
            last = nn.Conv2d(channels, outputs, 1)
            nn.init.normal_(last.weight, std=0.01)
            nn.init.constant_(last.bias, bias)  # type: ignore[arg-type]
            return nn.Sequential(ConvModule(channels, channels, 3, padding=1, norm_cfg=dict(type="BN")), last)

        self.classes = nn.ModuleList(branch(width, num_classes, bias_init_with_prob(0.005)) for width in in_channels)
        self.sides = nn.ModuleList(branch(width, 4, 0.5) for width in in_channels)

    def forward(self, levels: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Per level, (B, C, H, W) logits and (B, 4, H, W) distances in cells."""
        return (
            [branch(level) for branch, level in zip(self.classes, levels, strict=True)],
            [_REACH * nn.functional.softplus(b(level).float()) for b, level in zip(self.sides, levels, strict=True)],
        )


@MODELS.register_module()
class AnchorFreeHead(PaddedHead):
    """Each target is taught to the `top` cells that predict it best, by √score · overlap ** `overlap_power`.

    `loss_cls` and `loss_bbox` are cross-entropy and GIoU unless they name a type. Their weights are 1 and `box_gain`,
    unless they bring a `loss_weight`. `num_classes`, `in_channels` and `strides` are derived.
    """

    def __init__(
        self,
        *,
        num_classes: int,
        in_channels: Sequence[int],
        strides: Sequence[int] = (8, 16, 32),
        top: int = 10,
        overlap_power: float = 6.0,
        box_gain: float = _BOX_GAIN,
        loss_cls: dict[str, Any] | None = None,
        loss_bbox: dict[str, Any] | None = None,
        train_cfg: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        loss_cls = complete("loss_cls", loss_cls, dict(type="SoftBCELoss"))
        loss_bbox = complete("loss_bbox", loss_bbox, _GIOU)
        class_weight = take_weight("loss_cls", loss_cls, "", gain_is_set=False, usual=1)
        box_weight = take_weight("loss_bbox", loss_bbox, "box_gain", gain_is_set=box_gain != _BOX_GAIN, usual=_BOX_GAIN)
        super().__init__(
            head_module=dict(
                type="AnchorFreeLayers", num_classes=num_classes, in_channels=in_channels, strides=strides
            ),
            prior_generator=dict(type="mmdet.MlvlPointGenerator", strides=strides, offset=0.5),
            bbox_coder=dict(type="mmyolo.DistancePointBBoxCoder"),
            loss_cls=loss_cls,
            loss_bbox=loss_bbox,
            train_cfg=train_cfg,
            test_cfg=test_cfg,
        )
        self.top, self.overlap_power = top, overlap_power
        self.class_gain = 1.0 if class_weight is None else class_weight
        self.box_gain = box_gain if box_weight is None else box_weight
        self.class_term = ScoreTerm(self.loss_cls, "loss_cls", num_classes)
        self.box_term = BoxTerm(self.loss_bbox, "loss_bbox", centred=False)

    def special_init(self) -> None:
        """There are no anchors to prepare."""

    def class_layers(self) -> tuple[Sequence[nn.Module], int]:
        return [branch[-1] for branch in self.head_module.classes], 0

    def labelled(self, points: Tensor, targets: PaddedTargets) -> Tensor | float:
        """The weight of each cell's score for each class in the loss."""
        return 1.0

    def padded_loss(self, outputs: Sequence[Sequence[Tensor]], targets: PaddedTargets) -> dict[str, Tensor]:
        logits, boxes, points = decode(self, outputs)  # (B, N, C), (B, N, 4), (N, 2)
        target_scores, target_boxes = assign(
            logits.detach().sigmoid(), boxes.detach(), points, targets, top=self.top, overlap_power=self.overlap_power
        )
        total = target_scores.sum().clamp(min=1)
        quality = target_scores.sum(-1)
        box_loss, _ = self.box_term(boxes, target_boxes, quality > 0)
        class_loss = self.class_term(logits, target_scores) * self.labelled(points, targets)
        return {
            "loss_cls": self.class_gain * class_loss.sum() / total,
            "loss_bbox": self.box_gain * (box_loss * quality).sum() / total,
        }
