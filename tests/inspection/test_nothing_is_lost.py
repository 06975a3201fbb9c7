"""Over random sequences of flights, reruns, reviews, merges and kills, no open defect and no edit disappears."""

import itertools
import json
import os
import random
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from insulator.inspection import inspect, load_flight, load_model, review
from insulator.inspection.store import Journal, preview_name
from insulator.review import Log

STEPS = 14


class Killed(BaseException):
    pass


@pytest.fixture(scope="module")
def loaded(model):
    return load_model(model, workers=1)


class Office:
    """Its methods are what may happen to a line's reports. `open` and `edits` are what must then still be there."""

    def __init__(self, root, pick, model, helpers):
        self.root, self.pick, self.model, self.serial = root, pick, model, itertools.count()
        self.take, self.orbit, self.rate, self.say = helpers
        (root / "list.csv").write_text("id,lat,lon\nA,47,8\nB,47.002,8\n")
        self.out, self.open, self.edits = None, set(), set()
        self.fly()

    def fly(self):
        name = f"flight {next(self.serial)}"
        previous, self.out, self.card = self.out, self.root / name, self.root / f"{name} card"
        self.take(self.card / "sound.png", at=(47, 8))
        self.photograph(run=False)
        self.run(previous=previous, towers=self.pick.choice([self.root / "list.csv", None]))
        # The earlier folder keeps the edits of what was rejected or only checked.
        self.edits = {edit.id for edit in load_flight(self.out).edits}
        if previous and self.pick.random() < 0.5:
            shutil.rmtree(previous)

    def photograph(self, run=True):
        pick = self.pick
        tower, bearings = pick.choice([(47, 8), (47.002, 8)]), pick.sample(range(0, 360, 50), pick.randint(1, 3))
        self.orbit(self.card / f"{next(self.serial)}-", tower, height=pick.choice([20, 26]), bearings=bearings)
        if run:
            self.run()

    def run(self, **options):
        more = self.pick.choice([{}, {}, {"score": 0.85}, {"formats": ["json"]}, {"tower_distance": 30}])
        inspect(self.card, self.out, model=self.model, **{"formats": ["html"]} | more | options)

    def spoil(self):
        for path in sorted(self.card.glob("*.jpg")):
            self.pick.choice(
                [Path.touch, Path.unlink, self.rate, lambda path: path.write_bytes(path.read_bytes()[:2500]),
                 lambda path: path.rename(path.with_name(f"x{path.name}"))]
            )(path)  # fmt: skip
        self.run()

    def judge(self, folder=None):
        flight = load_flight(folder or self.out)
        if not flight.defects:
            return
        one, other = self.pick.choice(flight.defects), self.pick.choice(flight.defects)
        changes = self.pick.choice(
            [
                *({"verdict": verdict} for verdict in ("confirmed", "confirmed", "rejected", "repaired")),
                {"priority": "urgent"},
                {"defect": other.id, "only": one.sightings + other.sightings},
                {"defect": f"D-{next(self.serial)}", "only": one.sightings[:1]},
            ]
        )
        self.say(flight, one, "Ben" if folder else "Ada", **changes)
        if changes.get("verdict", "confirmed") != "confirmed" or "defect" in changes:
            self.open -= {one.id, other.id} if "defect" in changes else {one.id}  # a person may close or rename it

    def merge(self):
        """A colleague reviews a copy, while the flight is inspected again."""
        copy = shutil.copytree(self.out, self.root / f"copy {next(self.serial)}")
        self.photograph()
        self.judge(copy)
        review(self.out, copy, dataset=False)
        self.edits |= {edit.id for edit in load_flight(copy).edits}

    def lose_the_log(self):
        review(self.out, dataset=False)
        (self.out / "review.sqlite").unlink(missing_ok=True)

    def kill(self):
        """Just before any one of the steps that put something on disk."""
        self.photograph(run=False)
        left = itertools.count(self.pick.randrange(25), -1)

        def mortal(real):
            def call(*arguments, **options):
                if next(left) <= 0:
                    raise Killed
                return real(*arguments, **options)

            return call

        with pytest.MonkeyPatch.context() as patch, suppress(Killed):
            for owner, name in (
                (Journal, "add"),
                (Journal, "_write"),
                (Journal, "begin"),
                (Log, "add"),
                (Path, "replace"),
            ):
                patch.setattr(owner, name, mortal(getattr(owner, name)))
            self.run()

    def check(self):
        flight = load_flight(self.out)
        assert self.open <= {each.id for each in flight.open_defects}
        assert self.edits <= {edit.id for edit in flight.edits}
        assert not flight.stray_edits
        for defect in flight.open_defects:
            assert (self.out / preview_name(defect.sightings[0].shot)).is_file()
            assert {each.tower: each.status for each in flight.towers}[defect.tower] == "defects"
        self.open, self.edits = {each.id for each in flight.open_defects}, {edit.id for edit in flight.edits}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("INSULATOR_SEQUENCES", "4"))))
def test_no_open_defect_and_no_edit_disappears(seed, tmp_path, loaded, take, orbit, rate, say):
    office = Office(tmp_path, pick := random.Random(seed), loaded, (take, orbit, rate, say))
    for step in pick.choices(
        ["fly", "photograph", "spoil", "judge", "judge", "merge", "lose_the_log", "kill"], k=STEPS
    ):
        office.check()
        print(step)
        getattr(office, step)()
    office.check()
    office.run(formats=["json"])
    listed = json.loads((office.out / "defects.json").read_text())["defects"]
    assert office.open <= {each["id"] for each in listed if each["state"] in ("suspected", "confirmed", "disputed")}
