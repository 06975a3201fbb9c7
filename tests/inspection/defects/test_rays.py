"""Grouping, on flights of `benchmarks/simulated_flights.py`, whose true discs are known."""

import random
import runpy
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from insulator.inspection.defects.rays import group_sights

simulated = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "benchmarks" / "simulated_flights.py"))


@pytest.mark.slow
def test_noisy_flights_are_grouped_with_no_defect_hidden():
    tally = sum((simulated.score(simulated.fly(seed)) for seed in range(15)), Counter())
    assert tally["merged"] == tally["hidden"] == 0
    assert tally["groups"] < 2 * tally["defects"] < tally["sights"] / 3
    assert tally["miscounted"] < tally["counted"] / 10


def test_each_sight_is_in_one_group_whatever_their_order():
    flight = simulated.fly(2, photos=10, defects=3)

    def partition(sights):
        return sorted(sorted(sights[at].box for at in group.members) for group in group_sights(sights, flight.views))

    groups = partition(flight.sights)
    assert 1 < len(groups) < sum(map(len, groups)) == len(flight.sights)
    assert partition(random.Random(0).sample(flight.sights, len(flight.sights))) == groups


@pytest.mark.parametrize("lacking", ["drone", "heading", "pitch", "focal_length", "height"])
def test_sights_stay_apart_if_their_photos_do_not_say_where_they_looked(lacking):
    sights = [
        each._replace(view=each.view._replace(capture=each.view.capture._replace(**{lacking: None})))
        for each in simulated.fly(1, photos=8, defects=3).sights
    ]
    assert [group.members for group in group_sights(sights)] == [(at,) for at in range(len(sights))]
