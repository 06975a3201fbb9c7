"""From the boxes in one tower's photos to the discs that they show, and back to the photos of a known disc.

Nothing here reads a file. `docs/grouping.md` explains the method and its limits.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from insulator.inference.boxes import Corners
from insulator.inspection.defects.association import Meeting, meeting_of, meetings
from insulator.inspection.defects.counting import Axis, agreed, count_from_tower
from insulator.inspection.defects.sightlines import (
    COMPASS_ERROR,
    DISC,
    Camera,
    Rays,
    Sight,
    Site,
    View,
    share_along,
    unit,
)
from insulator.inspection.media import Position
from insulator.inspection.towers.tower import metres

__all__ = [
    "Group",
    "Mark",
    "Sight",
    "Spot",
    "View",
    "group_sights",
    "match_marks",
    "one_group",
    "strings_seen",
    "views_of",
]

_SIDES = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_DRIFT = 0.8  # metres: the standard error that a flight's positions share, however many there are
_VAGUE = 3.0  # a point with a greater standard error is not given
_LISTED_ERROR = 3.0
_LONGEST_ARM = 15.0
_STRING, _MOST_STRING_RAYS = 1.3, 150  # metres, as most views shorten it; and enough rays to count a tower's strings
_LEAST_DISC = 8  # pixels across, for a person to see whether it is there


class Spot(NamedTuple):
    """A point in space."""

    latitude: float
    longitude: float
    height: float | None  # above the take-off point
    altitude: float | None  # as the drone measures its own
    error: float  # standard, in metres
    along: float | None = None  # the share of its string's length from the nearer end


class Group(NamedTuple):
    """One disc."""

    members: tuple[int, ...]  # indices of its sights, each from another photo
    spot: Spot | None = None
    side: str | None = None  # of the tower, such as "north-east"
    disc: int | None = None  # counted from 1 at the tower's end
    discs: int | None = None  # in its string, the missing ones too. It may be known where `disc` is not
    missing: int | None = None  # discs that are gone here: 0 for a chip or a mark
    string: int = 0  # groups share this number if a photo shows them on one string
    tower_first: tuple[bool | None, ...] = ()  # for each member: whether its place's first end is the tower's


class Mark(NamedTuple):
    """What a defect is known by in another flight."""

    label: str
    spot: Spot | None
    disc: int | None = None
    discs: int | None = None


def group_sights(sights: Sequence[Sight], views: Iterable[View] = (), tower: Position | None = None) -> list[Group]:
    """Each of one tower's sights is in exactly one group, and alone if there is any doubt. Their order plays no part.

    `views` are all the tower's photos, and `tower` is its position if a list gives one. Both help to find its axis.
    """
    return _with_strings(_groups(sights, views, tower, meetings), sights)


def one_group(sights: Sequence[Sight], views: Iterable[View] = (), tower: Position | None = None) -> Group:
    """Where the disc is that a person has said these sights show. Its members are those of them that place it."""
    first = {sight.view.photo: index for index, sight in reversed(list(enumerate(sights)))}
    kept = sorted(first.values())
    groups = _groups([sights[index] for index in kept], views, tower, meeting_of)
    best = max(groups, key=lambda group: (len(group.members), bool(group.disc), bool(group.discs)))
    return best._replace(members=tuple(kept[index] for index in best.members))


def strings_seen(strings: Sequence[Sight]) -> int:
    """At least how many different strings these boxes show, in one tower's photos.

    Two count as different if one photo shows both, or if they stand further apart than any error explains.
    """
    shown = Counter(sight.view.photo for sight in strings)
    site, cameras = _cameras(sight.view for sight in strings)
    keys = sorted(cameras, key=lambda key: (cameras[key].at.round().tolist(), key))
    keys = keys[:: 1 + sum(shown[key] for key in keys) // _MOST_STRING_RAYS]
    posed = sorted(
        (sight for sight in strings if sight.view.photo in keys), key=lambda each: (each.view.photo, each.box)
    )
    counted: list[Meeting] = []
    if site and posed:
        rays = Rays(posed, [cameras[sight.view.photo] for sight in posed], _STRING)

        def differ(a: Meeting, b: Meeting) -> bool:
            apart, spread = a.point - b.point, a.covariance + b.covariance + np.eye(3) * (_STRING / 3) ** 2
            # Steel can cut a string into two boxes, so a box that no other photo confirms must stand apart.
            together = min(len(a.rows), len(b.rows)) > 1 and np.isin(rays.photo[a.rows], rays.photo[b.rows]).any()
            return bool(together or apart @ np.linalg.solve(spread, apart) > 9)

        for meeting in sorted(
            meetings(rays, starts=1)[0], key=lambda each: (-len(each.rows), np.trace(each.covariance))
        ):
            if all(differ(meeting, other) for other in counted):
                counted.append(meeting)
    return max([len(counted), *shown.values()])


def views_of(spot: Spot, views: Iterable[View]) -> list[tuple[View, Corners]]:
    """The photos that look at a spot, the closest first, each with the region in which it should lie.

    Whether steel hides it is not known.
    """
    found = []
    for view in views:
        by_altitude = spot.height is None or view.capture.height is None
        up = spot.altitude if by_altitude else spot.height
        if up is None or not (camera := Site(Position(*spot[:2]), by_altitude).camera(view)):
            continue
        *aside, depth = camera.axes @ ([0, 0, up] - camera.at)
        if depth < 1 or DISC * camera.focal / depth < _LEAST_DISC:
            continue
        centre = camera.centre + np.array(aside) * camera.focal / depth
        reach = camera.focal / depth * 2 * math.hypot(spot.error, 1, COMPASS_ERROR * depth)
        if (np.abs(centre - camera.centre) <= camera.centre + reach / 4).all():
            x1, y1, x2, y2 = np.r_[centre - reach, centre + reach].clip(0, view.size * 2).round().tolist()
            found.append((depth / camera.focal, view, (x1, y1, x2, y2)))
    return [(view, region) for _, view, region in sorted(found, key=lambda each: each[0])]


def match_marks(known: Sequence[Mark], found: Sequence[Mark]) -> dict[int, int]:
    """For each of `found` that is at one of `known`, on the same tower, that one's index.

    Two that are both near a third match nothing.
    """
    misses = np.array([[_miss(new, old) for old in known] for new in found]).reshape(len(found), len(known))
    return {
        new: old
        for new, old in np.argwhere(misses < 2).tolist()
        if (misses[new] < misses[new, old] + 1).sum() == (misses[:, old] < misses[new, old] + 1).sum() == 1
    }


def _miss(a: Mark, b: Mark) -> float:
    """In standard errors. Flights take off from different ground, and altitudes drift, so either may agree."""
    if a.label != b.label or not (a.spot and b.spot) or (a.disc and b.disc and a.disc != b.disc):
        return math.inf
    if a.spot.along is not None and b.spot.along is not None and abs(a.spot.along - b.spot.along) > 0.15:
        return math.inf
    pairs = (a.spot.height, b.spot.height), (a.spot.altitude, b.spot.altitude)
    up = min(
        (abs(ours - theirs) for ours, theirs in pairs if ours is not None and theirs is not None), default=math.inf
    )
    apart = math.hypot(metres(Position(*a.spot[:2]), Position(*b.spot[:2])), up)
    return apart / min(math.hypot(a.spot.error, b.spot.error), 1.75)  # a vague spot must not reach the next phase


def _cameras(views: Iterable[View]) -> tuple[Site | None, dict[str, Camera]]:
    photos = {view.photo: view for view in views}
    site = Site.of([view.capture for view in photos.values()])
    return site, {key: camera for key in sorted(photos) if site and (camera := site.camera(photos[key]))}


def _groups(
    sights: Sequence[Sight],
    views: Iterable[View],
    tower: Position | None,
    meet: Callable[[Rays], tuple[list[Meeting], float]],
) -> list[Group]:
    site, cameras = _cameras([*views, *(sight.view for sight in sights)] if sights else [])
    posed = [index for index, sight in enumerate(sights) if sight.view.photo in cameras]
    posed.sort(key=lambda index: (sights[index].view.photo, sights[index].box, sights[index].label))
    groups = [_alone(index, sight) for index, sight in enumerate(sights) if sight.view.photo not in cameras]
    if site and posed:
        rays = Rays([sights[index] for index in posed], [cameras[sights[index].view.photo] for index in posed])
        found, compass = meet(rays)
        axis = _axis(list(cameras.values()), compass, site.flat(tower) if tower else None)
        groups += [_group(meeting, rays, posed, site, axis, compass) for meeting in found]
    return sorted(groups, key=lambda group: group.members)


def _alone(index: int, sight: Sight) -> Group:
    """With no angles, nothing tells which end is the tower's. The middle disc has one number from both."""
    if not (place := sight.place):
        return Group((index,), tower_first=(None,))
    is_middle = place.disc and place.discs == 2 * place.disc - 2 + (place.missing or 1)
    return Group((index,), None, None, place.disc if is_middle else None, place.discs, place.missing, 0, (None,))


def _group(meeting: Meeting, rays: Rays, indices: list[int], site: Site, axis: Axis | None, compass: float) -> Group:
    rows = sorted(meeting.rows, key=lambda row: indices[row])
    own = [rays.sights[row] for row in rows]
    error = math.sqrt(np.linalg.eigvalsh(meeting.covariance)[-1])
    spot = _spot(meeting.point, math.hypot(error, _DRIFT), site, own)
    axis = axis._replace(error=math.hypot(axis.error, error)) if axis and spot else None
    count = count_from_tower(rays, rows, meeting.point, axis, compass)
    missing = agreed([each.place.missing for each in own if each.place and each.place.missing is not None])
    members, tower_first = tuple(indices[row] for row in rows), tuple(map(count.tower_first.get, rows))
    return Group(members, spot, _side(meeting.point, axis), count.disc, count.discs, missing, 0, tower_first)


def _spot(point: np.ndarray, error: float, site: Site, sights: Sequence[Sight]) -> Spot | None:
    if error > _VAGUE:
        return None
    captures = (sight.view.capture for sight in sights)
    grounds = [
        each.altitude - each.height for each in captures if each.altitude is not None and each.height is not None
    ]
    up = round(float(point[2]), 1)
    other = round(up + float(np.median(grounds)) * (-1 if site.by_altitude else 1), 1) if grounds else None
    shares = [min(share, 1 - share) for share in map(share_along, sights) if not math.isnan(share)]
    along = round(float(np.median(shares)), 2) if shares else None
    height, altitude = (other, up) if site.by_altitude else (up, other)
    return Spot(*site.position(point), height, altitude, round(error, 1), along)


def _axis(cameras: Sequence[Camera], compass: float, listed: np.ndarray | None) -> Axis | None:
    """Photos from all round a tower aim at its middle, on the whole. A list's position may be many metres off."""
    sin, cos = math.sin(compass), math.cos(compass)
    places = np.array([camera.at[:2] for camera in cameras])
    ways = unit(np.cross([0, 0, 1], [camera.axes[0] for camera in cameras])[:, :2]) @ np.array(
        [[cos, -sin], [sin, cos]]
    )
    across = np.eye(2) - ways[:, :, None] * ways[:, None]
    if np.linalg.eigvalsh(across.mean(0))[0] < 0.15:  # they all look along one line
        return None if listed is None else Axis(listed, _LISTED_ERROR)
    aim = np.linalg.solve(across.sum(0), np.matvec(across, places).sum(0))
    misses = np.linalg.norm(np.matvec(across, aim - places), axis=1)
    one_sided = float(np.linalg.norm(ways.mean(0)))
    error = math.hypot(1, 2 * one_sided**2, float(misses.mean()) / 2)
    if listed is None or math.dist(aim, listed) > 2 * math.hypot(error, _LISTED_ERROR):
        return Axis(aim, error)
    share = error**2 / (error**2 + _LISTED_ERROR**2)
    return Axis(aim + share * (listed - aim), _LISTED_ERROR * math.sqrt(share))


def _side(point: np.ndarray, axis: Axis | None) -> str | None:
    if not axis or not 2 * axis.error < math.dist(point[:2], axis.at) < _LONGEST_ARM:
        return None
    return _SIDES[round(math.atan2(*(point[:2] - axis.at)) / math.pi * 4) % 8]


def _with_strings(groups: list[Group], sights: Sequence[Sight]) -> list[Group]:
    """Two groups are on one string if most of the photos that place both give them the same ends."""
    placed = defaultdict(list)
    for number, group in enumerate(groups):
        for view, _, _, place in (sights[index] for index in group.members):
            if place:
                placed[view.photo].append((number, np.reshape(place.ends, (2, 2)), place.radius))
    votes: dict[tuple[int, int], int] = defaultdict(int)
    for same_photo in placed.values():
        for index, (a, ours, radius) in enumerate(same_photo):
            for b, theirs, _ in same_photo[:index]:
                votes[a, b] += (
                    1 if min(np.abs(ours - each).max() for each in (theirs, theirs[::-1])) < 1.5 * radius else -1
                )
    strings = list(range(len(groups)))
    for (a, b), vote in votes.items():
        if vote > 0:
            strings = [min(strings[a], strings[b]) if each in (strings[a], strings[b]) else each for each in strings]
    return [group._replace(string=string) for group, string in zip(groups, strings, strict=True)]
