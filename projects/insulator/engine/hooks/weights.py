"""Which weights validation and checkpoints use: a moving average, and the same one in all processes."""

from typing import Any

import torch
from mmengine.dist import broadcast
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from insulator.engine.optim import unwrapped


@HOOKS.register_module()
class WeightAverageHook(Hook):
    """Averages over about the last `window` share of the steps so far.

    A fixed decay suits one length of run: YOLOv5's 0.9999 remembers 10,000 steps, more than a small dataset's whole
    run. MMEngine's `EMAHook` also launches a kernel for each tensor, which costs as much as the step.
    """

    priority = "NORMAL"

    def __init__(self, *, window: float = 0.05) -> None:
        self._window = window
        self._live: dict[str, torch.Tensor] = {}
        self._mean: dict[str, torch.Tensor] = {}

    def before_train(self, runner: Runner) -> None:
        self._live = {name: t for name, t in unwrapped(runner.model).state_dict().items() if t.is_floating_point()}
        self._mean = {name: t.clone().copy_(self._mean.get(name, t)) for name, t in self._live.items()}

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        share = 1 / (1 + self._window * runner.iter)
        torch._foreach_lerp_(list(self._mean.values()), list(self._live.values()), share)

    def before_val_epoch(self, runner: Runner) -> None:
        self._swap()

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self._swap()

    def before_save_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        checkpoint["state_dict"] = checkpoint["state_dict"] | self._mean

    def after_load_checkpoint(self, runner: Runner, checkpoint: dict[str, Any]) -> None:
        self._mean = checkpoint["state_dict"]

    def _swap(self) -> None:
        """In place, because a CUDA graph holds the weights' addresses."""
        live, mean = list(self._live.values()), list(self._mean.values())
        held = [tensor.clone() for tensor in live]
        torch._foreach_copy_(live, mean)
        torch._foreach_copy_(mean, held)


@HOOKS.register_module()
class SharedBuffersHook(Hook):
    """Each process gathers batch statistics of its own. All validate with the first's, which checkpoints hold."""

    priority = "BELOW_NORMAL"  # after the averaged weights have been swapped in

    def before_val_epoch(self, runner: Runner) -> None:
        for buffer in runner.model.buffers():
            broadcast(buffer)

    after_train = before_val_epoch
