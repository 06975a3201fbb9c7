"""Stand-ins for a tower list, and which of another flight's towers are these."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from insulator.inspection.media import Capture, Position
from insulator.inspection.towers.tower import EARTH_RADIUS, Tower, TowerIndex, in_space, metres

# In metres.
_SAME_NAME = 1000.0  # beyond which a name must be another line's
_SAME_LISTED = 25.0  # by which two surveys of one tower may differ
_SAME_SITE = 50.0  # and the middle of a flight's photos, which lies on whichever side was flown


def find_sites(captures: Mapping[int, Capture], reach: float) -> tuple[list[Position], dict[int, int]]:
    """The sites' centres in the order flown, and each capture's: it joins the nearest, or starts one."""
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
    angles = ((math.asin(z), math.atan2(y, x)) for x, y, z in centres[:sites].tolist())
    return [Position(*(round(math.degrees(angle), 7) for angle in each)) for each in angles], numbers


def name_sites(
    centres: Sequence[Position],
    votes: Counter[tuple[int, str]],
    earlier: Sequence[Sequence[Tower]],
    highest: int,
    reach: float,
) -> list[Tower]:
    """A site keeps the name that most of its photos had, as `votes` count them, or else that of an `earlier` tower
    in its place. The others are numbered on from `highest`.
    """
    names: dict[int, Tower] = {}
    by_name = {tower.id: tower for towers in reversed(earlier) for tower in towers}
    for (site, name), _ in votes.most_common():
        if site not in names and name in by_name:
            names[site] = by_name.pop(name)._replace(position=centres[site])
    for towers in earlier:
        free = [Tower(f"Site {site + 1}", centre) for site, centre in enumerate(centres) if site not in names]
        unclaimed = {tower.id: tower for tower in towers if tower.id in by_name}
        for old, new in match_towers(list(unclaimed.values()), free, reach).items():
            site = int(new.removeprefix("Site ")) - 1
            names[site] = unclaimed[old]._replace(position=centres[site])
            del by_name[old]
    numbers = iter(range(highest + 1, highest + 1 + len(centres)))
    return [names.get(site) or Tower(f"Site {next(numbers)}", centre) for site, centre in enumerate(centres)]


def site_number(tower: Tower) -> int:
    """0 for a tower with a name of its own."""
    word, _, number = tower.id.partition(" ")
    return int(number) if word == "Site" and number.isdecimal() else 0


def match_towers(earlier: Sequence[Tower], towers: Sequence[Tower], reach: float) -> dict[str, str]:
    """The id of each earlier tower among `towers`, by name or else by position. No two get the same."""
    named = {name: tower for tower in towers for name in (*tower.names, tower.id)}
    matches: dict[str, str] = {}
    taken: set[str] = set()

    def pair(candidates: list[tuple[float, str, str]]) -> None:
        for _, old, new in sorted(candidates):
            if old not in matches and new not in taken:
                matches[old] = new
                taken.add(new)

    def most(old: Tower, new: Tower, otherwise: float) -> float:
        return min(reach, _SAME_SITE) if site_number(old) or site_number(new) else otherwise

    pairs = [(old, named[name]) for old in earlier for name in (old.id, *old.names) if name in named]
    pair([(gap, a.id, b.id) for a, b in pairs if (gap := metres(a.position, b.position)) <= most(a, b, _SAME_NAME)])
    if free := [tower for tower in towers if tower.id not in taken]:
        index = TowerIndex(free)
        nearest = [(old, *index.nearest(old.position)) for old in earlier if old.id not in matches]
        pair([(gap, old.id, new.id) for old, new, gap in nearest if gap <= most(old, new, _SAME_LISTED)])
    return matches
