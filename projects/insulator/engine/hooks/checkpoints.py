"""What a run leaves in its work directory, and how it goes on from there."""

import json
import math
import time
from collections import defaultdict
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from mmengine.dist import all_gather_object, is_main_process, master_only
from mmengine.hooks import EarlyStoppingHook, Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.datasets.leaks.fingerprints import fingerprints
from insulator.engine.checkpoint import (
    describe,
    load_weights,
    read_checkpoint,
    read_weights,
    thresholds_in,
    write_checkpoint,
)
from insulator.engine.failures import DivergedError
from insulator.engine.optim import unwrapped
from insulator.engine.recipe import changes, recipe_of
from insulator.engine.transfer import transfer
from insulator.evaluation.plots import plot_history


@HOOKS.register_module()
class RunCheckpointHook(Hook):
    """Writes best.pth, last.pth, history.jsonl and curves.png.

    MMEngine's own checkpoints cannot be opened without running code, and it deletes the old before writing the new.
    """

    priority = "ABOVE_NORMAL"  # so that a resumed run is whole before other hooks look at it

    def __init__(
        self,
        *,
        spec: dict[str, Any],
        presets: dict[str, Any] | None = None,
        load_from: str | None = None,
        resume: bool = False,
        seconds: float = 30.0,
        interval: int | None = None,
        max_keep_ckpts: int = -1,
        save_best: str = "auto",
        rule: str = "greater",
        size_from_flag: bool = False,  # does nothing, but stands in the config.py of release 0.1's runs
    ) -> None:
        """last.pth is written after the first epoch, and then at the first epoch's end after each `seconds`.

        The next four are as in MMEngine, but epoch_N.pth is written only if `interval` or `max_keep_ckpts` asks.
        """
        self._interval, self._most_kept = interval or (1 if max_keep_ckpts > 0 else -1), max_keep_ckpts
        self._judged_by = ["mAP50", "mAP50-95"] if save_best == "auto" else [save_best]
        self._sign = 1 if rule == "greater" else -1
        self._spec, self._load_from, self._resume, self._seconds = spec, load_from, resume, seconds
        self._presets, self._fingerprints = presets or {}, ""
        self._thresholds: dict[str, float] = {}  # of the latest validation
        self._history: list[dict[str, float]] = []
        self._losses: dict[str, list[float]] = defaultdict(list)
        self._saved_at, self._saved_epoch = -math.inf, 0

    def before_train(self, runner: Runner) -> None:
        self._folder, self._started = Path(runner.work_dir), time.perf_counter()
        last = self._folder / "last.pth"
        if len(set(all_gather_object(last.exists()))) > 1:
            raise InsulatorError(f"only some of the machines have {last}: use a folder that they all share")
        if last.exists():
            if not (self._resume or runner.cfg.get("resume")):  # as when a run's config.py is given to Runner
                raise InsulatorError(f"{self._folder} holds a run already: set resume=True, or another work_dir")
            self._restore(runner, last)
        elif self._load_from:
            path = find_checkpoint(self._load_from)
            transfer(unwrapped(runner.model), self._spec["classes"], path, master_only(print))
            self._fingerprints = read_weights(path)["meta"].get("fingerprints", "")
        if is_main_process():
            self._fingerprints = fingerprints(runner.train_dataloader.dataset.records, self._fingerprints)

    def before_test(self, runner: Runner) -> None:
        """`Runner.test` with no `load_from` would score untrained weights."""
        if not runner._has_loaded and not self._history:
            path = find_checkpoint(Path(runner.work_dir, "best.pth"))
            load_weights(unwrapped(runner.model), read_checkpoint(path)["state_dict"], path)

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        for name, value in outputs.items():
            self._losses[name].append(float(value))

    def after_train_epoch(self, runner: Runner) -> None:
        row = {"epoch": runner.epoch + 1, **{name: fmean(values) for name, values in self._losses.items()}}
        speed = {"images/s": runner.train_loop.images_per_second, "seconds": time.perf_counter() - self._started}
        self._history.append({**row, "lr": runner.optim_wrapper.get_lr()["lr"][0], **speed})
        self._losses.clear()

    def after_val_epoch(self, runner: Runner, metrics: Any = None) -> None:
        if self._judged_by[0] not in metrics:
            raise InsulatorError(f"validation gives no {self._judged_by[0]} for save_best, but {', '.join(metrics)}")
        self._history[-1].update({name: float(value) for name, value in metrics.items()})
        if runner.cfg.val_cfg.spec == self._spec:  # one pass does not give the scores of several stages
            self._thresholds = dict(runner.val_evaluator.metrics[0].thresholds)

    def before_train_epoch(self, runner: Runner) -> None:
        self._save(runner, last=time.perf_counter() - self._saved_at >= self._seconds)

    def after_train(self, runner: Runner) -> None:
        self._save(runner, last=True)
        if runner.epoch < runner.max_epochs:
            master_only(print)(f"Stopped early, after epoch {runner.epoch} of {runner.max_epochs}.")
        if is_main_process():
            plot_history(self._history, self._folder / "curves.png", self._spec["classes"])

    @master_only
    def _save(self, runner: Runner, *, last: bool) -> None:
        """Called between epochs, when validation is over."""
        if runner.epoch == self._saved_epoch:
            return
        scored = [row for row in self._history if "mAP50" in row]
        best = max(reversed(scored), key=self._merit, default=None)
        is_best = best is self._history[-1] or (runner.val_loop is None and last)
        is_kept = self._interval > 0 and runner.epoch % self._interval == 0
        if not (is_best or is_kept or last):
            return
        live = unwrapped(runner.model).state_dict()
        if not torch.stack(torch._foreach_norm([t for t in live.values() if t.is_floating_point()])).isfinite().all():
            raise DivergedError(f"the weights became NaN or infinite in epoch {runner.epoch}")
        checkpoint = {"state_dict": dict(live), "meta": self._meta(runner)}
        runner.call_hook("before_save_checkpoint", checkpoint=checkpoint)
        # last.pth comes last, so whatever a killed run had yet to write is written when it resumes.
        with replacing(self._folder / "history.jsonl") as stream:
            stream.writelines(f"{json.dumps(row)}\n".encode() for row in self._history)
        if is_best:
            write_checkpoint(self._folder / "best.pth", **checkpoint)
        if is_kept:
            write_checkpoint(self._folder / f"epoch_{runner.epoch}.pth", **checkpoint)
            if self._most_kept > 0:
                (self._folder / f"epoch_{runner.epoch - self._most_kept * self._interval}.pth").unlink(missing_ok=True)
        if last:
            training = dict(
                weights=dict(live),
                optimizer=runner.optim_wrapper.state_dict(),
                schedulers=[scheduler.state_dict() for scheduler in runner.param_schedulers],
                history=self._history,
                recipe=recipe_of(runner),
            )
            write_checkpoint(self._folder / "last.pth", **checkpoint, training=training)
            self._saved_at, self._saved_epoch = time.perf_counter(), runner.epoch

    def _merit(self, row: dict[str, float]) -> float:
        return self._sign * sum(row.get(name, -self._sign * math.inf) for name in self._judged_by)

    def _meta(self, runner: Runner) -> dict[str, Any]:
        specs = {"default": self._spec, **self._presets}
        presets = {name: {**spec, "thresholds": self._thresholds | spec["thresholds"]} for name, spec in specs.items()}
        return describe(runner.cfg, presets) | dict(
            fingerprints=self._fingerprints, epoch=runner.epoch, iter=runner.iter
        )

    def _restore(self, runner: Runner, path: Path) -> None:
        checkpoint = read_checkpoint(path)
        if "training" not in checkpoint:
            raise InsulatorError(f"{path} holds weights only: start from it with --load-from instead of --resume")
        training, meta = checkpoint["training"], checkpoint["meta"]
        if changed := changes(training["recipe"], recipe_of(runner)):
            raise InsulatorError(
                f"{path} was trained with another {' and '.join(changed)}: repeat the first command to resume, "
                f"or start a new run from it with --load-from {path}"
            )
        load_weights(unwrapped(runner.model), training["weights"], path)
        runner.optim_wrapper.load_state_dict(training["optimizer"])
        for scheduler, state in zip(runner.param_schedulers, training["schedulers"], strict=True):
            scheduler.load_state_dict(state)
        runner.train_loop._epoch, runner.train_loop._iter = meta["epoch"], meta["iter"]
        self._history, self._saved_epoch = training["history"], meta["epoch"]
        self._thresholds, self._fingerprints = thresholds_in(meta)["default"], meta.get("fingerprints", "")
        self._started -= self._history[-1]["seconds"]
        for hook, row in product(runner.hooks, self._history):
            if isinstance(hook, EarlyStoppingHook) and "mAP50" in row:  # it saves no state of its own
                hook.after_val_epoch(runner, row)
        runner.call_hook("after_load_checkpoint", checkpoint=checkpoint)
        master_only(print)(f"Resuming after epoch {meta['epoch']} of {runner.max_epochs}.")
