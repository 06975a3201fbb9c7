from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from insulator.core.photo import Photo
from insulator.inference.boxes import Detections, fuse, iou
from insulator.inference.detector import Detector
from insulator.inference.letterbox import Enhancement, letterbox
from insulator.inference.spec import ModelSpec
from insulator.inference.stages.crops import Crops, tiles

ONE_PASS = ModelSpec(("insulator", "broken"))
TWO_PASSES = replace(ONE_PASS, stages=(Crops(looks=((0.8, 6), (1.0, 1))),))


def blobs(pixels):
    """A network for which red is a string and green a defect. Like a real one, it misses what is under 5 px."""
    boxes, scores = np.zeros((len(pixels), 50, 4), np.float32), np.zeros((len(pixels), 50, 2), np.float32)
    for row, image in enumerate(pixels):
        masks = [np.ascontiguousarray(image[..., label] > 170, np.uint8) for label in (0, 1)]
        found = [(k, s) for k, mask in enumerate(masks) for s in cv2.connectedComponentsWithStats(mask)[2][1:]]
        for index, (label, (x, y, width, height, _)) in enumerate(found):
            boxes[row, index], scores[row, index, label] = (
                (x, y, x + width, y + height),
                0.9 * (min(width, height) >= 5),
            )
    return boxes, scores


def scene(size, string, defects):
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    for label, (x1, y1, x2, y2) in [(0, string), *((1, box) for box in defects)]:
        pixels[y1:y2, x1:x2, label] = 255
    return Photo(pixels)


@pytest.mark.parametrize("orientation", range(8))
def test_boxes_come_back_to_the_photo_from_every_orientation(orientation):
    view = letterbox(scene((300, 200), (100, 60, 180, 90), []), (50, 20, 270, 130), 1.5, ONE_PASS).turned(orientation)
    np.testing.assert_allclose(view.to_photo(blobs(view.pixels[None])[0][0, :1]), [[100, 60, 180, 90]], atol=1)


@pytest.mark.parametrize("length", [600, 4000], ids=["a tenth of the frame", "long enough for tiles"])
def test_the_second_pass_finds_each_small_defect_once(length):
    string = (1000, 2000, 1000 + length, 2090)
    defects = [(x, 2030, x + 24, 2054) for x in range(1050, 950 + length, 170)]
    photo = scene((6000, 4000), string, defects)
    assert Detector(blobs, ONE_PASS)([photo], 0.5)[0].labels.tolist() == [0]
    (found,) = Detector(blobs, TWO_PASSES)([photo], 0.5)
    assert np.bincount(found.labels).tolist() == [1, len(defects)]
    assert iou(np.float32([string, *defects]), found.boxes).max(1).min() > 0.75


def test_a_defect_on_no_string_is_kept_at_half_its_score():
    (found,) = Detector(blobs, TWO_PASSES)([scene((640, 480), (20, 20, 300, 90), [(500, 400, 520, 420)])])
    assert found.scores[found.labels == 1].tolist() == pytest.approx([0.45])


def test_the_digest_follows_every_number_and_the_code(monkeypatch):
    before = Detector(blobs, TWO_PASSES).digest()
    assert Detector(blobs, replace(TWO_PASSES)).digest() == before
    assert Detector(blobs, replace(ONE_PASS, stages=(Crops(looks=((0.8, 6), (1.0, 1)), edge=3),))).digest() != before
    read = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read(path) + b"#" * (path.name == "crops.py"))
    assert Detector(blobs, TWO_PASSES).digest() != before


def test_a_photo_of_nothing_gives_nothing():
    assert len(Detector(blobs, TWO_PASSES)([Photo(np.zeros((90, 50, 3), np.uint8))])[0]) == 0


@given(st.integers(1, 5000), st.integers(1, 5000), st.integers(400, 900))
def test_tiles_cover_their_region(width, height, side):
    parts = np.array(tiles((10, 20, 10 + width, 20 + height), side, 160))
    assert (parts[:, 2:] - parts[:, :2]).max() <= side + 1
    for axis, start, end in ((0, 10, 10 + width), (1, 20, 20 + height)):
        spans = np.unique(parts[:, axis::2], axis=0)
        assert (spans[0, 0], spans[-1, 1]) == (start, end)
        assert (spans[:-1, 1] - spans[1:, 0] >= 159).all()


def test_fusion_by_hand():
    def vote(*rows):
        table = np.float32(rows).reshape(-1, 6)
        return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))

    fused = fuse([vote((0, 0, 10, 10, 0.6, 1)), vote((0, 0, 13, 10, 0.3, 1), (0, 0, 10, 10, 0.15, 2)), vote()], 0.5)
    np.testing.assert_allclose(fused.boxes, [[0, 0, 11, 10], [0, 0, 10, 10]], atol=1e-5)
    np.testing.assert_allclose(fused.scores, [0.3, 0.05], atol=1e-6)


def test_enhancement_equals_the_papers_equations():
    pixels = np.random.default_rng(0).normal(120, 3, (24, 24, 3))
    pixels[:, 12:] += 60
    pixels, settings = pixels.round(), Enhancement()
    total, weights = np.zeros_like(pixels), np.zeros((24, 24))
    for shift in np.ndindex(settings.search, settings.search):
        other = np.roll(pixels, np.subtract(shift, settings.search // 2), (0, 1))
        distance = ndimage.uniform_filter(np.square(pixels - other).mean(-1), settings.patch)
        weight = np.exp(-distance / settings.strength**2)  # eq. 2, with the distance as a mean over the patch
        total, weights = total + weight[..., None] * other, weights + weight
    denoised = (total / weights[..., None]).round()  # eq. 1 and 3
    expected = denoised - settings.sharpening * ndimage.laplace(denoised, axes=(0, 1))  # eq. 7
    got = settings(pixels.astype(np.uint8))
    assert np.abs(got - expected)[5:-5, 5:-5].mean() < 0.4 < 2 < np.abs(pixels - expected)[5:-5, 5:-5].mean()
