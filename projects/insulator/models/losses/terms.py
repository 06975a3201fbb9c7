"""Call a config's loss for one value from each pair, whether it is mmdet's, mmyolo's, ours or the user's own.

Our heads pad their targets, so they must reduce the values themselves. Losses differ in the boxes that they take and
in what they return, so each is tried once on values with a known answer, and is refused if it does not fit.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import torch
from mmdet.structures.bbox import bbox_cxcywh_to_xyxy, bbox_xyxy_to_cxcywh
from mmyolo.models.losses import bbox_overlaps
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.core.errors import InsulatorError, one_line
from insulator.models.losses.criteria import SoftBCELoss, SoftFocalLoss


def complete(name: str, given: dict[str, Any] | None, default: dict[str, Any]) -> dict[str, Any]:
    """A loss with no `type` changes the default's settings."""
    if given is not None and not isinstance(given, dict):
        raise InsulatorError(f"{name} must be a dict, not {given!r}")
    return dict(given) if given and "type" in given else default | dict(given or {})


def take_weight(name: str, loss: dict[str, Any], gain: str, *, gain_is_set: bool, usual: float) -> float | None:
    """Move `loss_weight` out of a loss's config. As in MMDetection it is the term's whole weight, in place of `usual`.

    Our two score losses keep theirs, which is a factor on the head's gain.
    """
    kind = MODELS.get(loss["type"]) if isinstance(loss["type"], str) else loss["type"]
    weight = loss.get("loss_weight")
    if weight is None or kind in (SoftBCELoss, SoftFocalLoss):
        return None
    if gain_is_set:
        raise InsulatorError(f"{gain} would do nothing beside {name}.loss_weight: set only one of them")
    if weight == 1 and usual != 1:  # people write 1 to mean "no change"
        raise InsulatorError(
            f"{name}.loss_weight=1 would replace this head's own weight of {usual:g}: leave it out, or set {gain}"
        )
    loss["loss_weight"] = 1.0
    return weight


class _Term:
    def __init__(self, loss: nn.Module, name: str) -> None:
        self.loss, self.name = loss, f"{name}: {type(loss).__name__}"
        if hasattr(loss, "reduction"):
            loss.reduction = "none"  # type: ignore[assignment]
        self.sees_neighbours = False

    @contextmanager
    def _trial(self, advice: str) -> Iterator[None]:
        """A copy stands in, because a loss may keep a running mean."""
        original, self.loss = self.loss, deepcopy(self.loss)
        try:
            with torch.no_grad():
                yield
        except Exception as error:
            raise InsulatorError(f"{self.name} does not fit this head ({one_line(error)}). {advice}") from error
        finally:
            self.loss = original

    def _watch_neighbours(self, predicted: Tensor, target: Tensor) -> None:
        """Whether a pair's value depends on the others, in its own call or in earlier ones, as Wise-IoU's does."""
        before = deepcopy(self.loss.state_dict())
        together, alone = self._values(predicted, target)[0], self._values(predicted[:2], target[:2])[0]
        remembers = not all(map(torch.equal, before.values(), self.loss.state_dict().values(), strict=True))
        self.sees_neighbours = remembers or not torch.allclose(together[:2], alone)

    def _values(self, predicted: Tensor, target: Tensor) -> tuple[Tensor, ...]:
        raise NotImplementedError

    def _masked(self, predicted: Tensor, target: Tensor, used: Tensor | None) -> list[Tensor]:
        shape, predicted, target = predicted.shape[:-1], predicted.flatten(0, -2), target.flatten(0, -2)
        if used is None or not self.sees_neighbours:
            return [each.unflatten(0, shape) for each in self._values(predicted, target)]
        # Padding would enter its statistics, so it gets only the real pairs, and their number varies.
        if predicted.is_cuda and torch.cuda.is_current_stream_capturing():
            raise InsulatorError(f"{self.name} compares the pairs of a batch: set cuda_graph=False")
        used = used.flatten()
        real = self._values(predicted[used], target[used]) if used.any() else self._nothing(predicted[used])
        return [
            each.new_zeros(len(used), *each.shape[1:]).index_put((used,), each).unflatten(0, shape) for each in real
        ]

    def _nothing(self, empty: Tensor) -> tuple[Tensor, ...]:
        return (empty,)


class BoxTerm(_Term):
    """`centred` says that the head's boxes are centre and size, rather than corners. Both are in pixels."""

    def __init__(self, loss: nn.Module, name: str, *, centred: bool) -> None:
        super().__init__(loss, name)
        self.centred = centred
        predicted = torch.tensor([[20.0, 30, 60, 50], [25, 28, 63, 57], [40, 45, 90, 80]])
        target = torch.tensor([21.0, 31, 62, 53]).repeat(3, 1)
        own = bbox_xyxy_to_cxcywh if centred else torch.clone
        with self._trial("It must give one value for each pair of (N, 4) boxes, as the IoU losses do"):
            # With no `bbox_format`, a loss that also returns the overlap is in mmyolo's style, and else in mmdet's.
            in_mmyolos_style = isinstance(self.loss(predicted, target), tuple)
            declared = getattr(loss, "bbox_format", None)
            for self.format in [declared] if declared else ["xywh", "xyxy"][:: 1 if in_mmyolos_style else -1]:
                here, moved = (deepcopy(self)._values(own(predicted + by), own(target + by))[0] for by in (0, 64))
                if here.shape != (3,):
                    raise ValueError(f"3 pairs gave values of shape {tuple(here.shape)}")
                if torch.allclose(here, moved, atol=1e-4) and here[0] < here[2]:
                    break
            else:
                raise ValueError("its value must grow as two boxes part, and stay the same when both move together")
            self._watch_neighbours(own(predicted), own(target))

    def __call__(self, predicted: Tensor, target: Tensor, used: Tensor) -> list[Tensor]:
        """From (..., 4) boxes to each pair's loss and overlap. Where `used` is false, they mean nothing."""
        # Padding has no area, and some losses divide by it.
        target = torch.where(used[..., None], target, torch.arange(8.0, 40.0, 8.0, device=target.device))
        return self._masked(predicted, target, used)

    def _values(self, predicted: Tensor, target: Tensor) -> tuple[Tensor, ...]:
        if self.centred != (self.format == "xywh"):
            predicted, target = map(bbox_cxcywh_to_xyxy if self.centred else bbox_xyxy_to_cxcywh, (predicted, target))
        result = self.loss(predicted, target)
        if isinstance(result, tuple):
            return result
        return result, bbox_overlaps(predicted.detach(), target, iou_mode="ciou", bbox_format=self.format)

    def _nothing(self, empty: Tensor) -> tuple[Tensor, ...]:
        return empty[:, 0], empty[:, 0]


class ScoreTerm(_Term):
    """A loss on each of `width` logits, whose targets lie between 0 and 1."""

    def __init__(self, loss: nn.Module, name: str, width: int) -> None:
        super().__init__(loss, name)
        logits = torch.tensor([-1.5, 0.25, 1.5]).repeat(2)[:, None].repeat(1, width)
        targets = torch.tensor([0.0, 1.0]).repeat_interleave(3)[:, None].repeat(1, width)
        with self._trial("It must give one value for each logit, as a sigmoid cross-entropy or focal loss does"):
            self.sums_classes = self.loss(logits, targets).shape == (6,)  # as QualityFocalLoss does
            [values] = self._values(logits, targets)
            if values.shape != logits.shape:
                raise ValueError(f"logits of shape {tuple(logits.shape)} gave values of shape {tuple(values.shape)}")
            if not ((values[:3].diff(dim=0) > 0).all() and (values[3:].diff(dim=0) < 0).all()):
                raise ValueError("its value must fall as the sigmoid of a logit nears its target")
            self._watch_neighbours(logits, targets)

    def __call__(self, logits: Tensor, targets: Tensor, used: Tensor | None = None) -> Tensor:
        """From (..., width) logits and targets to as many values."""
        return self._masked(logits, targets, used)[0]

    def _values(self, predicted: Tensor, target: Tensor) -> tuple[Tensor, ...]:
        if self.sums_classes:
            return (self.loss(predicted.reshape(-1, 1), target.reshape(-1, 1)).view_as(predicted),)
        return (self.loss(predicted, target),)
