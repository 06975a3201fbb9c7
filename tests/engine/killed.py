"""Run `ARGUMENTS` as a command, and die by SIGKILL at `MOMENT`: the n-th step, or halfway into the n-th of a file."""

import os
import signal
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import torch

from insulator.cli.main import main
from insulator.engine import checkpoint
from insulator.engine.loops import GraphedTrainLoop

(what, when), seen = globals()["MOMENT"], count(1)
launch, replacing = GraphedTrainLoop._launch, checkpoint.replacing


def stepping(loop, batch):
    if what == "step" and next(seen) == when:
        os.kill(os.getpid(), signal.SIGKILL)
    return launch(loop, batch)


@contextmanager
def writing(path: Path):
    with replacing(path) as stream:
        yield stream
        if path.name == what and next(seen) == when:
            stream.truncate(stream.tell() // 2)
            os.kill(os.getpid(), signal.SIGKILL)


GraphedTrainLoop._launch, checkpoint.replacing = stepping, writing
torch.set_num_threads(1)
main(globals()["ARGUMENTS"])
