"""What heads share: targets of a fixed shape, the base of those that take them, and maps decoded into rows."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmyolo.models import YOLOv5Head
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


class StringTargets(NamedTuple):
    """`datasets.batches.mosaic` describes these."""

    label: Tensor  # (), the class of strings
    splits: Tensor  # (B, 2)
    turned: Tensor  # (B, 4)
    spans: Tensor  # (B, K, 6)
    span_tiles: Tensor  # (B, K)


class PaddedTargets(NamedTuple):
    boxes: Tensor  # (B, M, 4): x1, y1, x2, y2 in pixels of the input
    labels: Tensor  # (B, M); -1 marks a row of padding
    strings: StringTargets | None = None


def _padded(samples: Any, batch: int) -> PaddedTargets:
    """Also take mmdet's list of samples, and the dictionary that mmyolo's `yolov5_collate` makes."""
    if isinstance(samples, PaddedTargets):
        return samples
    if isinstance(samples, dict):
        rows = samples["bboxes_labels"]  # (N, 6): image, label, box
        images = [rows[rows[:, 0] == image, 1:] for image in range(batch)]
    else:
        images = [torch.cat([s.gt_instances.labels[:, None], s.gt_instances.bboxes], 1) for s in samples]
    spare = images[0].new_zeros(1, 5)  # so that a batch with no boxes still has one row
    rows = pad_sequence([*images, spare], batch_first=True, padding_value=-1)[:-1]
    return PaddedTargets(rows[..., 1:], rows[..., 0].long())


class PaddedHead(YOLOv5Head):
    """A head whose loss has the same shapes in every step and never reads a value back, so a CUDA graph can hold it.

    mmyolo's head is the base for its prediction code.
    """

    def loss(self, x: Sequence[Tensor], batch_data_samples: Any) -> dict[str, Tensor]:
        outputs = self(x)
        with torch.autocast(x[0].device.type, enabled=False):
            return self.padded_loss(outputs, _padded(batch_data_samples, len(x[0])))

    @abstractmethod
    def padded_loss(self, outputs: Sequence[Sequence[Tensor]], targets: PaddedTargets) -> dict[str, Tensor]: ...

    @abstractmethod
    def class_layers(self) -> tuple[Sequence[nn.Module], int]:
        """The layers with an output for each class, and how many other outputs come before those in each anchor."""


def rows(maps: Sequence[Tensor], width: int) -> Tensor:
    """Levels of (B, A · width, H, W) become (B, N, width), in the order of mmdet's priors."""
    return torch.cat([level.float().permute(0, 2, 3, 1).reshape(level.shape[0], -1, width) for level in maps], 1)


def decode(head: YOLOv5Head, outputs: Sequence[Sequence[Tensor]]) -> tuple[Tensor, Tensor, Tensor]:
    """(B, N, C) class logits, (B, N, 4) boxes in pixels, and the N priors: points, or anchor boxes."""
    classes, boxes = outputs[:2]
    priors = head.prior_generator.grid_priors([level.shape[2:] for level in classes], device=classes[0].device)
    strides = [torch.full_like(level[:, 0], stride) for level, stride in zip(priors, head.featmap_strides, strict=True)]
    flat = torch.cat(priors)
    return rows(classes, head.num_classes), head.bbox_coder.decode(flat[None], rows(boxes, 4), torch.cat(strides)), flat
