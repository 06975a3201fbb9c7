"""Any detector as the plain function that `inference.detector` drives."""

from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample
from mmyolo.models import YOLOv5Head
from torch import Tensor, nn
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from insulator.inference.detector import Network
from insulator.models.heads.padded import decode, rows
from insulator.models.heads.strings import StringHead

_PIXELS_A_CALL = 16 * 640 * 640


def is_dense(model: nn.Module) -> bool:
    """Whether the model predicts a box at every cell, as mmyolo's do. Only these can be exported."""
    return isinstance(getattr(model, "bbox_head", None), YOLOv5Head)


def _inputs(model: nn.Module, pixels: Tensor) -> Tensor:
    return model.data_preprocessor.normalise(pixels.permute(0, 3, 1, 2).float())  # type: ignore[union-attr, operator]


class DenseNetwork(nn.Module):
    """(B, H, W, 3) RGB bytes to (B, N, 4) boxes and (B, N, C) scores, before NMS, and the string map if it has one."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        head, levels = self.model.bbox_head, self.model.extract_feat(_inputs(self.model, pixels))
        outputs = head(levels)
        logits, boxes, _ = decode(head, outputs)
        has_objectness = len(outputs) == 3
        scores = logits.sigmoid() * rows(outputs[2], 1).sigmoid() if has_objectness else logits.sigmoid()
        return (boxes, scores, head.string_map(levels)) if isinstance(head, StringHead) else (boxes, scores)


class _PredictingNetwork(nn.Module):
    """The same for mmdet's detectors, which choose their own boxes. Rows of zeros pad the shorter lists."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        head = model.roi_head.bbox_head if hasattr(model, "roi_head") else model.bbox_head  # type: ignore[union-attr]
        head = head[-1] if isinstance(head, nn.ModuleList) else head  # a cascade
        self.num_classes: int = head.num_classes  # type: ignore[union-attr, assignment]

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        samples = [blank_sample(*pixels.shape[1:3]) for _ in pixels]
        found = [each.pred_instances for each in self.model(_inputs(self.model, pixels), samples, mode="predict")]
        scores = [one_hot(each.labels.long(), self.num_classes) * each.scores[:, None] for each in found]
        return pad_sequence([each.bboxes for each in found], batch_first=True), pad_sequence(scores, batch_first=True)


def blank_sample(height: int, width: int) -> DetDataSample:
    """What mmdet's detectors need to know of an input that is neither scaled nor padded."""
    shapes = dict.fromkeys(("img_shape", "ori_shape", "pad_shape", "batch_input_shape"), (height, width))
    return DetDataSample(metainfo=dict(shapes, scale_factor=(1.0, 1.0), border=(0, height, 0, width)))


def as_module(model: nn.Module) -> nn.Module:
    """From (B, H, W, 3) pixels to boxes and scores, as tensors."""
    return DenseNetwork(model) if is_dense(model) else _PredictingNetwork(model)


def as_network(model: nn.Module) -> Network:
    """`model` must be in eval mode when the result is called."""
    return on_arrays(as_module(model))


def as_examiner(model: nn.Module) -> Network | None:
    examiner = getattr(model, "examiner", None)
    return None if examiner is None else on_arrays(examiner)


def on_arrays(module: nn.Module) -> Network:
    device = next(module.parameters()).device

    @torch.no_grad()
    def network(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
        chunks = torch.from_numpy(pixels).split(max(1, _PIXELS_A_CALL // (pixels.shape[1] * pixels.shape[2])))
        parts = zip(*(module(chunk.to(device)) for chunk in chunks), strict=True)
        joined = (pad_sequence([row for chunk in part for row in chunk], batch_first=True) for part in parts)
        return tuple(output.cpu().numpy() for output in joined)

    return network
