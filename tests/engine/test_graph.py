"""A step that is replayed as a CUDA graph is the step that the CPU tests check eagerly."""

import pytest
import torch

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

STRINGS = """
model = dict(backbone=dict(pretrained=False, drop_path=0.0))
synthetic = dict(share=0.5)
"""


@pytest.mark.parametrize(("base", "text"), [("yolov5s", ""), ("insulator_rt", STRINGS)], ids=["yolov5s", "strings"])
def test_graphed_steps_equal_eager_steps(base, text, child, train, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", True)
    # Adam would blow the rounding of a tiny gradient up to a whole step.
    optimizer = "optimizer = dict(_delete_=True, type='SGD', lr=0.0001, momentum=0.9)"
    config = child(f"{text}\n{optimizer}", base=f"insulator::{base}.py")
    options = ["--size", 128, "--epochs", 2, "batch_size=4", "precision=fp32"]
    graphed, eager, still = (
        train(tmp_path / name, *options, setting, config=config)
        for name, setting in dict(
            graphed="cuda_graph=always", eager="cuda_graph=False", still="optimizer.lr=1e-30"
        ).items()
    )
    assert [row["loss"] for row in graphed.history] == pytest.approx([row["loss"] for row in eager.history], rel=1e-3)

    def weights(run):
        state = run.checkpoint()["training"]["weights"]
        return torch.cat([tensor.flatten() for name, tensor in state.items() if name.endswith(("weight", "bias"))])

    learned = (weights(eager) - weights(still)).norm()
    assert (weights(graphed) - weights(eager)).norm() < 0.02 * learned
    counts = [
        {k: v for k, v in run.checkpoint()["state_dict"].items() if "num_batches" in k} for run in (graphed, eager)
    ]
    torch.testing.assert_close(*counts)
