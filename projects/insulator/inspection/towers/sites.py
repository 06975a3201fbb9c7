"""Stand-ins for a tower list, and which of an earlier flight's towers are these."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from insulator.inspection.media import Capture, Position
from insulator.inspection.towers.tower import EARTH_RADIUS, Placing, Tower, TowerIndex, in_space, metres


def find_sites(captures: Mapping[str, Capture], reach: float) -> tuple[list[Tower], dict[str, Placing]]:
    """Stand-ins for a tower list, in the order flown: a shot joins the site whose centre is nearest, or starts one."""
    sums, centres, sites = np.zeros((len(captures), 3)), np.zeros((len(captures), 3)), 0
    numbers = {}
    for name, capture in sorted(captures.items(), key=lambda each: each[1].time or ""):
        drone, target = capture.drone, capture.target
        if not (position := target if target and not (drone and metres(drone, target) > reach) else drone):
            continue
        point = in_space(position)
        number = int((centres[:sites] @ point).argmax()) if sites else 0
        if math.dist(centres[number], point) * EARTH_RADIUS > 1.5 * reach:  # photos from both sides are further apart
            number, sites = sites, sites + 1
        sums[number] += point
        centres[number], numbers[name] = sums[number] / math.hypot(*sums[number]), number
    towers = [
        Tower(f"Site {n}", Position(round(math.degrees(math.asin(z)), 7), round(math.degrees(math.atan2(y, x)), 7)))
        for n, (x, y, z) in enumerate(centres[:sites].tolist(), 1)
    ]
    return towers, {name: Placing(towers[number]) for name, number in numbers.items()}


def defective_before(towers: Sequence[Tower], earlier: Sequence[Tower], reach: float) -> tuple[set[Tower], list[Tower]]:
    """Which of `towers` stand where one of `earlier` did, and those of `earlier` that match none."""
    index, by_id = TowerIndex(towers), {tower.id: tower for tower in towers}
    matched, lost = set(), []
    for old in earlier:
        rivals = [by_id[old.id]] if old.id in by_id and not old.id.startswith("Site ") else []
        rivals += [index.nearest(old.position)[0]] if towers else []
        if same := next((tower for tower in rivals if metres(tower.position, old.position) <= 1.5 * reach), None):
            matched.add(same)
        else:
            lost.append(old._replace(id=f"{old.id} of the previous flight"))
    return matched, lost
