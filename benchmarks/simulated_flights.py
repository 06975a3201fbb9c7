"""How often grouping merges two discs, on simulated flights whose positions and angles are noisy; and its time.

No pixels are drawn: boxes are projected from towers of known shape, and then disturbed as a detector would.
`docs/grouping.md` has the figures, and the tests fly some of the same flights.
"""

import argparse
import math
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from insulator.core.photo import Photo, is_photo
from insulator.inference.boxes import Place
from insulator.inference.exported import thresholds_of
from insulator.inspection import Box, Shot, Tower, load_model
from insulator.inspection.defects.rays import Sight, View, group_sights
from insulator.inspection.media import Capture, Position
from insulator.inspection.records import Settings
from insulator.inspection.settling import blank_flight, settle

ORIGIN, SIZE, METRES_A_DEGREE = Position(47, 8), (5280, 3956), 111_195
FOUND, FALSE, HIDDEN_END, COUNTED, MISCOUNTED = 0.7, 0.15, 0.25, 0.5, 0.1


class String(NamedTuple):
    start: np.ndarray  # at the tower's end
    way: np.ndarray
    discs: int
    diameter: float

    def point(self, discs):
        return self.start + self.way * discs * 0.57 * self.diameter


class Flight(NamedTuple):
    sights: list[Sight]
    views: list[View]
    shows: list[int | None]  # for each sight, its defect, or None for a false finding
    defects: list[tuple[String, int]]  # each with its disc's number


def strings_of(random):
    """Three or six phases, of hanging or pulled strings, single or twin."""
    discs, diameter, turn = int(random.integers(7, 24)), random.uniform(0.25, 0.33), random.uniform(0, 2 * np.pi)
    arm, line, up = np.array([[np.cos(turn), np.sin(turn), 0], [-np.sin(turn), np.cos(turn), 0], [0, 0, 1]])
    reach, top = 2 + discs * 0.17, random.uniform(15, 35)
    flat, tiers = [(-1.3, 0), (0, 0), (1.3, 0)], [(side, -tier) for side in (-1, 1) for tier in range(3)]
    pulled, twins, strings = random.random() < 0.5, (-0.22, 0.22) if random.random() < 0.3 else (0,), []
    for out, level in flat if random.random() < 0.5 else tiers:
        for sign in (-1, 1) if pulled else (0,):
            slope = np.radians(random.normal(8, 5)) if pulled else np.pi / 2
            way, start = sign * line * np.cos(slope) - up * np.sin(slope), (out * arm + level * up) * reach + top * up
            strings += [String(start + sign * line + twin * arm, way, discs, diameter) for twin in twins]
    return strings


def defects_on(strings, random, number, neighbours):
    """`neighbours` is the chance that a defect is on the last one's string or the next string, often its twin."""
    chosen, index = [], 0
    for _ in range(number):
        near = chosen and random.random() < neighbours
        index = index ^ int(random.integers(2)) if near else int(random.integers(len(strings)))
        index = min(index, len(strings) - 1)
        disc = int(random.integers(1, strings[index].discs + 1))
        if all(other != index or abs(disc - at) > 1 for other, at in chosen):  # adjacent discs make one gap
            chosen.append((index, disc))
    return [(strings[index], disc) for index, disc in chosen]


def fly(seed, *, noise=1.0, places=True, neighbours=0.0, photos=None, defects=None):
    """At a `noise` of 1, the errors are those of a small drone with no RTK."""
    random = np.random.default_rng(seed)
    strings = strings_of(random)
    flight = Flight([], [], [], defects_on(strings, random, defects or random.integers(1, 5), neighbours))
    lens, drift, bearing = random.choice([24, 24, 35, 70]), random.normal(size=3), random.uniform(0, 2 * np.pi)
    compass, focal = noise * random.normal(0, 4), lens / 43.27 * math.hypot(*SIZE) * random.normal(1, 0.03)
    for number in range(photos or random.integers(6, 31)):
        if number == 0 or random.random() < 0.6:  # or else it hovers, and takes another
            bearing += random.normal(0.5, 0.5)
            away = random.uniform(9, 18) * (lens / 24) ** 0.5
            at = np.array([away * np.sin(bearing), away * np.cos(bearing), strings[0].start[2] + random.uniform(-2, 8)])
        east, north, up = strings[random.integers(len(strings))].start - at + random.normal(0, 0.5, 3)
        heading, pitch = math.atan2(east, north), math.atan2(up, math.hypot(east, north))
        drift = 0.8 * drift + 0.6 * random.normal(size=3)
        x, y, height = (at + noise * drift * [0.8, 0.8, 0.6]).tolist()
        capture = Capture(
            drone=Position(
                ORIGIN[0] + y / METRES_A_DEGREE, ORIGIN[1] + x / METRES_A_DEGREE / math.cos(math.radians(47))
            ),
            height=height,
            heading=(math.degrees(heading) + compass + noise * random.normal(0, 2.5)) % 360,
            pitch=math.degrees(pitch) + noise * random.normal(0, 1.5),
            focal_length=float(lens),
        )
        flight.views.append(view := View(f"{number:04}", capture, SIZE))
        camera = lens_at(at, heading, pitch, focal)
        shown = [(index, *defect) for index, defect in enumerate(flight.defects) if random.random() < FOUND]
        for _ in range(random.poisson(FALSE)):
            string = strings[random.integers(len(strings))]
            shown.append((None, string, int(random.integers(0, string.discs + 2))))  # also on the end fittings
        taken = []
        for index, string, disc in shown:
            if sight := seen(view, camera, string, disc, random, places):
                middle, width = np.reshape(sight.box, (2, 2)).mean(0), sight.box[2] - sight.box[0]
                if all(math.dist(middle, other) > width / 2 for other in taken):  # one hides the other
                    taken.append(middle)
                    flight.sights.append(sight)
                    flight.shows.append(index)
    return flight


def lens_at(at, heading, pitch, focal):
    """A function from a point to its pixel, the pixels to a metre there, and the way to it."""
    ahead = np.array([np.sin(heading) * np.cos(pitch), np.cos(heading) * np.cos(pitch), np.sin(pitch)])
    right = np.array([np.cos(heading), -np.sin(heading), 0])
    axes = np.array([right, np.cross(ahead, right)])

    def project(point):
        way, scale = (point - at) / math.dist(point, at), focal / max((point - at) @ ahead, 0.01)
        return np.divide(SIZE, 2) + axes @ (point - at) * scale, scale / max(way @ ahead, 0.1) ** 0.5, way

    return project


def seen(view, camera, string, disc, random, places):
    middle, scale, way = camera(string.point(disc - 0.5))
    width = string.diameter * scale
    if not (16 < width < 600 and (middle > 0).all() and (middle < SIZE).all()) or abs(way @ string.way) > 0.9:
        return None
    middle, half = middle + random.normal(0, 0.12 * width, 2), 0.6 * width * random.lognormal(0, 0.2)
    span = [0, string.discs]
    for end in (0, 1):
        if random.random() < HIDDEN_END / 2:
            span[end] += (disc - 0.5 - span[end]) * random.uniform(0.2, 0.9)
    ends = np.array([camera(string.point(each + random.normal(0, 0.4)))[0] for each in span])
    whole = span == [0, string.discs] and (ends > 0).all() and (ends < SIZE).all()
    number, total = (disc, string.discs) if whole and 0 < disc <= string.discs and random.random() < COUNTED else (0, 0)
    if total and random.random() < MISCOUNTED:
        slip = int(random.choice([-1, 1]))
        number, total = max(1, number + slip * (random.random() < disc / total)), total + slip
    if random.random() < 0.5:
        ends, number = ends[::-1], total and total + 1 - number
    radius = width / 2 * random.lognormal(0, 0.1)
    place = Place(tuple(ends.clip(0, SIZE).ravel().tolist()), radius, 1, number or None, total or None)
    return Sight(view, (*(middle - half).tolist(), *(middle + half).tolist()), "broken", place if places else None)


def score(flight):
    """A wrong merge is a group with sights of two defects. A defect is hidden if it leads no group."""
    tally, leading = Counter(), set()
    for group in group_sights(flight.sights, flight.views):
        if not (own := Counter(flight.shows[index] for index in group.members if flight.shows[index] is not None)):
            continue
        ((lead, _),) = own.most_common(1)
        leading.add(lead)
        string, disc = flight.defects[lead]
        tally.update(groups=1, merged=len(own) > 1, counted=bool(group.disc), miscounted=group.disc not in (None, disc))
        if group.side:
            east, north, _ = string.point(disc)
            sides = "north north-east east south-east south south-west west north-west".split()  # noqa: SIM905
            off = (math.degrees(math.atan2(east, north)) - 45 * sides.index(group.side) + 180) % 360 - 180
            tally.update(sided=1, wrong_side=abs(off) > 67.5)
    found = set(flight.shows) - {None}
    tally.update(defects=len(found), hidden=len(found - leading), sights=sum(each is not None for each in flight.shows))
    return tally


CASES = {
    "Usual errors": {},
    "A third of them, as with RTK": {"noise": 0.3},
    "Twice the errors": {"noise": 2},
    "Half of the defects beside another": {"neighbours": 0.5},
    "Boxes alone, with no place in a string": {"places": False},
    "Boxes alone, half beside another": {"places": False, "neighbours": 0.5},
}


def merges():
    print("| Flights | Defects | Sights a defect | Groups a defect | Wrong merges | Defects hidden |", end="")
    print(" Numbered (wrongly) | With a side (wrongly) |")
    for name in args.cases or CASES:
        n = sum((score(fly(seed, **CASES[name])) for seed in range(args.seed, args.seed + args.towers)), Counter())
        print(
            f"| {name} | {n['defects']} | {n['sights'] / n['defects']:.1f} | {n['groups'] / n['defects']:.2f} "
            f"| {n['merged']} ({n['merged'] / n['defects']:.1%}) | {n['hidden']} | {n['counted']} ({n['miscounted']}) "
            f"| {n['sided']} ({n['wrong_side']}) |",
            flush=True,
        )


def card_of(towers, defects):
    """Towers 330 m apart with 200 photos each, as an inspection's journal holds them."""
    shots = []
    for tower in range(towers):
        flight = fly(tower % 4, photos=200, defects=defects)  # the same four, so that sizes can be compared
        for view in flight.views:
            north, east = view.capture.drone
            capture, name = view.capture._replace(drone=Position(north + 0.003 * tower, east)), f"{tower}_{view.photo}"
            boxes = tuple(
                Box(each.label, 0.5, each.box, place=each.place) for each in flight.sights if each.view is view
            )
            shots.append(Shot(f"{name}.jpg", None, None, *SIZE, capture, boxes, digest=name))
    return shots, [Tower(f"T{n}", Position(ORIGIN[0] + 0.003 * n, ORIGIN[1])) for n in range(towers)]


def detection_time(folder):
    """Processor time for a photo, once the model is warm."""
    model, photos = load_model(workers=1), list(filter(is_photo, sorted(folder.iterdir())))
    for _ in range(2):
        start = time.process_time()
        for path in photos:
            model.findings(Photo(path), thresholds_of(model.spec))
    return (time.process_time() - start) / len(photos)


def speed():
    """All that a run does between detection and the reports, of which grouping is the most."""
    detecting = {folder: detection_time(folder) for folder in args.beside}
    print(*(f"Detection in {folder}: {1000 * each:.0f} ms a photo" for folder, each in detecting.items()), sep="\n")
    print("| Towers | Defects a tower | Sights a tower | Processor time, ms a photo | Share of detection |")
    settings = Settings("", "", "", {"broken": 0.3, "insulator": 0.3}, "insulator", {"broken": 1}, [], 50, 0.5)
    for towers, defects in ((4, 1), (4, 4), (4, 12), (16, 4)):
        shots, listed = card_of(towers, defects)
        with TemporaryDirectory() as folder:
            start = time.process_time()
            settle(shots, settings, listed, blank_flight(Path(folder), settings), None)
            seconds = (time.process_time() - start) / len(shots)
        shares = ", ".join(f"{seconds / each:.1%}" for each in detecting.values())
        sights = sum(len(shot.boxes) for shot in shots) // towers
        print(f"| {towers} | {defects} | {sights} | {1000 * seconds:.1f} | {shares} |", flush=True)


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (merges, speed)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--towers", type=int, default=300)
    parser.add_argument(
        "--seed", type=int, default=1000, help="the first tower's. The method was developed on 0 to 299"
    )
    parser.add_argument("--cases", nargs="+", choices=CASES)
    parser.add_argument("--beside", nargs="+", type=Path, default=[], help="folders of photos to time detection on")
    args = parser.parse_args()
    modes[args.mode]()
