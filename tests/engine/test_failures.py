"""A run that cannot go on says what to do, and leaves its last good checkpoint."""

from pathlib import Path

import numpy as np
import pytest
import torch

from insulator.engine.hooks.checkpoints import RunCheckpointHook

pytestmark = pytest.mark.slow


@pytest.fixture
def in_third_epoch(monkeypatch):
    def arrange(mishap, step=1):
        def before_step(hook, runner, batch_idx, data_batch=None):
            if (runner.epoch, batch_idx) == (2, step):
                mishap(runner)

        monkeypatch.setattr(RunCheckpointHook, "before_train_iter", before_step)

    return arrange


def cuda_runs_out(runner):
    raise torch.OutOfMemoryError("Tried to allocate 2.00 GiB")


def spoil(name):
    return lambda runner: runner.model.state_dict()[name].fill_(torch.nan)


def fill_disk(runner):
    if not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    Path(runner.work_dir, ".last.pth.partial").symlink_to("/dev/full")


@pytest.mark.parametrize(
    ("mishap", "advice"),
    [
        (fill_disk, "is full: free some, then add --resume"),
        (lambda runner: torch.empty(2**60, dtype=torch.uint8), "out of memory: lower --batch-size"),
        (lambda runner: np.empty(2**60, np.uint8), "out of memory: lower --batch-size"),
        (cuda_runs_out, "out of memory: lower --batch-size"),
        (spoil("backbone.stem.conv.weight"), "the loss became nan in epoch 3: lower optimizer.lr"),
        (spoil("backbone.stem.bn.running_var"), "the weights became NaN"),  # which no training loss would show
    ],
    ids=["disk", "torch", "numpy", "cuda", "loss", "statistics"],
)
def test_advice_and_a_good_checkpoint(
    in_third_epoch, monkeypatch, command, refusal, train, run_in, unbroken, tmp_path, mishap, advice
):
    in_third_epoch(mishap)
    line = refusal(command(tmp_path))
    assert advice in line
    assert f"the last good checkpoint is {tmp_path / 'last.pth'}" in line
    assert run_in(tmp_path).checkpoint()["meta"]["epoch"] == 2
    monkeypatch.undo()
    train(tmp_path, "--resume").assert_equals(unbroken)


def test_a_rate_that_is_far_too_high_diverges_with_advice(command, refusal, tmp_path):
    assert "lower optimizer.lr" in refusal(command(tmp_path, "optimizer.lr=1e30"))


def test_a_fault_of_ours_is_not_disguised(in_third_epoch, train, tmp_path):
    in_third_epoch(lambda runner: torch.zeros(2) + torch.zeros(3))
    with pytest.raises(RuntimeError, match="must match"):
        train(tmp_path)
