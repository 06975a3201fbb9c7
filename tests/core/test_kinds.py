import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import pytest

from insulator.core.errors import InsulatorError
from insulator.core.kinds import Amount, Bounds, Count, Share, Some, Text, check, fits


@dataclass
class Zoom:
    bounds: Bounds = (1, 2)
    chance: Share = 0.5


SECTION = dict(zoom=Zoom, roots=Text | Some[Text], keep=Count | Literal[-1], scores=Mapping[str, Share] | None)


@pytest.mark.parametrize("value", [math.nan, math.inf, -1, True, "1", None])
def test_an_amount_is_a_finite_number(value):
    assert not fits(value, Amount)


def test_right_values_pass():
    for values in (dict(zoom=dict(bounds=[1, 2.5], chance=1), roots=("a",), keep=-1), dict(zoom=None, keep=3)):
        assert check(values, SECTION) is None


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (dict(zoom=2), "zoom must be a dict or None, not 2"),
        (dict(zoom=dict(bounds=(0, 1))), "zoom.bounds must be two positive numbers, (least, most), not (0, 1)"),
        (dict(zoom=dict(chanse=1)), "zoom.chanse is not a setting, so it would do nothing; did you mean chance?"),
        (dict(roots=[]), "roots must be text or a list (each text), not []"),
        (dict(keep=0), "keep must be a positive whole number or -1, not 0"),
        (dict(scores=dict(a=2)), "scores must be a dict (each a number from 0 to 1) or None, not {'a': 2}"),
    ],
)
def test_a_mistake_is_put_in_words(values, message):
    with pytest.raises(InsulatorError) as caught:
        check(values, SECTION)
    assert str(caught.value) == message
