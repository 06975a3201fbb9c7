import colorsys
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from insulator.datasets.batches.augment import Augment
from insulator.datasets.batches.collate import Item, collate_mosaics, colour_matrices
from insulator.datasets.batches.frames import frames_of
from insulator.datasets.batches.sampler import Draw
from insulator.datasets.fog import transmission
from insulator.datasets.record import Record
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Crops
from insulator.models.preprocessor import BatchPreprocessor

SIDE = 96
NO_COLOUR = dict(hue=0, saturation=0, brightness=0)


def item(label, box, seed=0, shape=(64, 96), epoch=0):
    """A black photo with a box in the colour channel `label`."""
    pixels = np.zeros((*shape, 3), np.uint8)
    pixels[box[1] : box[3], box[0] : box[2], label] = 255
    return Item(pixels, np.array([box], float), np.array([label]), Draw(0, seed, epoch, 0), (96, 96))


def augmented(items, plain_from=9, **settings):
    batch = collate_mosaics(items, side=SIDE, plain_from=plain_from, augment=asdict(Augment(**NO_COLOUR | settings)))
    data = BatchPreprocessor(size=SIDE, padded_targets=True)(batch, True)
    return data["inputs"], *data["data_samples"][:2], batch


@given(st.integers(0, 10_000))
def test_boxes_follow_their_pixels(seed):
    items = [item(0, (10, 8, 50, 40), seed), item(1, (30, 40, 60, 90), shape=(96, 64)), item(2, (60, 20, 90, 60))]
    turns = dict(flip_vertical=0.5, transpose=0.5, stretch=1.5, focus=0.5, mosaic=0.7, least_visible=0.0, far=0.2)
    images, boxes, labels, _ = augmented(items, **turns)
    centres = torch.arange(SIDE) + 0.5
    for image, own_boxes, own_labels in zip(images, boxes, labels, strict=True):
        for label in range(3):
            painted = image[label] - image[label - 1]  # neither black nor grey

            def covered(grow, chosen=own_boxes[own_labels == label]):
                x1, y1, x2, y2 = chosen.T[..., None, None]
                across, down = (centres > x1 - grow) & (centres < x2 + grow), centres[:, None] > y1 - grow
                return (across & down & (centres[:, None] < y2 + grow)).any(0)

            assert (painted[covered(-2)] > 0.6).all()
            stray = ((painted > 0.6) & ~covered(1)).float()[None]
            # All that may be left is a sliver too thin to be a target.
            assert not (torch.nn.functional.avg_pool2d(stray, 4, stride=1) == 1).any()


def test_a_crowded_photo_keeps_every_box():
    corners = np.stack(np.meshgrid(*[np.arange(12, 82, 4)] * 2), -1).reshape(-1, 2)
    crowded = item(0, (0, 0, 1, 1), shape=(96, 96))._replace(
        boxes=np.hstack([corners, corners + 3.0]), labels=np.zeros(len(corners), int)
    )
    _, _, labels, _ = augmented([crowded], mosaic=0, zoom=(1, 1))
    assert (labels >= 0).sum() == len(corners) == 324


def test_mmdets_samples_hold_the_same_boxes_without_the_padding():
    empty = item(0, (0, 0, 1, 1))._replace(boxes=np.zeros((0, 4)), labels=np.zeros(0, int))
    _, boxes, _, batch = augmented([item(1, (30, 20, 60, 50)), empty], mosaic=0, zoom=(1, 1))
    one, none = (sample.gt_instances for sample in BatchPreprocessor(size=SIDE)(batch, True)["data_samples"])
    assert (one.bboxes.tolist(), one.labels.tolist(), len(none)) == (boxes[0, :1].tolist(), [1], 0)


def test_mosaics_stop_at_the_plain_end():
    splits = [augmented([item(0, (9, 9, 30, 30), epoch=epoch)], plain_from=5)[3]["splits"] for epoch in (4, 5)]
    assert (splits[0] < SIDE).all()
    assert (splits[1] == SIDE).all()


def test_fog_on_the_device_is_sfids():
    items = [item(0, (10, 8, 50, 40))]
    clear, (fogged, *_, batch) = augmented(items)[0], augmented(items, fog=1.0)
    airlight, beta = batch["fog"][0].tolist()
    through = torch.from_numpy(transmission(SIDE, SIDE, beta))
    torch.testing.assert_close(fogged, clear * through + airlight * (1 - through), atol=1e-4, rtol=0)


def test_hue_jitter_turns_colours_and_keeps_grey():
    matrices = colour_matrices(200, Augment(hue=0.05, saturation=0, brightness=0), np.random.default_rng(0))
    np.testing.assert_allclose(matrices @ np.ones(3), 1, atol=1e-5)
    turns = [colorsys.rgb_to_hsv(*colour)[0] - 1 / 3 for colour in matrices @ [0.3, 0.6, 0.3]]
    assert np.abs(turns).max() == pytest.approx(0.05, abs=0.03)


def test_a_small_string_in_a_large_photo_is_also_trained_on_close_up():
    boxes = np.float32([[3000, 2000, 3448, 2100], [3100, 2020, 3120, 2040]])
    record = Record(Path("photo.jpg"), 6000, 4000, boxes, np.array([0, 1]))
    whole, close = frames_of(record, ModelSpec(("insulator", "broken"), stages=(Crops(),)))
    assert whole.shape == (427, 640)
    assert close.region == (2952, 1952, 3496, 2148)
    np.testing.assert_allclose(close.boxes[1], [148, 68, 168, 88])
    assert len(frames_of(record, ModelSpec(("insulator", "broken")))) == 1
