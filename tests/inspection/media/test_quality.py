import cv2
import numpy as np
import pytest

from insulator.core.photo import Photo
from insulator.inspection.media.quality import BLURRED, BURNT_OUT, DARK, NO_ROW, why_unusable


def string():
    pixels = np.full((120, 360, 3), 170, np.uint8)
    for x in range(20, 360, 29):
        cv2.ellipse(pixels, (x, 60), (8, 45), 0, 0, 360, (70, 70, 70), -1, cv2.LINE_AA)
    return pixels


def shadow():
    blots = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(120, 360)), (0, 0), 5)
    return np.where(blots > 0, 60, 170).astype(np.uint8)[..., None].repeat(3, 2)


def wires_over_a_road():
    pixels = np.random.default_rng(0).integers(90, 130, (120, 360, 1), np.uint8).repeat(3, 2)
    pixels[:, 200:203] = pixels[:, 216:219] = 255
    return pixels


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (string(), None),
        (string() // 5, DARK),
        (string() // 8 + 225, BURNT_OUT),
        (cv2.GaussianBlur(string(), (0, 0), 5), BLURRED),
        (cv2.blur(string(), (15, 1)), BLURRED),
        (shadow(), NO_ROW),
        (wires_over_a_road(), NO_ROW),
    ],
    ids=["sound", "dark", "glare", "defocus", "shake", "shadow", "wires"],
)
def test_a_faint_string_counts_only_if_it_could_have_shown_a_defect(tmp_path, pixels, reason):
    cv2.imwrite(tmp_path / "a.png", pixels)
    assert why_unusable(Photo(tmp_path / "a.png"), (0, 0, 360, 120), margin=1.1) == reason
