import numpy as np
import pytest
import torch

import insulator.register  # noqa: F401
from insulator.datasets.batches.augment import Augment
from insulator.datasets.batches.collate import Item, collate_mosaics
from insulator.datasets.batches.sampler import Draw
from insulator.models.heads.padded import PaddedTargets, StringTargets
from insulator.models.heads.strings import StringHead, string_losses
from insulator.models.preprocessor import BatchPreprocessor


def targets(span, split=(64.0, 64.0), turned=(False,) * 4):
    return StringTargets(*map(torch.tensor, (0, [split], [turned], [[span]], [[0]])))


def test_a_perfect_map_of_a_synthetic_string_costs_nothing():
    """The string runs down the middle, 16 px wide, with discs of radius 16."""
    predicted = torch.zeros(1, 4, 16, 16)
    predicted[0, 0] = -30
    predicted[0, :, 2:14, 6:10] = torch.tensor([30, -1, 0, np.log(2)])[:, None, None]
    string = targets([32.0, 8, 32, 56, 8, 16])
    assert [float(loss) for loss in string_losses(predicted, string).values()] == pytest.approx([0, 0], abs=1e-5)
    predicted[0, 1] = 1  # level, where it is upright
    assert string_losses(predicted, string)["loss_geometry"] == pytest.approx(2)


def test_a_real_box_asks_only_for_some_string_in_each_slice():
    box, diagonal = targets([0.0, 32, 64, 32, 32, 0]), (torch.eye(16) * 60 - 30).expand(1, 4, 16, 16).clone()
    assert [float(loss) for loss in string_losses(diagonal, box).values()] == pytest.approx([0, 0], abs=1e-5)
    diagonal[0, 0, :, :2] = -9  # one slice of the eight
    assert string_losses(diagonal, box)["loss_mask"] == pytest.approx(0.3 * 10 / 8, rel=1e-3)
    # With the box's lower half in another tile, the string may lie there.
    diagonal[0, 0, 8:] = -30
    assert string_losses(diagonal, targets([0.0, 32, 64, 32, 32, 0], (64.0, 32.0)))["loss_mask"] < 1e-5


def test_a_turned_tile_teaches_defects_but_not_strings():
    strings = targets([0.0] * 6, (32.0, 32.0), (False, True, False, False))
    points = torch.tensor([[10.0, 10], [50, 10], [10, 50]])
    weights = StringHead(num_classes=2, in_channels=[8] * 3).labelled(points, PaddedTargets(None, None, strings))
    assert weights.tolist() == [[[True, True], [False, True], [True, True]]]


@pytest.mark.parametrize("synthetic", [True, False])
def test_spans_follow_their_strings_through_augmentation(synthetic):
    pixels = np.zeros((120, 160, 3), np.uint8)
    pixels[50:70, 30:130] = 255
    axes = np.float32([[30, 60, 130, 60, 10, 10]]) if synthetic else None
    items = [Item(pixels, np.float32([[30, 50, 130, 70]]), np.array([0]), Draw(0, 0, 0, 0), (120, 160), axes)] * 16
    settings = Augment(mosaic=0, turn=0.5, transpose=0.5, saturation=0, brightness=0)
    batch = collate_mosaics(items, side=128, plain_from=9, augment=vars(settings), string_label=0)
    images = BatchPreprocessor(size=128, padded_targets=True)(batch)["inputs"]
    points = np.stack(np.meshgrid(np.arange(128) + 0.5, np.arange(128) + 0.5), -1)
    for image, (x1, y1, x2, y2, half, radius) in zip(images, batch["spans"][:, 0].tolist(), strict=True):
        level = (points @ [1, 1j] - complex(x1, y1)) / complex(x2 - x1, y2 - y1)
        inside = (np.abs(level.real - 0.5) < 0.5) & (np.abs(level.imag) * np.hypot(x2 - x1, y2 - y1) < half)
        white = image[0].numpy() > 0.6
        assert (inside & white).sum() / (inside | white).sum() > 0.85
        assert radius == pytest.approx(half * synthetic)
    assert batch["turned"].any() != synthetic
    assert ((batch["labels"][:, 0] < 0) == batch["turned"][:, 0]).all()
