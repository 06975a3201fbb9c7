"""ML-YOLOv5's knowledge distillation (section 2.5)."""

from typing import Any

import torch
from mmengine import ConfigDict
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from mmyolo.registry import MODELS

from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.engine.checkpoint import load_weights, read_checkpoint
from insulator.engine.optim import unwrapped
from insulator.models.heads.yolov5 import PaddedYOLOv5Head
from insulator.models.losses.distillation import distillation_terms


@HOOKS.register_module()
class DistillationHook(Hook):
    """Adds `loss_distill` to the student's losses (eq. 2). The teacher is no part of the student or its checkpoint."""

    def __init__(
        self,
        *,
        teacher: dict[str, Any],
        checkpoint: str,
        weight: float = 1.0,
        temperature: float = 2.0,
        fm_nms: bool = True,
    ) -> None:
        """`teacher` is a model's config, and `weight` is λ_D."""
        self._config, self._path = teacher, find_checkpoint(checkpoint)
        self._weight, self._temperature, self._fm_nms = weight, temperature, fm_nms
        self._outputs: Any = None

    def before_train(self, runner: Runner) -> None:
        student, checkpoint = unwrapped(runner.model), read_checkpoint(self._path)
        known, classes = checkpoint["meta"]["classes"], list(runner.train_dataloader.dataset.metainfo["classes"])
        if known != classes:
            raise InsulatorError(f"the teacher {self._path} knows {known}, but the data has {classes}")
        self._teacher = MODELS.build(ConfigDict(self._config))
        load_weights(self._teacher, checkpoint["state_dict"], self._path)
        heads = [getattr(model, "bbox_head", None) for model in (student, self._teacher)]
        if not all(isinstance(head, PaddedYOLOv5Head) for head in heads) or not torch.equal(
            student.bbox_head.priors_base_sizes.cpu(), self._teacher.bbox_head.priors_base_sizes
        ):
            raise InsulatorError("distillation needs a PaddedYOLOv5Head with the same anchors in teacher and student")
        self._teacher.to(next(student.parameters()).device)
        torch.nn.Module.to(self._teacher, memory_format=torch.channels_last).eval().requires_grad_(False)
        student.bbox_head.register_forward_hook(self._keep_outputs)
        student.register_forward_hook(self._add_loss, with_kwargs=True)

    def _keep_outputs(self, head: Any, args: Any, outputs: Any) -> None:
        self._outputs = outputs

    def _add_loss(self, student: Any, args: Any, kwargs: dict[str, Any], losses: Any) -> Any:
        outputs, self._outputs = self._outputs, None
        if kwargs.get("mode") != "loss":
            return losses
        head = student.bbox_head
        with torch.no_grad():
            taught = head.level_logits(self._teacher(kwargs["inputs"], mode="tensor"))
        levels = head.level_logits(outputs)
        terms = [
            distillation_terms(own, target, temperature=self._temperature, fm_nms=self._fm_nms)
            for own, target in zip(levels, taught, strict=True)
        ]
        return {**losses, "loss_distill": self._weight * sum(head.weigh(levels, terms).values())}
