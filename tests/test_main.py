"""What the command says when a package is missing."""

import json
import subprocess
import sys
from pathlib import Path

WITHOUT_TRAINING = """
import sys
sys.modules.update(dict.fromkeys(["torch", "torchvision", "timm", "mmcv", "mmdet", "mmengine", "mmyolo", "matplotlib"]))
from insulator.cli.main import main
sys.exit(main())
"""


def run(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT_TRAINING, *arguments], capture_output=True, text=True)


def test_a_training_command_says_what_to_install():
    done = run("train", "insulator_rt")
    [line] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "for inspection only" in line and "`pip install .`" in line


def test_predict_runs_an_export_without_them(tmp_path):
    released = Path(__file__).with_name("released")
    done = run("predict", released / "best.onnx", released / "synthetic.jpg", "--out", tmp_path, "--score", "0.001")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "detections.json").read_bytes())
    assert (tmp_path / "synthetic.jpg.found.jpg").exists()
