"""YOLOv5's head with a fixed-shape loss, equal to mmyolo's in value and gradient."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmengine.dist import get_world_size
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.models.heads.padded import PaddedHead, PaddedTargets

_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)
_BALANCE = (4.0, 1.0, 0.25, 0.06, 0.02)  # of objectness between levels; three levels end in 0.4 instead


class LevelLogits(NamedTuple):
    boxes: Tensor  # (B, A, H, W, 4)
    objectness: Tensor  # (B, A, H, W)
    classes: Tensor  # (B, A, H, W, C)


@MODELS.register_module()
class PaddedYOLOv5Head(PaddedHead):
    def __init__(
        self,
        *,
        num_classes: int,
        in_channels: Sequence[int],
        strides: Sequence[int] = (8, 16, 32),
        anchors: Sequence[Sequence[tuple[float, float]]] | None = None,
        loss_box: dict[str, Any] | None = None,
        loss_obj: dict[str, Any] | None = None,
        loss_cls: dict[str, Any] | None = None,
        train_cfg: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        anchors = anchors or _ANCHORS
        if len(anchors) != len(strides):
            raise ValueError(f"the head has {len(strides)} levels, but anchors for {len(anchors)}")
        super().__init__(
            head_module=dict(
                type="mmyolo.YOLOv5HeadModule",
                num_classes=num_classes,
                in_channels=in_channels,
                featmap_strides=strides,
                num_base_priors=len(anchors[0]),
            ),
            prior_generator=dict(type="mmdet.YOLOAnchorGenerator", base_sizes=anchors, strides=strides),
            loss_bbox=loss_box or dict(type="CIoUNWDLoss", ciou_share=1.0),
            loss_obj=loss_obj or dict(type="SoftBCELoss"),
            loss_cls=loss_cls or dict(type="SoftBCELoss"),
            obj_level_weights=[4.0, 1.0, 0.4] if len(strides) == 3 else list(_BALANCE[: len(strides)]),
            train_cfg=train_cfg,
            test_cfg=test_cfg,
        )

    def class_layers(self) -> tuple[Sequence[nn.Module], int]:
        return self.head_module.convs_pred, 5

    def level_logits(self, outputs: Sequence[Sequence[Tensor]]) -> list[LevelLogits]:
        def by_anchor(maps: Tensor) -> Tensor:
            return maps.float().unflatten(1, (self.num_base_priors, -1)).movedim(2, -1)

        return [
            LevelLogits(by_anchor(boxes), objectness.float(), by_anchor(classes))
            for classes, boxes, objectness in zip(*outputs, strict=True)
        ]

    def weigh(self, levels: Sequence[LevelLogits], terms: Sequence[Sequence[Tensor]]) -> dict[str, Tensor]:
        """Sum each level's (box, objectness, class) terms with YOLOv5's gains, which follow from the shapes."""
        batch, _, height, width = levels[0].objectness.shape
        pixels = height * width * self.featmap_strides[0] ** 2
        scale = batch * get_world_size() * 3 / self.num_levels
        box, objectness, classes = zip(*terms, strict=True)
        balanced = [weight * term for weight, term in zip(self.obj_level_weights, objectness, strict=True)]
        class_gain = 0.5 * self.num_classes / 80 if self.num_classes > 1 else 0.0
        return {
            "loss_cls": torch.stack(classes).sum() * (class_gain * scale),
            "loss_obj": torch.stack(balanced).sum() * (pixels / 640**2 * scale),
            "loss_bbox": torch.stack(box).sum() * (0.05 * scale),
        }

    def padded_loss(self, outputs: Sequence[Sequence[Tensor]], targets: PaddedTargets) -> dict[str, Tensor]:
        levels = self.level_logits(outputs)
        candidates = [self._candidates(index, level, targets) for index, level in enumerate(levels)]
        matched, cells, boxes, target_boxes, classes = (torch.stack(part) for part in zip(*candidates, strict=True))

        labels = targets.labels.repeat(1, 5 * self.num_base_priors)  # (B, K)
        target_classes = labels[..., None] == torch.arange(self.num_classes, device=labels.device)
        box_loss, overlap = self.loss_bbox(boxes, target_boxes)  # (levels, B, K)
        class_loss = self.loss_cls(classes, target_classes.float().expand_as(classes)).mean(-1)
        share = matched / matched.sum((1, 2), keepdim=True).clamp(min=1)
        objectness = [
            self._objectness_loss(level.objectness.flatten(1), matched[index], cells[index], overlap[index].detach())
            for index, level in enumerate(levels)
        ]
        terms = zip((share * box_loss).sum((1, 2)), objectness, (share * class_loss).sum((1, 2)), strict=True)
        return self.weigh(levels, list(terms))

    def _candidates(self, index: int, level: LevelLogits, targets: PaddedTargets) -> tuple[Tensor, ...]:
        """Pair every box with every anchor, in its own cell and the four next to it: K = 5 · A · M pairs an image."""
        _, count, height, width = level.objectness.shape
        stride, anchors = self.featmap_strides[index], self.priors_base_sizes[index][:, None]  # (A, 1, 2), in cells
        corners = targets.boxes[:, None, None] / stride  # (B, 1, 1, M, 4)
        centre, size = (corners[..., :2] + corners[..., 2:]) / 2, (corners[..., 2:] - corners[..., :2]).clamp(min=1e-3)

        fits = torch.maximum(size / anchors, anchors / size).amax(-1) < self.prior_match_thr  # (B, 1, A, M)
        x, y = centre.unbind(-1)
        to_edges = torch.cat([x, y, width - x, height - y], 1)
        near = torch.cat([torch.ones_like(x, dtype=torch.bool), (to_edges % 1 < 0.5) & (to_edges > 1)], 1)
        matched = fits & near & (targets.labels >= 0)[:, None, None]  # (B, 5, A, M)

        cell = (centre - 0.5 * self.grid_offset[:, None]).long()  # (B, 5, 1, M, 2)
        row, column = cell[..., 1].clamp(0, height - 1), cell[..., 0].clamp(0, width - 1)
        cells = ((self.prior_inds.long() * height + row) * width + column).flatten(1)  # (B, K)

        def at_cells(maps: Tensor) -> Tensor:
            return maps.flatten(1, 3).gather(1, cells[..., None].expand(-1, -1, maps.shape[-1]))

        raw = 2 * at_cells(level.boxes).sigmoid().view(*matched.shape, 4)
        boxes = torch.cat([raw[..., :2] - 0.5, raw[..., 2:].square() * anchors], -1)
        target = torch.cat([centre - cell, size.expand_as(cell)], -1).expand(-1, -1, count, -1, -1)
        in_pixels = (stride * each.flatten(1, 3) for each in (boxes, target))
        return matched.flatten(1), cells, *in_pixels, at_cells(level.classes)

    def _objectness_loss(self, logits: Tensor, matched: Tensor, cells: Tensor, overlap: Tensor) -> Tensor:
        """A cell's target is the overlap of the last pair that claims it, as in YOLOv5."""
        order = matched * torch.arange(1, matched.shape[1] + 1, device=matched.device)
        last = torch.zeros_like(logits, dtype=torch.long).scatter_reduce_(1, cells, order, "amax")
        target = torch.nn.functional.pad(overlap.clamp(min=0), (1, 0)).gather(1, last)
        return self.loss_obj(logits, target).mean()
