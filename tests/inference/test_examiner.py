"""The examiner's stage and the counting of discs, with a network that goes by colours."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulator.core.photo import Photo
from insulator.inference.boxes import Detections
from insulator.inference.places import Placer
from insulator.inference.search import Eye, Search
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Examiner, Glance, Strips
from insulator.inference.string_map import Band

STAGE = Examiner(looks=((1.0, 0), (0.8, 3)), again=0.0, share=0.5, move=(1.0, 1.0), candidate_score=0.04)
SPEC = ModelSpec(("insulator", "broken"), stages=(Glance(), Strips(), STAGE))
RADIUS, PITCH = 20, 24


def colours(windows):
    """Red is a disc's centre and green a defect, which is boxed exactly. Its brightness is its score."""
    cells = np.float32([cv2.resize(window, (20, 20), interpolation=cv2.INTER_AREA) for window in windows]) / 255
    x, y, width, height = np.array([cv2.boundingRect(np.uint8(window[..., 1] > 120)) for window in windows]).T
    boxes = np.broadcast_to(np.stack([x, y, x + width, y + height], 1)[:, None, None], (len(windows), 20, 20, 4))
    is_pure = cells[..., 2:] < 0.05  # the grey around a photo is neither
    return boxes, cells[..., :2] * is_pure, cells[..., 2], cells[:, ::2, ::2]


def eye_of(spec=SPEC):
    return Eye(None, spec, 0, spec.stage(Glance), colours)


def band_along(points):
    way = (points[-1] - points[0]) / np.linalg.norm(points[-1] - points[0])
    cells = np.concatenate([points + side * np.array([-way[1], way[0]]) * RADIUS for side in (-0.9, 0, 0.9)])
    return Band(cells, 4, 1000, float(np.arctan2(way[1], way[0])), RADIUS, 0.9)


def with_a_defect(*candidates):
    pixels = np.zeros((300, 600, 3), np.uint8)
    pixels[140:160, 200:230, 1] = 204
    rows = np.float32([(50, 120, 550, 180, 0.9, 0), *candidates])
    found = Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(int))
    return Search(Photo(pixels), found, discs=[band_along(np.linspace((60, 150), (540, 150)))])


def test_the_examiner_boxes_a_true_candidate_and_sinks_a_false_one():
    search = with_a_defect((400, 130, 440, 170, 0.6, 1), (190, 128, 236, 168, 0.2, 1), (480, 140, 500, 160, 0.02, 1))
    found = STAGE(search, eye_of()).found
    assert found.scores.tolist() == pytest.approx([0.9, (0.2 * 0.8) ** 0.5, 0.01, 0.6**0.5 / 1000], abs=2e-3)
    assert found.boxes[:2].tolist() == [[50, 120, 550, 180], pytest.approx([200, 140, 230, 160], abs=1)]


def test_only_a_promising_candidate_gets_a_second_look():
    windows = []
    eye = replace(eye_of(), examiner=lambda pixels: windows.append(pixels) or colours(pixels))
    stage = Examiner(looks=STAGE.looks, again=0.1)
    stage(with_a_defect((400, 130, 440, 170, 0.6, 1), (190, 128, 236, 168, 0.2, 1)), eye)
    assert len(windows) == 3


def test_a_candidate_that_could_not_reach_the_wanted_score_gets_no_window():
    search = with_a_defect((190, 128, 236, 168, 0.2, 1))  # its joined score is at most 0.447
    windows = [len(STAGE(search, replace(eye_of(), wanted=np.array([0.1, least]))).opinions) for least in (0.44, 0.45)]
    assert windows == [1, 0]


def test_what_was_learned_adds_to_the_logit():
    search = with_a_defect((190, 128, 236, 168, 0.2, 1))
    taught = Examiner(share=0.5, learned={"broken": (5.0, 0.0, 5.0, np.log(3))})(search, eye_of())
    assert (taught.opinions[0].score, taught.found.scores[1]) == pytest.approx((2 / 3, 2 / 3), abs=5e-3)


def place_in(count, missing, at, gap, *, angle=0.0, size=(900, 900), pitch=PITCH):
    """The place of a defect at the slot `at`, in a string of `count` discs of which `missing` are gone."""
    points = 450 + (np.arange(count) - count / 2)[:, None] * pitch * np.array([np.cos(angle), np.sin(angle)])
    pixels, there = np.zeros((size[1], size[0], 3), np.uint8), np.delete(points, missing, 0)
    for point in there:
        cv2.circle(pixels, point.round().astype(int).tolist(), 4, (255, 0, 0), -1)
    search = Search(Photo(pixels), Detections.join([]), discs=[band_along(there[there[:, 0] < size[0]])])
    return Placer(search, eye_of())(np.r_[points[at] - 10, points[at] + 10], gap), points


@given(st.integers(8, 24), st.data(), st.floats(0, 2 * np.pi))
def test_a_missing_disc_is_counted_from_the_first_end_wherever_it_is(count, data, angle):
    at = data.draw(st.integers(0, count - 1))
    place, points = place_in(count, [at], at, 0.9, angle=angle)
    assert (place.disc, place.discs, place.missing) == (at + 1, count, 1)
    assert place.ends == pytest.approx(points[[0, -1]].ravel(), abs=4)


def test_neighbouring_gaps_are_one_defect_and_a_chip_loses_no_disc():
    two, chip = place_in(13, [4, 5], 5, 0.9)[0], place_in(13, [9], 2, 0.1)[0]
    assert [(each.disc, each.discs, each.missing) for each in (two, chip)] == [(5, 13, 2), (3, 13, 0)]


@pytest.mark.parametrize("view", [dict(size=(560, 900)), dict(pitch=9)], ids=["cut by the frame", "nearly end-on"])
def test_a_string_that_does_not_show_whole_is_not_counted(view):
    place, _ = place_in(13, [4], 4, 0.9, **view)
    assert (place.disc, place.discs, place.missing) == (None, None, 1)


def test_a_gap_where_the_spacing_shows_none_is_not_counted():
    assert place_in(13, [], 6, 0.9)[0].discs is None
