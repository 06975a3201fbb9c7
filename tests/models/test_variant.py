"""The newcomer's variant, run as docs/variants.md prints it."""

import re
import sys
from pathlib import Path

from insulator.cli.main import main
from insulator.datasets.synthetic import write_scenes

DOCS = Path(__file__).parents[2] / "docs" / "variants.md"


def test_her_attention_and_her_loss_take_part_in_training(tmp_path):
    parts, config, _ = re.findall(r"```python\n(.*?)```", DOCS.read_text("utf-8"), re.S)
    assert len(config.splitlines()) == 5
    (tmp_path / "my_parts.py").write_text(parts + SPY)
    (tmp_path / "my_variant.py").write_text(config)
    data = write_scenes(tmp_path / "data", counts={"train": 2, "val": 1}, size=(96, 64))
    small = ["model.backbone.widen_factor=0.125", "precision=fp32"]
    variant, run = str(tmp_path / "my_variant.py"), tmp_path / "run"
    options = ["--data", str(data), "--work-dir", str(run), "--epochs", "1", "--size", "64", "--batch-size", "2"]
    assert main(["train", variant, *options, "--cfg-options", *small]) == 0
    assert {("SimAM", 64), ("SimAM", 128), ("CornerIoULoss", 1)} == sys.modules["my_parts"].TAUGHT
    (tmp_path / "my_variant.py").write_text(config.replace("cbam=False", "cbam=False, widen_factor=0.125"))
    photos, out = str(data / "images" / "val"), tmp_path / "out"
    assert main(["predict", str(run / "best.pth"), photos, "--config", variant, "--out", str(out)]) == 0
    assert (out / "detections.json").exists()


# It notes each of her modules that a gradient passes through, with its channels.
SPY = """
TAUGHT = set()


def watched(kind, forward):
    def spy(self, *inputs):
        output = forward(self, *inputs)
        entry = kind.__name__, output.shape[1] if output.ndim == 4 else 1
        if output.requires_grad:
            output.register_hook(lambda gradient: TAUGHT.add(entry) if gradient.any() else None)
        return output

    kind.forward = spy


for kind in (SimAM, CornerIoULoss):
    watched(kind, kind.forward)
"""
