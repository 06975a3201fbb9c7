"""Which findings show one thing and where that is, for a whole flight: `rays` applied tower by tower."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from insulator.core.wording import short_hash
from insulator.inspection.defects.rays import (
    Group,
    Mark,
    Sight,
    Spot,
    View,
    group_sights,
    one_group,
    strings_seen,
    views_of,
)
from insulator.inspection.media import Position
from insulator.inspection.records import Defect, Finding, Location, Look, Record, Shot
from insulator.inspection.towers import Tower

_MOST_LOOKS = 6


class Locator:
    """A location is stored under the sightings that it follows from, and so is found anew after a merge or split."""

    def __init__(self, record: Record) -> None:
        self.known, self.used = dict(record.locations), dict[str, Location]()
        self._listed = {tower.id: tower.position for tower in record.towers[: record.listed]}
        self._shots: dict[tuple[str | None, str | None], list[Shot]] = defaultdict(list)
        for shot in record.shots:
            if not (shot.problem or shot.copy_of):
                self._shots[shot.flight, shot.tower].append(shot)

    def group(self, findings: Sequence[Finding]) -> list[list[Finding]]:
        """`findings` are of one tower and flight."""
        groups = [(group, [findings[at] for at in group.members]) for group in group_sights(*self._scene(findings))]
        self.known |= {_basis(members): _location(group) for group, members in groups}
        return [members for _, members in groups]

    def locate(self, sightings: Sequence[Finding]) -> Location:
        """By the first of their flights that gives a point. Positions drift, so flights are not mixed."""
        flights, found = defaultdict(list), []
        for each in sightings:
            flights[each.shot.flight].append(each)
        for same in flights.values():
            if (basis := _basis(same)) not in self.known:
                self.known[basis] = _location(one_group(*self._scene(same)))
            found.append(self.used.setdefault(basis, self.known[basis]))
        best = next((each for each in found if each.spot), found[0])
        counted = next((each for each in found if each.disc), best)
        return best._replace(disc=counted.disc, discs=counted.discs)

    def looks(self, defect: Defect) -> tuple[Look, ...]:
        """This run's photos of its place."""
        if not (defect.tower and defect.location.spot):
            return ()
        views = (_view(shot) for shot in self._shots[None, defect.tower.id] if not shot.kept)
        found = views_of(Spot._make(defect.location.spot), views)[:_MOST_LOOKS]
        return tuple(Look(view.photo, region) for view, region in found)

    def _scene(self, findings: Sequence[Finding]) -> tuple[list[Sight], Iterable[View], Position | None]:
        sights = [Sight(_view(each.shot), each.box.corners, each.box.label, each.box.place) for each in findings]
        shot = findings[0].shot
        views = map(_view, self._shots[shot.flight, shot.tower]) if shot.tower else ()
        return sights, views, self._listed.get(shot.tower or "")


def mark_of(label: str, location: Location) -> Mark:
    return Mark(label, Spot._make(location.spot) if location.spot else None, location.disc, location.discs)


def count_strings(shots: Iterable[Shot], towers: Iterable[Tower], string_class: str) -> dict[str, int]:
    """For each tower whose list gives a number of strings, how many of those examined surely differ."""
    strings: dict[str | None, list[Sight]] = {tower.id: [] for tower in towers if tower.strings}
    for shot in shots:
        if shot.tower in strings and not (shot.kept or shot.copy_of or shot.rival):
            examined = (box for box in shot.boxes if box.label == string_class and not box.unexamined)
            strings[shot.tower] += [Sight(_view(shot), box.corners, box.label) for box in examined]
    return {tower: strings_seen(each) for tower, each in strings.items() if tower and each}


def _view(shot: Shot) -> View:
    return View(shot.key, shot.capture, (shot.width, shot.height))


def _basis(findings: Iterable[Finding]) -> str:
    def basis(each: Finding) -> tuple[object, ...]:
        place = each.box.place
        return each.shot.key, *map(float, each.box.corners), place and (place.disc, place.discs, place.missing)

    return short_hash(sorted(map(repr, map(basis, findings))))


def _location(group: Group) -> Location:
    spot = tuple(part if part is None else float(part) for part in group.spot or ())
    return Location(spot, group.side, group.disc, group.discs)
