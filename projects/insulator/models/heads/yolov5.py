"""YOLOv5's head with a fixed-shape loss, equal to mmyolo's in value and gradient."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmengine.dist import get_world_size
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.core.errors import InsulatorError
from insulator.models.heads.padded import PaddedHead, PaddedTargets
from insulator.models.losses.terms import BoxTerm, ScoreTerm, complete, take_weight

_ANCHORS = {
    8: ((10, 13), (16, 30), (33, 23)),
    16: ((30, 61), (62, 45), (59, 119)),
    32: ((116, 90), (156, 198), (373, 326)),
}
_BALANCE = (4.0, 1.0, 0.25, 0.06, 0.02)
GAINS = {"loss_cls": 0.5, "loss_bbox": 0.05, "loss_obj": 1.0}  # for COCO at 640 px on three levels


def default_anchors(strides: Sequence[int]) -> list[list[tuple[float, float]]]:
    """YOLOv5's three sets. With more or fewer levels, each scales the set of the nearest stride to its own."""
    if len(strides) == 3:
        return [list(level) for level in _ANCHORS.values()]
    nearest = [min(_ANCHORS, key=lambda known: abs(known - stride)) for stride in strides]
    return [[(w * own / k, h * own / k) for w, h in _ANCHORS[k]] for own, k in zip(strides, nearest, strict=True)]


def objectness_balance(levels: int) -> list[float]:
    return [4.0, 1.0, 0.4] if levels == 3 else list(_BALANCE[:levels])


class LevelLogits(NamedTuple):
    boxes: Tensor  # (B, A, H, W, 4)
    objectness: Tensor  # (B, A, H, W)
    classes: Tensor  # (B, A, H, W, C)


class Pairs(NamedTuple):
    """Predictions and the boxes that they may learn. Each is (levels, B, K, ...)."""

    matched: Tensor
    cells: Tensor  # in a level's flattened anchors, rows and columns
    boxes: Tensor  # centre and size in pixels, from the corner of the cell
    target_boxes: Tensor
    classes: Tensor  # logits
    labels: Tensor


@MODELS.register_module()
class PaddedYOLOv5Head(PaddedHead):
    """`anchors` holds each level's widths and heights in pixels; `default_anchors` gives the default.

    `loss_bbox`, `loss_obj` and `loss_cls` are CIoU and cross-entropy unless they name a type. `loss_box` is the name in
    the packaged configs, and `loss_bbox` overrides it. `box_gain`, `obj_gain` and `cls_gain` are YOLOv5's, which the
    head scales by the levels, the input's size and the classes. A `loss_weight` replaces the scaled gain, as in mmyolo.
    """

    layers = "mmyolo.YOLOv5HeadModule"

    def __init__(
        self,
        *,
        num_classes: int,
        in_channels: Sequence[int],
        strides: Sequence[int] = (8, 16, 32),
        anchors: Sequence[Sequence[tuple[float, float]]] | None = None,
        loss_bbox: dict[str, Any] | None = None,
        loss_box: dict[str, Any] | None = None,
        loss_obj: dict[str, Any] | None = None,
        loss_cls: dict[str, Any] | None = None,
        box_gain: float = GAINS["loss_bbox"],
        obj_gain: float = GAINS["loss_obj"],
        cls_gain: float = GAINS["loss_cls"],
        train_cfg: dict[str, Any] | None = None,
        test_cfg: dict[str, Any] | None = None,
    ) -> None:
        anchors = anchors or default_anchors(strides)
        if len(anchors) != len(strides):
            raise ValueError(f"the head has {len(strides)} levels, but anchors for {len(anchors)}")
        inherited = complete("loss_box", loss_box, dict(type="CIoUNWDLoss", ciou_share=1.0))
        if loss_bbox and "type" in loss_bbox and inherited["type"] != "CIoUNWDLoss":
            raise InsulatorError("loss_box and loss_bbox both name a loss: keep only loss_bbox")
        losses = {
            "loss_bbox": complete("loss_bbox", loss_bbox, inherited),
            "loss_obj": complete("loss_obj", loss_obj, dict(type="SoftBCELoss")),
            "loss_cls": complete("loss_cls", loss_cls, dict(type="SoftBCELoss")),
        }
        gains = {"loss_bbox": box_gain, "loss_obj": obj_gain, "loss_cls": cls_gain * num_classes / 80}
        weights = {}
        for name, setting, gain in zip(
            losses, ("box_gain", "obj_gain", "cls_gain"), (box_gain, obj_gain, cls_gain), strict=True
        ):
            if losses[name].get("reduction") == "sum":
                raise InsulatorError(f"{name}.reduction: this head takes the mean, as YOLOv5 does, so leave it out")
            weights[name] = take_weight(name, losses[name], setting, gain_is_set=gain != GAINS[name], usual=gains[name])
        super().__init__(
            head_module=dict(
                type=self.layers,
                num_classes=num_classes,
                in_channels=in_channels,
                featmap_strides=strides,
                num_base_priors=len(anchors[0]),
            ),
            prior_generator=dict(type="mmdet.YOLOAnchorGenerator", base_sizes=anchors, strides=strides),
            obj_level_weights=objectness_balance(len(strides)),
            train_cfg=train_cfg,
            test_cfg=test_cfg,
            **losses,
        )
        self.gains, self.weights = gains, {name: weight for name, weight in weights.items() if weight is not None}
        self.box_term = BoxTerm(self.loss_bbox, "loss_bbox", centred=True)
        self.objectness_term = ScoreTerm(self.loss_obj, "loss_obj", 1)
        self.class_term = ScoreTerm(self.loss_cls, "loss_cls", num_classes)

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
        weights = {name: gain * 3 / self.num_levels for name, gain in self.gains.items()}
        weights["loss_obj"] *= pixels / 640**2
        weights |= self.weights
        if self.num_classes == 1:
            weights["loss_cls"] = 0.0
        box, objectness, classes = zip(*terms, strict=True)
        balanced = [weight * term for weight, term in zip(self.obj_level_weights, objectness, strict=True)]
        parts = {"loss_cls": classes, "loss_obj": balanced, "loss_bbox": box}
        return {
            name: torch.stack([*part]).sum() * (weights[name] * batch * get_world_size())
            for name, part in parts.items()
        }

    def padded_loss(self, outputs: Sequence[Sequence[Tensor]], targets: PaddedTargets) -> dict[str, Tensor]:
        levels = self.level_logits(outputs)
        matched, cells, boxes, target_boxes, classes, labels = self.pairs(levels, targets)
        target_classes = labels[..., None] == torch.arange(self.num_classes, device=labels.device)
        box_loss, overlap = self.box_term(boxes, target_boxes, matched)  # (levels, B, K)
        class_loss = self.class_term(classes, target_classes.float(), matched).mean(-1)
        share = matched / matched.sum((1, 2), keepdim=True).clamp(min=1)
        objectness = [
            self._objectness_loss(level.objectness.flatten(1), matched[index], cells[index], overlap[index].detach())
            for index, level in enumerate(levels)
        ]
        terms = zip((share * box_loss).sum((1, 2)), objectness, (share * class_loss).sum((1, 2)), strict=True)
        return self.weigh(levels, list(terms))

    def pairs(self, levels: Sequence[LevelLogits], targets: PaddedTargets) -> Pairs:
        candidates = [self._candidates(index, level, targets) for index, level in enumerate(levels)]
        return Pairs(*(torch.stack(part) for part in zip(*candidates, strict=True)))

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
        return matched.flatten(1), cells, *in_pixels, at_cells(level.classes), targets.labels.repeat(1, 5 * count)

    def _objectness_loss(self, logits: Tensor, matched: Tensor, cells: Tensor, overlap: Tensor) -> Tensor:
        """A cell's target is the overlap of the last pair that claims it, as in YOLOv5."""
        order = matched * torch.arange(1, matched.shape[1] + 1, device=matched.device)
        last = torch.zeros_like(logits, dtype=torch.long).scatter_reduce_(1, cells, order, "amax")
        target = torch.nn.functional.pad(overlap.clamp(min=0), (1, 0)).gather(1, last)
        return self.objectness_term(logits[..., None], target[..., None]).mean()
