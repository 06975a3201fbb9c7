"""`insulator train` as torchrun starts it. Each process then saves its own weights, as RANK.pth."""

import sys
from pathlib import Path

import torch
from mmengine.runner import Runner

from insulator.cli.main import main

train = Runner.train


def train_and_save(runner):
    torch.save(train(runner).module.state_dict(), Path(runner.work_dir).parent / f"{runner.rank}.pth")


Runner.train = train_and_save
sys.exit(main(sys.argv[1:]))
