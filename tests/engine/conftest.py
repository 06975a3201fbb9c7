import json
import shutil
from pathlib import Path

import pytest
import torch

import insulator.register  # noqa: F401  # before any test imports mmdet
from insulator.cli.main import main
from insulator.datasets.synthetic import write_scenes
from insulator.engine.checkpoint import read_checkpoint


class Run:
    """A work directory."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def __truediv__(self, name):
        return self.folder / name

    def checkpoint(self, name="last.pth"):
        return read_checkpoint(self.folder / name)

    def files(self):
        return {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file() and path.name != ".lock"}

    @property
    def history(self):
        rows = map(json.loads, (self.folder / "history.jsonl").read_text().splitlines())
        return [{key: row[key] for key in row if key not in ("seconds", "images/s")} for row in rows]

    def assert_equals(self, other):
        """To the bit: the averaged weights, the live ones, the optimiser's state, and every loss and metric."""
        assert self.history == other.history
        for name in ("best.pth", "last.pth"):
            ours, theirs = self.checkpoint(name), other.checkpoint(name)
            assert ours["meta"] == theirs["meta"]
            torch.testing.assert_close(ours["state_dict"], theirs["state_dict"], rtol=0, atol=0)
        ours, theirs = ours["training"], theirs["training"]
        torch.testing.assert_close(ours["weights"], theirs["weights"], rtol=0, atol=0)
        torch.testing.assert_close(ours["optimizer"]["state"], theirs["optimizer"]["state"], rtol=0, atol=0)


@pytest.fixture(scope="session")
def run_in():
    return Run


@pytest.fixture(scope="session")
def tiny():
    return Path(__file__).with_name("tiny.py")


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes"), counts={"train": 7, "val": 5, "test": 2}, size=(128, 96))


@pytest.fixture(scope="session")
def command(tiny, scenes):
    """The arguments of `insulator train`. Those with "=" in them are settings."""

    def arguments(work_dir, *options, config=tiny, data=scenes):
        options = ["--cfg-options=" * ("=" in str(option)) + str(option) for option in options]
        return ["train", str(config), "--data", str(data), *(["--work-dir", str(work_dir)] * bool(work_dir)), *options]

    return arguments


@pytest.fixture(scope="session")
def train(command):
    def run(work_dir, *options, **inputs):
        torch.set_num_threads(1)
        assert main(command(work_dir, *options, **inputs)) == 0
        return work_dir and Run(work_dir)

    return run


@pytest.fixture
def refusal(capsys):
    """The one line with which a command fails."""

    def run(arguments):
        capsys.readouterr()
        assert main(list(map(str, arguments))) == 1
        [line] = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.fixture(scope="session")
def unbroken(train, tmp_path_factory):
    return train(tmp_path_factory.mktemp("unbroken"))


@pytest.fixture
def finished(unbroken, tmp_path):
    """A copy of `unbroken` that a test may change."""
    return Run(shutil.copytree(unbroken.folder, tmp_path / "finished"))


@pytest.fixture
def child(tiny, tmp_path):
    def write(text, name="child", base=tiny):
        (tmp_path / f"{name}.py").write_text(f"_base_ = {str(base)!r}\n{text}\n", "utf-8")
        return tmp_path / f"{name}.py"

    return write
