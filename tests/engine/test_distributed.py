"""Two CPU processes under torchrun, on loopback."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from insulator.config.data import dataset_of
from insulator.config.load import load_config
from insulator.datasets.synthetic import write_scenes
from insulator.engine.loading import load_trained
from insulator.evaluation.detect import detect_all
from insulator.evaluation.metrics import average_precision

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")]


def torchrun(arguments, folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    return subprocess.run(
        [sys.executable, *launcher, "--local-addr=127.0.0.1", Path(__file__).with_name("rank.py"), *arguments],
        env=os.environ | dict(GLOO_SOCKET_IFNAME="lo", CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1"),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=140,
    )


def test_processes_end_with_equal_weights_and_one_process_finds_their_metrics(command, run_in, tmp_path):
    data = write_scenes(tmp_path / "scenes", counts={"train": 32, "val": 9}, size=(128, 96))  # 9 do not divide by 2
    options = ("--size", "96", "--epochs", "20", "--batch-size", "4", "precision=fp32")
    done = torchrun(command(tmp_path / "run", *options, config="demo", data=data), tmp_path)
    assert done.returncode == 0, done.stderr[:4000]
    assert done.stdout.count("Weights:") == 1
    first, second = (torch.load(tmp_path / f"{rank}.pth") for rank in (0, 1))
    torch.testing.assert_close(first, second, rtol=0, atol=0)

    run, config = run_in(tmp_path / "run"), load_config("demo", {"data_root": str(data)})
    assert run.checkpoint()["meta"]["iter"] == 20 * 32 / (2 * 4)
    dataset = dataset_of(config)
    found = detect_all(load_trained(config, run / "last.pth").detector(), dataset.splits["val"], dataset.classes)
    alone = average_precision(dataset.splits["val"], found, dataset.classes)
    assert alone["mAP50"] > 5  # so that equal figures are not two zeros
    assert {name: run.history[-1][name] for name in alone} == pytest.approx(alone, abs=1e-6)


def test_a_refusal_by_the_first_process_stops_both(command, finished, tmp_path):
    done = torchrun(command(finished.folder), tmp_path)
    assert done.returncode != 0
    assert "holds a run already" in done.stderr
    assert "gloo" not in done.stderr.lower()


def test_so_does_its_full_disk(command, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / ".last.pth.partial").symlink_to("/dev/full")
    done = torchrun(command(tmp_path / "run"), tmp_path)
    assert done.returncode != 0
    assert "is full: free some" in done.stderr
