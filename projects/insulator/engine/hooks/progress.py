"""The progress bar."""

from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from tqdm import tqdm


@HOOKS.register_module()
class ProgressHook(Hook):
    priority = "LOW"

    def __init__(self) -> None:
        self._score, self._bar = "", tqdm(disable=True)

    def before_train(self, runner: Runner) -> None:
        self._bar = tqdm(
            total=runner.max_iters,
            initial=runner.iter,
            unit="step",
            smoothing=0.02,
            dynamic_ncols=True,
            disable=None if is_main_process() else True,  # None: only on a terminal
        )

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self._bar.set_description_str(f"epoch {runner.epoch + 1}/{runner.max_epochs}", refresh=False)
        self._bar.set_postfix_str(f"loss {outputs['loss']:.3f}{self._score}", refresh=False)
        self._bar.update()

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        self._score = f", val mAP50 {metrics['mAP50']:.1f}, mAP50-95 {metrics['mAP50-95']:.1f}"
        if self._bar.disable and is_main_process():
            print(f"epoch {runner.epoch}/{runner.max_epochs}{self._score}", flush=True)

    def after_train(self, runner: Runner) -> None:
        self._bar.close()
