"""Training on synthetic scenes beside real photos."""

from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.runner import Runner

from insulator.config.data import dataset_of
from insulator.config.expand import resolve
from insulator.config.load import load_config
from insulator.core.errors import InsulatorError

SMALL = Path(__file__).parents[1] / "released" / "config.py"
CLASSES = ("insulator", "broken")


def loader_of(scenes, tmp_path, **settings):
    config = load_config(SMALL, {"data_root": str(scenes), "batch_size": 16, "image_size": 256, **settings})
    return Runner.build_dataloader(resolve(config, dataset_of(config), tmp_path).train_dataloader, seed=3)


def items_of(loader, epochs):
    for epoch in range(epochs):
        loader.sampler.set_epoch(epoch)
        yield from loader.dataset.__getitems__(list(loader.sampler))


@pytest.mark.slow
def test_scenes_take_their_share_and_keep_changing(scenes, tmp_path):
    items = list(items_of(loader_of(scenes, tmp_path, **{"synthetic.share": 0.75, "synthetic.uses": 2}), 8))
    rendered = [item for item in items if item.axes is not None]
    assert len(rendered) == pytest.approx(0.75 * len(items), abs=4)
    assert len({item.pixels.tobytes() for item in rendered}) > 30
    assert {label for item in rendered for label in item.labels} == {0, 1}  # the dataset has no flashover


@pytest.mark.slow
def test_a_defect_that_the_dataset_does_not_name_is_not_drawn(scenes, tmp_path):
    loader = loader_of(scenes, tmp_path, **{"data.rename.broken": "nest"})
    assert {label for item in items_of(loader, 4) if item.axes is not None for label in item.labels} == {0}


@pytest.mark.slow
def test_a_late_epoch_is_the_same_without_the_earlier_ones(scenes, tmp_path):
    """This is what lets a run resume exactly."""
    unbroken, resumed = loader_of(scenes, tmp_path), loader_of(scenes, tmp_path)
    for loader, epochs in ((unbroken, range(4)), (resumed, [3])):
        for epoch in epochs:
            loader.sampler.set_epoch(epoch)
            (loader.last,) = loader
    torch.testing.assert_close(unbroken.last, resumed.last, rtol=0, atol=0)


def test_a_folder_of_backgrounds_must_hold_photos(scenes, tmp_path):
    with pytest.raises(InsulatorError, match="no photos to use as backgrounds"):
        loader_of(scenes, tmp_path, **{"synthetic.backgrounds": str(tmp_path / "none")})


def test_mmdet_transforms_still_train_the_model(child, train, tmp_path):
    steps = ["LoadImageFromFile", "LoadAnnotations", "mmdet.PackDetInputs"]
    config = child(f"train_pipeline = {[dict(type=step) for step in steps]}", base=SMALL)
    assert np.isfinite(train(tmp_path / "run", "--epochs", 1, config=config).history[0]["loss"])
