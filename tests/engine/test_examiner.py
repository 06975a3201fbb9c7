"""Training, testing and exporting an examiner, with a tiny transformer behind the shipped first network."""

import shutil

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from insulator import apis
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.batches.windows import Window, collate_windows
from insulator.datasets.synthetic import write_scenes
from insulator.engine.checkpoint import read_checkpoint
from insulator.models import Examiner

TINY = dict(name="test_vit", side=64, blocks=2, frozen_blocks=1, channels=8)


def batch_of(boxes, labels, *, rendered, gaps=False, hidden=False):
    flags = (np.full(len(labels), each) for each in (gaps, hidden))
    pixels, boxes = np.zeros((64, 64, 3), np.uint8), np.float32(boxes).reshape(-1, 4)
    return collate_windows([Window(pixels, boxes, np.array(labels, int), *flags, rendered, not rendered)], disc_label=0)


def taught_maps(batch):
    """Whether the loss moves the maps of discs, of defects, of gaps, and of boxes."""
    examiner = Examiner(num_classes=2, **TINY)
    sum(examiner.loss(batch).values()).backward()
    moved = examiner.head[-2].bias.grad.unflatten(0, (-1, 4)).abs().sum(1) > 0
    return [*moved[:3].tolist(), bool(moved[3:].all())]


def test_boxes_come_from_real_labels_and_discs_and_gaps_from_rendered_ones():
    assert taught_maps(batch_of([20, 20, 40, 36], [1], rendered=False)) == [False, True, False, True]
    assert taught_maps(batch_of([20, 20, 40, 36], [1], rendered=True, gaps=True)) == [True, True, True, False]
    assert taught_maps(batch_of([], [], rendered=False)) == [False, True, False, False]


def test_an_examiner_learns_a_box_and_gives_it_back():
    torch.manual_seed(0)
    examiner, batch = Examiner(num_classes=2, drop_path=0, **TINY), batch_of([20, 12, 44, 28], [1], rendered=False)
    batch["windows"][0, 12:28, 20:44] = 255
    optimizer = torch.optim.Adam(examiner.head.parameters(), 0.02)
    for step in range(80):
        optimizer.zero_grad()
        optimizer.param_groups[0]["lr"] = 0.03 * (1 - step / 80)
        sum(examiner.loss(batch).values()).backward()
        optimizer.step()
    boxes, scores, *_ = examiner.eval()(batch["windows"])
    assert boxes.flatten(0, 2)[scores[..., 1].argmax()].tolist() == pytest.approx([20, 12, 44, 28], abs=2)


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """The pretrained transformer, and settings that start from it."""
    weights, folder = timm.create_model("test_vit", img_size=64).state_dict(), tmp_path_factory.mktemp("examiner")
    save_file(weights, folder / "vit.safetensors")
    return weights, {
        "data_root": str(write_scenes(folder / "data", counts={"train": 4, "val": 2})),
        "model.examiner": dict(TINY, pretrained=str(folder / "vit.safetensors")),
        **dict(epochs=2, batch_size=4, precision="fp32", val_interval=2),
    }


@pytest.fixture(scope="module")
def trained(start, tmp_path_factory):
    return apis.train("insulator_rt_examiner", start[1], work_dir=tmp_path_factory.mktemp("run")) / "best.pth"


@pytest.mark.slow
def test_a_run_trains_only_the_examiners_later_blocks_from_their_pretrained_weights(start, trained):
    after, first = read_checkpoint(trained)["state_dict"], apis.load_detector("insulator_rt").files[0]
    for name, weight in read_checkpoint(first)["state_dict"].items():
        if name.startswith(("backbone", "neck")):
            assert torch.equal(after[name], weight.to(after[name])), name
    moved = [
        float((after[f"examiner.backbone.{name}"] - start[0][name]).abs().max())
        for name in ("blocks.0.mlp.fc1.weight", "blocks.1.mlp.fc1.weight")
    ]
    assert moved[0] == 0 < moved[1] < 0.001


@pytest.mark.slow
def test_an_export_has_its_examiner_beside_it_and_names_a_lost_or_foreign_one(start, trained, tmp_path):
    [path] = apis.export(trained, out=tmp_path / "a", precisions=["fp32"], formats=["onnx"], views=2)
    photo = Photo(next(trained.parents[1].glob("examiner*/data/images/val/*")))
    (ours,), (theirs,) = (apis.load_detector(model)([photo], 0.02) for model in (trained, path))
    np.testing.assert_allclose(ours.scores, theirs.scores, atol=1e-3)
    assert (ours.labels > 0).any()
    with pytest.raises(InsulatorError, match=r"beside it, as b\.examiner\.onnx"):
        apis.load_detector(shutil.copy(path, tmp_path / "b.onnx"))
    shutil.copy(path, tmp_path / "b.examiner.onnx")
    with pytest.raises(InsulatorError, match=r"was not exported with b\.onnx"):
        apis.load_detector(tmp_path / "b.onnx")


def test_an_examiner_cannot_learn_a_class_that_the_first_network_never_finds(start, tmp_path):
    with pytest.raises(InsulatorError, match="first network that finds rust"):
        apis.train("insulator_rt_examiner", start[1] | {"data.rename.broken": "rust"}, work_dir=tmp_path)
