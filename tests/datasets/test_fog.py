import math

import numpy as np
import pytest

from insulator.datasets.fog import add_fog, sample_fog, transmission


def test_transmission_by_hand():
    clear = transmission(300, 400, beta=0.05)
    assert clear[150, 200] == pytest.approx(math.exp(-0.05 * 20))
    assert clear[0, 0] == pytest.approx(math.exp(-0.05 * (20 - 0.04 * 250)))


def test_a_large_photo_gets_the_fog_of_a_smaller_one_and_no_added_light():
    large = transmission(3200, 3200, beta=0.05)
    np.testing.assert_allclose(large[::2, ::2], transmission(1600, 1600, beta=0.05), rtol=1e-5)
    assert (large.min(), large.max()) == (pytest.approx(math.exp(-2)), 1)


def test_fog_is_drawn_as_in_sfid():
    rng = np.random.default_rng(0)
    airlight, beta = np.array([sample_fog(rng) for _ in range(2000)]).T
    assert (airlight.min(), airlight.max()) == (0.1, 0.9)
    assert (airlight.mean(), beta.mean(), beta.std()) == pytest.approx((0.5, 0.05, 0.01), rel=0.05)


def test_fog_blends_towards_the_airlight():
    airlight, beta = sample_fog(np.random.default_rng(1))
    clear = math.exp(-beta * 10)
    foggy = add_fog(np.full((100, 100, 3), (0, 100, 255), np.uint8), np.random.default_rng(1))
    assert foggy[50, 50].tolist() == [round(value * clear + 255 * airlight * (1 - clear)) for value in (0, 100, 255)]
