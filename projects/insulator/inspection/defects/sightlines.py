"""Where a camera stood and looked, and the ray through a box in its photo. Space is east, north and up, in metres."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from insulator.inference.boxes import Corners, Place
from insulator.inspection.media import Capture, Position
from insulator.inspection.towers.tower import EARTH_RADIUS

UP = np.array([0.0, 0.0, 1.0])
DISC = 0.27  # metres across a usual disc

# Standard errors of what a drone with no RTK writes with a photo.
POSITION_ERROR = np.array([0.9, 0.9, 0.7])
HEADING_ERROR, PITCH_ERROR, _ROLL_ERROR = np.radians([3.5, 2.0, 1.5])
COMPASS_ERROR = math.radians(5)  # which all the photos of a tower share
_FOCAL_ERROR = 0.04
# And of what is measured in a photo. Those of sizes are of their logarithms.
_CENTRE_ERROR, _LENS_ERROR = 0.22, 0.006  # of the size of what is boxed, and radians
_RADIUS_ERROR, _BOX_ERROR = 0.13, 0.3
_DISCS_VARY, _BOXES_VARY = 0.25, 0.6  # between defects: a box may be around a gap or a small chip
_LASER_ERROR = 0.4  # metres
_GAP = 1.2  # the side of a gap's box, in discs


class View(NamedTuple):
    """A photo."""

    photo: str  # its key
    capture: Capture
    size: tuple[int, int]  # width and height


class Sight(NamedTuple):
    """A box in a photo."""

    view: View
    box: Corners
    label: str
    place: Place | None = None


class Camera(NamedTuple):
    at: np.ndarray  # (3,)
    axes: np.ndarray  # (3, 3): the photo's right, its down, and where it looks
    focal: float  # in pixels
    centre: np.ndarray  # (2,) in pixels

    def towards(self, pixels: np.ndarray) -> np.ndarray:
        """(N, 2) pixels give (N, 3) unit vectors."""
        return unit(np.c_[pixels - self.centre, np.full(len(pixels), self.focal)] @ self.axes)


class Site(NamedTuple):
    """Flat space around a position."""

    origin: Position
    by_altitude: bool  # up is measured from the sea, and not from the take-off point

    @classmethod
    def of(cls, captures: Sequence[Capture]) -> Site | None:
        placed = [capture for capture in captures if capture.drone]
        heights, altitudes = (
            sum(getattr(each, name) is not None for each in placed) for name in ("height", "altitude")
        )
        return cls(min(each.drone for each in placed if each.drone), altitudes > heights) if placed else None

    def flat(self, position: Position) -> np.ndarray:
        north, east = position.latitude - self.origin.latitude, position.longitude - self.origin.longitude
        return np.array([(east + 180) % 360 - 180, north]) * self._metres_a_degree

    def position(self, point: np.ndarray) -> Position:
        east, north = (point[:2] / self._metres_a_degree).tolist()
        return Position(
            round(self.origin.latitude + north, 7), round((self.origin.longitude + east + 180) % 360 - 180, 7)
        )

    @property
    def _metres_a_degree(self) -> np.ndarray:
        return math.radians(EARTH_RADIUS) * np.array([math.cos(math.radians(self.origin.latitude)), 1])

    def camera(self, view: View) -> Camera | None:
        """None if the photo lacks a position, a height, an angle or its focal length."""
        capture = view.capture
        up = capture.altitude if self.by_altitude else capture.height
        focal = capture.focal_pixels(view.size)
        if not (capture.drone and focal) or up is None or capture.heading is None or capture.pitch is None:
            return None
        heading, pitch, roll = map(math.radians, (capture.heading, capture.pitch, capture.roll or 0))
        sin, cos = math.sin(heading), math.cos(heading)
        ahead = np.array([sin * math.cos(pitch), cos * math.cos(pitch), math.sin(pitch)])
        right, down = np.array([cos, -sin, 0]), np.array([sin * ahead[2], cos * ahead[2], -math.cos(pitch)])
        # A gimbal that writes a quarter turn of roll has turned for a portrait, which is then stored upright.
        if not math.radians(45) < abs(roll) < math.radians(135):
            right, down = math.cos(roll) * right + math.sin(roll) * down, math.cos(roll) * down - math.sin(roll) * right
        return Camera(
            np.r_[self.flat(capture.drone), up], np.array([right, down, ahead]), focal, np.divide(view.size, 2)
        )


class Measurements(NamedTuple):
    """`slopes @ defect = values`, but for errors. A ray gives two values across it, in metres, and its log depth."""

    slopes: np.ndarray  # (N, 3, 4)
    values: np.ndarray  # (N, 3)
    compass: np.ndarray  # (N, 3): their slopes to the compass's error
    pose: np.ndarray  # (N, 3, 7): how a standard error in each of the photo's numbers moves them
    own: np.ndarray  # (N, 3): the standard errors that they do not share with the photo's other rays


class Rays:
    """Arrays with a row for each sight. A defect is four numbers: its point, and the logarithm of its size."""

    def __init__(self, sights: Sequence[Sight], cameras: Sequence[Camera], size: float = DISC) -> None:
        """`size` is that of the things in the boxes, in metres."""
        self.sights, self.size = sights, size
        self.photo = np.unique([sight.view.photo for sight in sights], return_inverse=True)[1]
        self.label = np.unique([sight.label for sight in sights], return_inverse=True)[1]
        self.origin, axes = np.array([each.at for each in cameras]), np.array([each.axes for each in cameras])
        self.placed = np.array([sight.place is not None for sight in sights])
        self.size_varies = np.where(self.placed, _DISCS_VARY, _BOXES_VARY)
        ways, angles, ranges = zip(*map(_measured, sights, cameras, strict=True), strict=True)
        self.way, self.angle = np.array(ways)[:, 0], np.array(angles)
        # A laser often passes a string and hits what is behind, so the size that its range implies must be right.
        self.range = np.where(np.abs(np.array(ranges) * self.angle / size - 1.04) < 0.29, ranges, 0)
        # (N, 2, 3): from the box to each end of its string, across the ray and in discs. Zero with no place.
        ends = np.array(ways)[:, 1:]
        self.ends = (ends / (ends @ self.way[..., None]) - self.way[:, None]) / self.angle[:, None, None]
        across = unit(np.cross(axes[:, 1], self.way))
        self._frames = np.stack([across, np.cross(self.way, across), self.way], 1)
        # (N, 3, 4): how a ray moves as the camera turns left, tilts, rolls and zooms.
        turned = [np.cross(axis, self.way) for axis in (UP, axes[:, 0], axes[:, 2])]
        self._moves = np.stack([*turned, self.way - np.vecdot(self.way, axes[:, 2])[:, None] * axes[:, 2]], 2)

    def __len__(self) -> int:
        return len(self.sights)

    def depth(self, rows: np.ndarray, size: np.ndarray | float) -> np.ndarray:
        """How far away things of a size would be, unless the laser has measured that."""
        return np.where(self.range[rows] > 0, self.range[rows], np.exp(size) / self.angle[rows])

    def measurements(self, rows: np.ndarray, depth: np.ndarray) -> Measurements:
        """What these rays say of their defects, linearised at these depths."""
        frames, ranged = self._frames[rows], self.range[rows] > 0
        frames[:, 2] /= depth[:, None]
        slopes = np.zeros((len(rows), 3, 4))
        slopes[..., :3], slopes[:, 2, 3] = frames, np.where(ranged, 0, -1)
        values = np.matvec(frames, self.origin[rows])
        values[:, 2] += 1 - np.log(depth / np.where(ranged, self.range[rows], 1 / self.angle[rows]))
        moves = frames @ self._moves[rows] * depth[:, None, None]
        errors = [HEADING_ERROR, PITCH_ERROR, _ROLL_ERROR, _FOCAL_ERROR]
        pose = np.concatenate([frames * POSITION_ERROR, moves * errors], 2)
        own = np.hypot(_CENTRE_ERROR * self.size, _LENS_ERROR * depth)[:, None].repeat(3, 1)
        own[:, 2] = np.where(ranged, _LASER_ERROR / depth, np.where(self.placed[rows], _RADIUS_ERROR, _BOX_ERROR))
        return Measurements(slopes, values, moves[..., 0], pose, own)


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def middle(sight: Sight) -> np.ndarray:
    return np.reshape(sight.box, (2, 2)).mean(0)


def share_along(sight: Sight) -> float:
    """From 0 at the first end of its string to 1 at the other. NaN if the photo's edge may have cut the string."""
    if not sight.place:
        return math.nan
    ends = np.reshape(sight.place.ends, (2, 2))
    if (
        min(ends.min(), (sight.view.size - ends).min()) < sight.place.radius
        or math.dist(*ends) < 4 * sight.place.radius
    ):
        return math.nan
    return float((middle(sight) - ends[0]) @ (ends[1] - ends[0]) / math.dist(*ends) ** 2)


def _measured(sight: Sight, camera: Camera) -> tuple[np.ndarray, float, float]:
    """The ways to the box and to its string's ends, the angle across a disc, and the laser's range or 0."""
    (x1, y1, x2, y2), place = sight.box, sight.place
    ways = camera.towards(np.vstack([middle(sight), np.reshape(place.ends, (2, 2)) if place else [middle(sight)] * 2]))
    width = max(2 * place.radius if place else max(x2 - x1, y2 - y1) / _GAP, 1)
    angle = width / camera.focal * float(ways[0] @ camera.axes[2]) ** 1.5  # a lens stretches what is off its axis
    on_it = math.dist(middle(sight), camera.centre) < 2 * width  # the laser is in the middle of the photo
    return ways, angle, on_it * (sight.view.capture.distance or 0)
