"""Spreading runs over the GPUs, each run in a process of its own so that a failure ends only that one."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import torch
from tqdm import tqdm

from insulator.benchmark.identity import settings
from insulator.benchmark.plan import Run
from insulator.benchmark.result import Facts
from insulator.benchmark.worker import commit
from insulator.config.load import changed
from insulator.inference.runtimes import cores

_WORKER = [sys.executable, "-P", "-m", "insulator.benchmark.worker"]


class _Slot:
    """A place for one run at a time on one device."""

    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self.run: Run | None = None
        self._working: subprocess.Popen | None = None
        self._waiting: subprocess.Popen | None = None

    def prepare(self) -> subprocess.Popen:
        if self._waiting is None:
            # In a session of its own it misses Ctrl-C, and prints no traceback. It ends when its pipe closes.
            self._waiting = subprocess.Popen(
                _WORKER, stdin=subprocess.PIPE, env=self._environment, start_new_session=True
            )
        return self._waiting

    def start(self, run: Run, circumstances: Facts) -> None:
        self.run, self._working, self._waiting = run, self.prepare(), None
        config = run.config
        if run.teacher:
            config = changed(config, {"distillation.checkpoint": str(run.teacher.checkpoint)})
        facts = circumstances | dict(settings=settings(run.config), files=run.files)
        facts |= dict(data=run.data.key, kin=run.data.kin, data_name=run.data.name)
        run.log.parent.mkdir(parents=True, exist_ok=True)
        run.log.touch()
        assert self._working.stdin
        with suppress(BrokenPipeError):  # `ended` reports a process that died
            self._working.stdin.write(pickle.dumps((run.log, config, run.work_dir, run.target, facts)))
            self._working.stdin.flush()

    def ended(self) -> int | None:
        """The exit status of the run's process, once there is one."""
        status = self._working.poll() if self._working else None
        if status is not None:
            _end(self._working)
            self._working = None
        return status

    def close(self) -> None:
        _end(self._working)
        _end(self._waiting)


def devices() -> list[dict[str, str]]:
    """For each GPU, the environment that shows a process only that one."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    names = visible.split(",")[:count] if visible else range(count)
    return [{"CUDA_VISIBLE_DEVICES": str(name)} for name in names] or [{}]


def execute(runs: Sequence[Run], jobs: int) -> dict[Run, str]:
    """Run `jobs` at a time on each device, and return the cause of each failure."""
    places = (devices() * jobs)[: len(runs)]
    threads = {"OMP_NUM_THREADS": str(max(1, cores() // len(places)))} if len(places) > 1 else {}
    imports = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}  # a worker finds what this process found
    slots = [_Slot({**threads, **os.environ, **imports, **device}) for device in places]
    pending, failures = list(runs), dict[Run, str]()
    circumstances = dict(commit=commit(), jobs=min(jobs, len(runs)))
    progress = tqdm(total=len(runs), desc="Training", unit="run", disable=None, smoothing=0)
    try:
        for slot in slots:
            slot.prepare()
        while pending or any(slot.run for slot in slots):
            for slot in slots:
                if slot.run and (status := slot.ended()) is not None:
                    if status:
                        failures[slot.run] = _cause(slot.run, status)
                    progress.write(f"{slot.run.name}: {f'failed: {failures[slot.run]}' if status else 'done'}")
                    slot.run = None
            for run in [run for run in pending if run.teacher in failures]:
                failures[run] = "its teacher failed"
                pending.remove(run)
            unfinished = {*pending, *(slot.run for slot in slots)} - {None}
            ready = [run for run in pending if run.teacher not in unfinished]
            for slot, run in zip([slot for slot in slots if not slot.run], ready, strict=False):
                progress.write(f"{run.name}: training; its log is {run.log}")
                pending.remove(run)
                slot.start(run, circumstances)
            for slot in slots if pending else []:
                slot.prepare()
            progress.update(len(runs) - len(unfinished) - progress.n)
            progress.set_postfix_str(", ".join(_progress(slot.run) for slot in slots if slot.run))
            time.sleep(0.2)
    finally:
        progress.close()
        for slot in slots:
            slot.close()
    return failures


def epochs_done(run: Run) -> int:
    history = run.work_dir / "history.jsonl"
    return len(history.read_bytes().splitlines()) if history.exists() else 0


def _progress(run: Run) -> str:
    return f"epoch {epochs_done(run)}" + (f"/{run.config.epochs}" if run.config.epochs else "")


def _cause(run: Run, status: int) -> str:
    last = run.log.read_text(errors="replace").rstrip().rpartition("\n")[2]
    if status == 1 and last.startswith("error: "):
        return last.removeprefix("error: ")
    return f"its process ended with status {status}"


def _end(process: subprocess.Popen | None) -> None:
    if process:
        process.kill()  # training survives this at any moment
        process.communicate()
