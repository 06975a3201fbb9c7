"""Run a config's training, and its teacher's first if it needs one."""

import errno
import logging
import os
from contextlib import ExitStack
from copy import deepcopy
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from mmengine import Config, MMLogger
from mmengine.dist import barrier, broadcast_object_list, init_dist, is_distributed, is_main_process, master_only
from mmengine.runner import Runner

from insulator.core.errors import InsulatorError
from insulator.engine.calibration import calibrate
from insulator.engine.checkpoint import find_checkpoint
from insulator.engine.config import teacher_config
from insulator.engine.data import dataset_of
from insulator.engine.resolve import resolve
from insulator.engine.workdir import choose_work_dir

_say = master_only(print)


class _QuietRunner(Runner):
    """The log file gets everything; the terminal is left to the progress bar and to warnings."""

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        logger = super().build_logger(*args, **kwargs)
        if "log_level" not in self.cfg:
            logger.handlers[0].setLevel(logging.ERROR)
        return logger

    def dump_config(self) -> None:
        if is_main_process():
            self.cfg.dump(str(Path(self.work_dir, "config.py")))


def train(config: Config, work_dir: Path | None = None, *, resume: bool = False) -> Path:
    """Returns the work directory. With `resume`, a run that has no checkpoint yet starts from the beginning."""
    _join_processes()
    dataset = dataset_of(config)
    if config.tensorboard and not find_spec("tensorboard"):
        raise InsulatorError("tensorboard=True needs `pip install tensorboard`")
    if config.load_from:
        find_checkpoint(config.load_from)
    resolve(config, dataset, Path())  # a faulty config stops here, before a folder is made or a teacher trained

    with ExitStack() as stack:
        work_dir = _claim(config, work_dir, resume, stack)
        size_from_flag = getattr(config, "size_from_flag", False)
        if config.get("distillation") and not config.distillation.get("checkpoint"):
            _say(f"No distillation.checkpoint is given, so the teacher is trained first, in {work_dir / 'teacher'}.")
            teacher = train(teacher_config(config), work_dir / "teacher", resume=resume)
            config = deepcopy(config)
            config.distillation.checkpoint = str(teacher / "best.pth")
        for note in dataset.notes:
            _say(f"note: {note}")
        counts = ", ".join(f"{len(dataset.splits[split])} {split}" for split in ("train", "val"))
        _say(f"Photos: {counts}. Classes: {', '.join(dataset.classes)}. Writing to {work_dir}.")

        resolved = resolve(config, dataset, work_dir)
        resolved.default_hooks.checkpoint.update(resume=resume, size_from_flag=size_from_flag)
        _run(resolved, work_dir)
        if is_main_process():
            calibrate(config, dataset, work_dir / "best.pth")
    barrier()
    return work_dir


def _join_processes() -> None:
    if "WORLD_SIZE" in os.environ and not is_distributed():
        if torch.cuda.is_available():
            init_dist("pytorch", backend="nccl")
        else:  # MMEngine's launcher would ask for a GPU
            torch.distributed.init_process_group("gloo")


def _claim(config: Config, asked: Path | None, resume: bool, stack: ExitStack) -> Path:
    chosen: list[Any] = [None]
    if is_main_process():
        asked = asked or (Path(config.work_dir) if config.get("work_dir") else None)
        chosen = [choose_work_dir(asked, Path(config.filename or "run").stem, resume=resume)]
        try:
            stack.enter_context(FileLock(chosen[0] / ".lock", timeout=0))
        except Timeout as error:
            raise InsulatorError(f"another run is writing to {chosen[0]}") from error
    broadcast_object_list(chosen)
    return chosen[0]


def _run(resolved: Config, work_dir: Path) -> None:
    try:
        _QuietRunner.from_cfg(resolved).train()
    except (MemoryError, RuntimeError, OSError, InsulatorError) as error:
        last = work_dir / "last.pth"
        kept = f" The last good checkpoint is {last}." if last.exists() else ""
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InsulatorError(f"the disk that holds {work_dir} is full: free some, then add --resume.{kept}") from error
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
            raise InsulatorError(f"out of memory: lower --batch-size, --size or cache_gb.{kept}") from error
        if isinstance(error, InsulatorError) and str(error).startswith("the loss"):
            raise InsulatorError(f"{error}.{kept}") from error
        raise
