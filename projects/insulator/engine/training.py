"""Run a config's training, and its teacher's first if it needs one."""

import gc
import logging
import os
import warnings
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from secrets import token_hex
from typing import Any
from urllib.error import URLError

import torch
from filelock import FileLock, Timeout
from mmengine import Config, MMLogger
from mmengine.dist import barrier, broadcast_object_list, init_dist, is_distributed, is_main_process, master_only
from mmengine.runner import Runner

from insulator.config.data import dataset_of
from insulator.config.expand import placed, resolve
from insulator.config.load import changed, teacher_config, without_pretraining
from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.datasets.record import Dataset
from insulator.engine.checkpoint import read_checkpoint, read_weights
from insulator.engine.device import choose_device
from insulator.engine.earlier import kept_shares
from insulator.engine.failures import advising, building
from insulator.engine.hooks.progress import ProgressHook
from insulator.engine.roles import settle_roles
from insulator.engine.thresholds import calibrate, kept_thresholds
from insulator.engine.workdir import choose_work_dir, runs_of
from insulator.inference.spec import ModelSpec

_say = master_only(print)


class _QuietRunner(Runner):
    """The log file gets everything; the terminal is left to the progress bar and to warnings."""

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        if "log_level" not in self.cfg:
            logger.handlers[0].setLevel(logging.ERROR)
        for handler in logger.handlers[1:]:  # on a full disk, logging would print a traceback for each line
            handler.handleError = lambda record: None
        return logger

    def dump_config(self) -> None:
        """A resumed run keeps the config that it began with."""
        if is_main_process() and not self.cfg.default_hooks.checkpoint.resume:
            self.cfg.dump(str(Path(self.work_dir, "config.py")))

    def load_or_resume(self) -> None:
        """`RunCheckpointHook` does both."""

    def wrap_model(self, model_wrapper_cfg: Any, model: Any) -> Any:
        if self.distributed:  # the wrapper lays out its gradients as the weights are now
            torch.nn.Module.to(model, memory_format=torch.channels_last)
        return super().wrap_model(model_wrapper_cfg, model)

    def _init_model_weights(self) -> None:
        try:
            super()._init_model_weights()
        except URLError as error:
            raise InsulatorError(
                f"the model's pretrained weights cannot be downloaded ({error.reason}): give the path of a copy as "
                "model.backbone.init_cfg.checkpoint, or start from scratch with model.backbone.init_cfg=None"
            ) from error

    def build_optim_wrapper(self, optim_wrapper: Any) -> Any:
        with building("optim_wrapper"):
            return super().build_optim_wrapper(optim_wrapper)

    def build_evaluator(self, evaluator: Any) -> Any:
        with building("val_evaluator"):
            return super().build_evaluator(evaluator)

    def register_hook(self, hook: Any, priority: Any = None) -> None:
        with building("a hook"):
            super().register_hook(hook, priority)

    def build_param_scheduler(self, scheduler: Any) -> Any:
        with building("param_scheduler"):
            return super().build_param_scheduler(scheduler)


def train(
    config: Config, work_dir: Path | None = None, *, resume: bool = False, dataset: Dataset | None = None
) -> Path:
    """Returns the work directory. With `resume`, a run that has no checkpoint yet starts from the beginning.

    `dataset` is the config's, if the caller has read it already.
    """
    choose_device()
    _join_processes(config.get("launcher"))
    dataset, name = dataset or dataset_of(config), Path(config.filename or "run").stem
    work_dir = work_dir or (Path(config.work_dir) if config.get("work_dir") else None)
    resume = resume or bool(config.get("resume"))
    # A faulty config stops here, before a folder is made or a teacher trained.
    if config.tensorboard and not find_spec("tensorboard"):
        raise InsulatorError("tensorboard=True needs `pip install tensorboard`")
    if teacher := (config.get("distillation") or {}).get("checkpoint"):
        read_checkpoint(find_checkpoint(teacher))
    start = read_weights(find_checkpoint(config.load_from))["meta"] if config.load_from else {}
    if config.model.get("examiner"):
        config = changed(config, _for_examiner(config, start, dataset))
    begun = _begun(work_dir, name) if resume else {}
    settled = settle_roles(config.get("inference") or {}, dataset.classes, begun.get("meta", start))
    config = changed(config, dict(inference=settled) | kept_shares(config, begun))
    thresholds, remarks = kept_thresholds(config, dataset, start)
    config, notes = changed(config, thresholds), [*dataset.notes, *remarks]
    if config.get("default_scope") and not config.get("train_pipeline"):
        notes.append("photos are augmented as `augment` says, not by an inherited pipeline; train_pipeline sets one")
    resolved = resolve(config, dataset)

    with ExitStack() as stack:
        work_dir = _claim(name, work_dir, resume, stack)
        if config.get("distillation") and not teacher:
            teacher = str(_teacher(config, dataset, work_dir, resume))
        for note in notes:
            _say(f"note: {note}")
        counts = ", ".join(f"{len(dataset.splits[split])} {split}" for split in ("train", "val"))
        _say(f"Photos: {counts}. Classes: {', '.join(dataset.classes)}. Writing to {work_dir}.")
        roles = ModelSpec.from_dict(resolved.default_hooks.checkpoint.spec).roles
        _say(roles if roles.string in dataset.classes else roles._replace(string="none"))
        started = (work_dir / "last.pth").exists()
        if resume and not started:
            _say("There is no last.pth to resume from, so the run starts from the beginning.")
        with advising(work_dir):
            _run(placed(resolved, work_dir, resume=resume and started, teacher=teacher))
            gc.collect()  # a runner refers to itself, and holds the decoded photos
            if is_main_process():
                calibrate(config, resolved, dataset, work_dir / "best.pth")
    barrier()
    return work_dir


def _for_examiner(config: Config, start: dict[str, Any], dataset: Dataset) -> dict[str, Any]:
    """It judges what a trained first network finds. One that goes on from another needs no pretrained weights."""
    if unknown := [name for name in dataset.classes if name not in start.get("classes", ())]:
        raise InsulatorError(
            f"an examiner needs a first network that finds {', '.join(unknown)}: train insulator_rt_finetune, and "
            "give its best.pth as --load-from"
        )
    earlier, own = start.get("model", {}).get("examiner"), without_pretraining(config.to_dict()["model"]["examiner"])
    return {"model.examiner.pretrained": False} if earlier and own.items() <= earlier.items() else {}


def _begun(work_dir: Path | None, name: str) -> dict[str, Any]:
    """The last.pth that a run would resume from."""
    runs = {0: work_dir} if work_dir else runs_of(name)
    last = runs[max(runs)] / "last.pth" if runs else None
    return read_checkpoint(last) if last and last.is_file() else {}


def _join_processes(launcher: str | None) -> None:
    """With no `launcher`, torchrun is known by its environment."""
    if is_distributed() or launcher == "none":
        return
    if launcher == "pytorch" and "WORLD_SIZE" not in os.environ:
        raise InsulatorError("--launcher pytorch needs torchrun to start the processes, as tools/dist_train.sh does")
    if launcher in ("slurm", "mpi"):
        if not torch.cuda.is_available():
            raise InsulatorError(f"--launcher {launcher} needs GPUs: on CPUs, use torchrun")
        init_dist(launcher, backend="nccl")
    elif "WORLD_SIZE" in os.environ:
        warnings.filterwarnings("ignore", "Setting MKL_NUM_THREADS|`broadcast_buffers` is deprecated")
        if torch.cuda.is_available():
            init_dist("pytorch", backend="nccl")
        else:  # MMEngine's launcher would ask for a GPU
            torch.distributed.init_process_group("gloo")


def _claim(name: str, asked: Path | None, resume: bool, stack: ExitStack) -> Path:
    """The first process chooses and locks the folder. If it cannot, all stop with its reason."""
    chosen: list[Any] = [None]
    if is_main_process():
        try:
            chosen = [choose_work_dir(asked, name, resume=resume)]
            stack.enter_context(FileLock(chosen[0] / ".lock", timeout=0))
        except Timeout:
            chosen = [InsulatorError(f"another run is writing to {chosen[0]}")]
        except (InsulatorError, OSError) as error:
            chosen = [error]
    broadcast_object_list(chosen)
    if isinstance(chosen[0], Exception):
        raise chosen[0]
    return chosen[0]


def _teacher(config: Config, dataset: Dataset, work_dir: Path, resume: bool) -> Path:
    folder = work_dir / "teacher"
    if (work_dir / "last.pth").exists():  # the student has begun, so its teacher must stay as it is
        return folder / "best.pth"
    _say(f"No distillation.checkpoint is given, so the teacher is trained first, in {folder}.")
    return train(teacher_config(config), folder, resume=resume, dataset=dataset) / "best.pth"


def _run(resolved: Config) -> None:
    # MMEngine keeps loggers by this name, which is otherwise the time in seconds, and would give two runs the same.
    resolved.experiment_name = token_hex(4)
    runner = _QuietRunner.from_cfg(resolved)
    try:
        runner.train()
    finally:
        for hook in runner.hooks:
            if isinstance(hook, ProgressHook):
                hook.after_train(runner)  # so that an error starts on a line of its own
