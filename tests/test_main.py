"""What the command says when a package is missing."""

import subprocess
import sys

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
