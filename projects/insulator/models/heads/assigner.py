"""Task-aligned assignment (Feng et al., TOOD, ICCV 2021) on padded targets."""

import torch
from torch import Tensor

from insulator.models.heads.padded import PaddedTargets

_LEAST_SIDE = 12.0  # a smaller box is widened to this when choosing candidates, or it might hold no cell's centre


def assign(
    scores: Tensor, boxes: Tensor, points: Tensor, targets: PaddedTargets, *, top: int, overlap_power: float
) -> tuple[Tensor, Tensor]:
    """Give each target the `top` cells inside it that already predict it best.

    From (B, N, C) scores, (B, N, 4) boxes and (N, 2) cell centres to the (B, N, C) scores and (B, N, 4) boxes to learn.
    A target's best cell is asked for the best overlap that any of its cells has, and the others for less.
    """
    x1, y1, x2, y2 = targets.boxes[..., None].unbind(2)  # (B, M, 1)
    left, upper, right, lower = boxes.permute(2, 0, 1).contiguous()[:, :, None]  # (B, 1, N)
    common = (right.minimum(x2) - left.maximum(x1)).clamp_(min=0) * (lower.minimum(y2) - upper.maximum(y1)).clamp_(
        min=0
    )
    overlap = common / ((x2 - x1) * (y2 - y1) + (right - left) * (lower - upper) - common).clamp_(min=1e-7)  # (B, M, N)

    x, y = points.T.contiguous()
    inside = ((2 * x - (x1 + x2)).abs_() < (x2 - x1).clamp(min=_LEAST_SIDE)) & (targets.labels >= 0)[..., None]
    inside &= (2 * y - (y1 + y2)).abs_() < (y2 - y1).clamp(min=_LEAST_SIDE)
    labels = targets.labels.clamp(min=0)
    own_score = scores.transpose(1, 2).gather(1, labels[..., None].expand_as(overlap))
    alignment = own_score.sqrt_() * overlap.clamp(min=1e-3).pow_(overlap_power) * inside

    alignment, cells = alignment.topk(min(top, len(points)), dim=-1)  # (B, M, top)
    overlap = overlap.gather(2, cells) * (alignment > 0)
    # A cell that several targets want goes to the one that it overlaps most.
    claims = torch.zeros_like(common).scatter_(2, cells, overlap)
    owner = claims.argmax(1)  # (B, N)
    won = owner.gather(1, cells.flatten(1)).view_as(cells) == torch.arange(cells.shape[1], device=x.device)[:, None]
    alignment, overlap = alignment * won, overlap * won
    quality = alignment / alignment.amax(-1, keepdim=True).clamp(min=1e-30) * overlap.amax(-1, keepdim=True)

    slots = (cells * scores.shape[-1] + labels[..., None]).flatten(1)
    target_scores = scores.new_zeros(len(scores), scores[0].numel()).scatter_add_(1, slots, quality.flatten(1))
    return target_scores.view_as(scores), targets.boxes.gather(1, owner[..., None].expand(-1, -1, 4))
