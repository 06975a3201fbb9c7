from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from insulator.core.photo import Photo
from insulator.inference.boxes import UNEXAMINED, Detections, centres, one_for_each, voted
from insulator.inference.cutting import Cutter
from insulator.inference.detector import Detector
from insulator.inference.search import Search
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Crops, Glance, OneLook, Strips
from insulator.inference.string_map import STRIDE, UNIT_RADIUS, Band, BandRules

SPEC = ModelSpec(("insulator", "broken"), stages=(Glance(), Strips()))
SHAPES, WINDOW, bands_in = Cutter().shapes, Cutter().small, BandRules().bands_in


def bars(pixels):
    """A network for which a red bar is a string, as thick as its discs, and a green spot of 6 px or more a defect."""
    boxes, scores = np.zeros((len(pixels), 80, 4), np.float32), np.zeros((len(pixels), 80, 2), np.float32)
    maps = np.full((len(pixels), 4, pixels.shape[1] // STRIDE, pixels.shape[2] // STRIDE), -9, np.float32)
    for row, image in enumerate(pixels):
        masks = [np.ascontiguousarray(image[..., label] > 170, np.uint8) for label in (0, 1)]
        blobs = [
            (k, c) for k in (0, 1) for c in cv2.findContours(masks[k], cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
        ]
        for index, (label, contour) in enumerate(blobs):
            x, y, width, height = cv2.boundingRect(contour)
            boxes[row, index] = x, y, x + width, y + height
            scores[row, index, label] = 0.9 * (label == 0 or min(width, height) >= 6)
            if label == 0:
                _, (long, short), degrees = cv2.minAreaRect(contour)
                twice = 2 * np.radians(degrees + 90 * (long < short))
                own = cv2.drawContours(np.zeros_like(masks[0]), [contour], 0, 255, -1)
                cells = cv2.resize(own, maps.shape[:1:-1], interpolation=cv2.INTER_AREA) > 60
                size = np.log((min(long, short) + 1) / 2 / UNIT_RADIUS)
                maps[row][:, cells] = np.array([9, np.cos(twice), np.sin(twice), size])[:, None]
    return boxes, scores, maps


def photo_of(size, strings, defects=()):
    """A string is its centre, angle, length and disc radius."""
    pixels = np.zeros((size[1], size[0], 3), np.uint8)
    for centre, angle, length, radius in strings:
        corners = cv2.boxPoints((centre, (length, 2 * radius), np.degrees(angle)))
        cv2.fillPoly(pixels, [corners.round().astype(np.int32)], (255, 0, 0))
    for centre in defects:
        cv2.circle(pixels, np.round(centre).astype(int).tolist(), 6, (255, 255, 0), -1)
    return Photo(pixels)


def reasons(found):
    return [UNEXAMINED[why] for why in found.unexamined[found.labels == 0]]


@given(st.floats(0, np.pi), st.sampled_from([300, 700, 1800]))
@example(2.566053639264897, 1800)  # one lies on the seam of two strips
def test_each_small_defect_is_found_once_at_any_angle_and_length(angle, length):
    way = np.array([np.cos(angle), np.sin(angle)])
    defects = 1000 + np.arange(-length / 2 + 20, length / 2 - 10, 53)[:, None] * way
    photo = photo_of((2600, 2000), [((1000, 1000), angle, length, 16)], defects)
    (found,) = Detector(bars, SPEC)([photo], 0.5)
    assert reasons(found) == [None]
    distances = np.linalg.norm(centres(found.boxes[found.labels == 1]) - defects[:, None], axis=-1)
    assert distances.shape == (len(defects),) * 2
    assert distances.min(1).max() < 3


@given(st.floats(10, 5000), st.floats(10, 900), st.floats(0.1, 2.5))
def test_strips_have_a_usual_shape_and_share_out_their_band(length, width, scale):
    extent = np.array([[100, 50], [100 + length, 50 + width]])
    strips = Cutter(seam=0).strips(Photo(np.zeros((64, 64, 3), np.uint8)), np.eye(2), extent, scale, 70 / scale)
    assert {strip.pixels.shape[:2] for strip in strips} <= set(SHAPES)
    assert 0.85 < 1 / strips[0].matrix[0, 0] / scale < 1.15
    owned = np.array([strip.own @ strip.matrix[:, :2].T + strip.matrix[:, 2] for strip in strips])
    assert np.prod(owned[:, 1] - owned[:, 0], 1).sum() == pytest.approx(length * width)
    assert [owned.min((0, 1)), owned.max((0, 1))] == [pytest.approx(corner) for corner in extent]
    assert all(
        (strip.own > -0.01).all() and (strip.own[1] < np.add(strip.pixels.shape[1::-1], 0.01)).all() for strip in strips
    )


def test_neighbouring_strips_both_own_their_seam_and_nothing_beyond_their_band():
    extent = np.array([[100, 50], [2100, 150]])
    strips = Cutter().strips(Photo(np.zeros((64, 64, 3), np.uint8)), np.eye(2), extent, 1, 70)
    owned = np.array([strip.own @ strip.matrix[:, :2].T + strip.matrix[:, 2] for strip in strips])
    shared = (owned[:-1, 1, 0] - owned[1:, 0, 0]) / strips[0].matrix[0, 0]
    assert len(strips) > 2
    assert shared == pytest.approx(2 * Cutter().seam)
    assert [owned.min((0, 1)), owned.max((0, 1))] == [pytest.approx(corner) for corner in extent]


def test_discs_that_are_too_large_for_every_usual_shape_get_one_of_their_own():
    spec = replace(SPEC, stages=(Glance(), Strips(radius=(90, 120))))
    (found,) = Detector(bars, spec)([photo_of((2600, 2000), [((1000, 1000), 0.5, 1500, 100)], [(1000, 1000)])], 0.5)
    assert centres(found.boxes[found.labels == 1]).tolist() == [pytest.approx([1000, 1000], abs=2)]


def string_map(*pieces):
    """Each piece is two ends in cells; its discs' radius is 8 px."""
    result = np.full((4, 60, 80), -9, np.float32)
    for start, end in pieces:
        twice = 2 * np.angle(complex(*end) - complex(*start))
        cells = cv2.line(np.zeros((60, 80), np.uint8), start, end, 1, 3) > 0
        result[:, cells] = np.array([4, np.cos(twice), np.sin(twice), 0])[:, None]
    return result


def test_the_arms_of_a_v_are_two_bands():
    bands = bands_in(string_map(((10, 10), (40, 40)), ((70, 10), (40, 40))), np.eye(2, 3), 0.5)
    assert sorted(round(np.degrees(band.angle)) for band in bands) == pytest.approx([-45, 45], abs=2)


def test_steel_across_a_string_does_not_part_it_but_a_tower_does():
    assert len(bands_in(string_map(((2, 30), (30, 30)), ((40, 30), (70, 30))), np.eye(2, 3), 0.5)) == 1
    assert len(bands_in(string_map(((2, 30), (20, 30)), ((50, 30), (70, 30))), np.eye(2, 3), 0.5)) == 2


def test_a_short_band_takes_its_predicted_angle_through_a_mirror_and_a_turn():
    square = np.full((4, 10, 10), -9, np.float32)
    square[:, 2:8, 2:8] = np.array([4, np.cos(0.4), np.sin(0.4), 0])[:, None, None]  # at 0.2
    mirrored_and_turned = 3 * np.array([[np.cos(1), np.sin(1), 0], [np.sin(1), -np.cos(1), 0]])
    (band,) = bands_in(square, mirrored_and_turned, 0.5)
    assert (band.angle, band.radius) == pytest.approx((0.8, 24))


def test_a_near_string_takes_one_glance_and_a_distant_one_a_closer_look():
    def whole_views(radius):
        widths = []
        network = lambda pixels: widths.append(pixels.shape[1:3]) or bars(pixels)  # noqa: E731
        assert reasons(Detector(network, SPEC)([photo_of((1600, 1600), [((800, 800), 1, 500, radius)])], 0.5)[0]) == [
            None
        ]
        return tuple(width for height, width in widths if height == width)

    assert (whole_views(60), whole_views(8)) == ((320,), (320, 960))


@pytest.mark.parametrize(("radius", "looks"), [(100, 2), (200, 1)])
def test_a_large_photo_gets_a_closer_look_unless_it_is_a_close_up(radius, looks):
    shapes = []
    network = lambda pixels: shapes.append(pixels.shape[1:3]) or bars(pixels)  # noqa: E731
    photo = photo_of((4000, 4000), [((2000, 1000), 0, 2400, radius), ((2000, 3000), 0, 900, radius / 5)])
    (found,) = Detector(lambda pixels: without_small_strings(network(pixels)), SPEC)([photo], 0.3)
    assert (sum(height == width for height, width in shapes), reasons(found)) == (looks, [None, None])


def without_small_strings(outputs):
    """As if the network were less sure of discs under 5 px, so that they do not call for a closer look themselves."""
    boxes, scores, maps = outputs
    maps[:, 0] = np.where(maps[:, 3] < np.log(5 / UNIT_RADIUS), maps[:, 0].clip(max=0.5), maps[:, 0])
    return boxes, scores, maps


def test_a_further_look_enlarges_a_small_defect_and_shrinks_a_large_one():
    def sides(radius):
        views = []
        pixels = photo_of((1280, 720), [((640, 360), 0, 448, 30)]).pixels().copy()
        cv2.circle(pixels, (700, 360), radius, (255, 255, 0), -1)
        (found,) = Detector(lambda batch: views.extend(batch) or bars(batch), SPEC)([Photo(pixels)], 0.5)
        assert centres(found.boxes[found.labels == 1]).tolist() == [pytest.approx([700, 360], abs=1.5)]
        assert views[-1].shape[:2] == WINDOW
        return [(view[..., 1] > 170).any(0).sum() for view in views[-2:]]

    (small_before, small_after), (large_before, large_after) = sides(8), sides(29)
    assert small_after > 1.2 * small_before
    assert large_before > 52
    assert large_after == pytest.approx(44, abs=2)


def test_boxes_vote_by_their_squared_scores_within_a_class():
    boxes = np.float32([[0, 0, 10, 10], [0, 0, 15, 10], [0, 0, 12, 10], [8, 0, 18, 10], [50, 50, 60, 60]])
    found = Detections(boxes, np.float32([0.8, 0.4, 0.9, 0.7, 0.01]), np.array([1, 1, 0, 1, 1]))
    moved = voted(found[np.array([0, 4])], found[:4], 0.4)
    assert moved.boxes.ravel().tolist() == pytest.approx([0, 0, 11, 10, 50, 50, 60, 60])  # (4 * 10 + 15) / 5
    assert moved.scores.tolist() == pytest.approx([0.8, 0.01])


def test_a_strings_box_moves_to_its_discs_unless_they_are_a_small_part_of_it():
    def discs(x1, y1, x2, y2):
        return Band(np.array([[x1, y1], [x2, y2]], float), cell=0, area=1, angle=0, radius=0, score=1)

    boxes = np.float32([[80, 100, 400, 160], [80, 300, 400, 360], [110, 100, 300, 160]])
    found = Detections(boxes, np.float32([0.9, 0.8, 0.7]), np.array([0, 0, 1]))
    bands = [discs(100, 100, 260, 160), discs(260, 100, 420, 160), discs(100, 300, 150, 360)]
    search = Search(Photo(np.zeros((480, 640, 3), np.uint8)), found, discs=bands)
    fitted = Strips().strings.fitted(search, 0).boxes
    assert fitted.ravel().tolist() == pytest.approx([93, 100, 413, 160, *boxes[1], *boxes[2]])


def test_small_discs_are_not_examined():
    photo = photo_of((640, 480), [((320, 100), 0, 300, 20), ((320, 300), 0, 200, 3)])
    assert sorted(map(str, reasons(Detector(bars, SPEC)([photo], 0.5)[0]))) == ["None", "discs too small"]


def test_one_pass_needs_larger_discs_than_strips_do():
    one_pass = replace(SPEC, stages=(OneLook(),))
    near, far = (photo_of((1920, 1080), [((900, 500), 0, 900, radius)]) for radius in (70, 20))
    assert [reasons(found) for found in Detector(bars, one_pass)([near, far], 0.5)] == [[None], ["discs too small"]]


@pytest.mark.parametrize(
    "spec",
    [replace(SPEC, stages=(Glance(), Strips(max_strings=2))), ModelSpec(SPEC.classes, stages=(Crops(max_strings=2),))],
)
def test_strings_past_the_limit_are_not_examined(spec):
    photo = photo_of((1280, 1280), [((640, y), 0, 400, 20) for y in (200, 600, 1000)])
    assert sorted(map(str, reasons(Detector(bars, spec)([photo], 0.3)[0]))) == ["None", "None", "no second look"]


def test_a_string_whose_strip_shows_no_discs_is_doubted():
    def fooled_from_afar(pixels):
        return bars(pixels if pixels.shape[1:3] not in SHAPES else pixels * 0)

    (found,) = Detector(fooled_from_afar, SPEC)([photo_of((640, 480), [((320, 100), 0, 300, 20)])], 0.1)
    assert (found.scores.tolist(), reasons(found)) == (pytest.approx([0.27]), ["no discs seen"])


def test_a_small_box_inside_a_large_one_is_the_same_defect():
    boxes = np.float32([[0, 0, 100, 100], [60, 60, 80, 80], [90, 0, 190, 100]])
    found = Detections(boxes, np.float32([0.5, 0.9, 0.4]), np.ones(3, int))
    assert one_for_each(found, 0, 9).scores.tolist() == pytest.approx([0.9, 0.4])


def test_a_photo_of_nothing_gives_nothing():
    assert len(Detector(bars, SPEC)([Photo(np.zeros((9, 5, 3), np.uint8))])[0]) == 0
