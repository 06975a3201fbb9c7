from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from insulator.cli.main import main
from insulator.datasets.read import read
from insulator.datasets.record import Record
from insulator.datasets.synthetic import EASY, Style, render
from insulator.datasets.synthetic.designs import design
from insulator.datasets.synthetic.paint import Dice
from insulator.datasets.synthetic.solids import cast, light_through, picture
from insulator.datasets.synthetic.strings import GAP, Bundle, Pose
from insulator.datasets.synthetic.surroundings import backdrops_of

CYLINDER = np.array([(0, 0.001), (0, 1), (2, 1), (2, 0.001)])


@pytest.mark.parametrize("tilt", [-1.0, 0.1, 0.7])
def test_a_cylinder_covers_the_area_that_geometry_gives(tilt):
    hits = cast([CYLINDER], tilt, 40)
    alpha = picture(hits, light_through(hits, np.ones(len(hits.pixel))), np.ones((3, len(hits.pixel))))[..., 3]
    assert alpha.sum() / 255 / 40**2 == pytest.approx(4 * np.cos(tilt) + np.pi * abs(np.sin(tilt)), rel=0.02)


def test_light_passes_two_faces_of_glass_the_nearer_first():
    hits = cast([CYLINDER], 0.3, 20)
    middle = hits.pixel == hits.shape[0] // 2 * hits.shape[1] + hits.shape[1] // 2
    assert np.sign(hits.facing[middle]).tolist() == [1, -1]
    assert light_through(hits, np.full(len(middle), 0.6))[middle] == pytest.approx([0.6, 0.24])


@given(st.integers(0, 10_000), st.integers(64, 400), st.integers(64, 400))
def test_a_scene_repeats_and_its_labels_lie_in_it(seed, width, height):
    scene = render([seed], (width, height), Style())
    assert (
        scene.jpeg == render([seed], (width, height), Style()).jpeg != render([seed, 1], (width, height), Style()).jpeg
    )
    assert scene.pixels.shape == (height, width, 3)
    for points in (scene.boxes.reshape(-1, 2), scene.axes[:, :4].reshape(-1, 2)):
        assert ((points > -0.01) & (points < (width + 0.01, height + 0.01))).all()
    assert (scene.axes[:, 4] >= scene.axes[:, 5]).all()


def test_the_style_decides_which_defects_appear():
    def classes(style):
        return {label for seed in range(60) for label in render([seed], (256, 256), style).labels.tolist()}

    assert (classes(Style()), classes(Style(marks=False)), classes(Style(damage=0))) == ({0, 1, 2}, {0, 1}, {0})


def test_a_gap_is_labelled_where_a_disc_is_missing_and_nowhere_else():
    """Seen from the side, a whole disc reaches a radius from the axis, and a bare cap under half as far."""
    gaps = 0
    for seed in range(40):
        dice, scene = Dice(seed), np.zeros((200, 600, 4), np.uint8)
        made = design("porcelain", dice)
        bundle = Bundle(made, Pose(np.array([300, 100]), 0, 20, 18, 0.06), dice, Style().socket)
        bundle._hardware = lambda *_: None
        labels = bundle.draw(scene, scene.copy(), damage=0.7, marks=False, at_ends=Style().at_ends)
        if labels.axes[0, 4] > labels.axes[0, 5]:  # several strings abreast
            continue
        assert labels.axes[:, 5] == pytest.approx(20, rel=0.03)
        shells = np.flatnonzero((scene[..., 3] > 128).sum(0) > 30)
        holes = [(a + b) / 2 for a, b in pairwise(shells) if b - a > 20 * made.pitch * 1.1]
        spans = [(points[:, 0].min(), points[:, 0].max()) for label, points in labels.outlines if label == GAP]
        inner = [(left, right) for left, right in sorted(spans) if shells[0] < (left + right) / 2 < shells[-1]]
        assert len(holes) == len(inner)
        assert all(left < hole < right for hole, (left, right) in zip(holes, inner, strict=True))
        gaps += len(holes)
    assert gaps > 8


@pytest.mark.parametrize(("radius", "tilt", "shows"), [(20, 0.1, True), (6, 0.1, False), (20, 1.0, False)])
def test_a_strings_end_loses_its_disc_only_where_a_cap_can_be_told_from_a_fitting(radius, tilt, shows):
    lost = 0
    for seed in range(12):
        dice, scene = Dice(seed), np.zeros((200, 600, 4), np.uint8)
        bundle = Bundle(design("glass", dice), Pose(np.array([300, 100]), 0, radius, 18, tilt), dice, Style().socket)
        labels = bundle.draw(scene, scene.copy(), damage=1, marks=False, at_ends=1)
        if len(labels.ends) == 2:  # one string
            steps = np.diff([labels.ends[0, 0], *labels.discs[:, 0], labels.ends[1, 0]])
            assert (steps > 0).all()
            lost += steps[0] > 1.6 * steps[1] or steps[-1] > 1.6 * steps[-2]
    assert (lost > 2) if shows else (lost == 0)


def test_no_labelled_pixel_becomes_a_background(tmp_path):
    pixels = np.full((300, 400, 3), 100, np.uint8)
    pixels[100:200, 150:250] = (255, 0, 255)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    backdrops = backdrops_of([Record(tmp_path / "a.png", 400, 300, np.float32([[150, 100, 250, 200]]), np.zeros(1))])
    assert len(backdrops) == 4
    for seed in range(12):
        red, green, blue = render([seed], (200, 200), EASY, backdrops).pixels.astype(int).transpose(2, 0, 1)
        assert (np.minimum(red, blue) - green).max() < 90


@pytest.mark.slow
def test_render_writes_a_dataset_from_training_photos_only(tmp_path, capsys):
    for split in ("train", "val", "test"):
        for kind in ("images", "labels"):
            (tmp_path / "real" / kind / split).mkdir(parents=True)
        Image.fromarray(render(split.encode(), (200, 200), Style()).pixels).save(
            tmp_path / f"real/images/{split}/{split}.jpg"
        )
        (tmp_path / f"real/labels/{split}/{split}.txt").write_text("0 0.1 0.1 0.1 0.1")
    (tmp_path / "real/data.yaml").write_text("{train: images/train, val: images/val, test: images/test, names: [a]}")

    def photos(name):
        options = ["--out", tmp_path / name, "--backgrounds", tmp_path / "real", "--count", 70, "--size", 160]
        assert main(["data", "render", *map(str, options)]) == 0
        return [path.read_bytes() for path in sorted((tmp_path / name).rglob("*.jpg"))]

    first = photos("first")
    assert "70 synthetic photos" in capsys.readouterr().out
    dataset = read(tmp_path / "first").dataset()
    assert dataset.classes == ("insulator", "broken", "flashover")
    assert [len(dataset.splits[split]) for split in ("train", "val")] == [63, 7]
    for split in ("val", "test"):
        Image.fromarray(render([7, *split.encode()], (200, 200), Style()).pixels).save(
            tmp_path / f"real/images/{split}/{split}.jpg"
        )
    assert photos("second") == first
