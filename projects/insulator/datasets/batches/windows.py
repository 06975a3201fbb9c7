"""What an examiner trains on: windows on defects, on the first network's mistakes, and on sound parts of strings."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import torch
from mmengine.registry import DATASETS, FUNCTIONS
from torch.nn.utils.rnn import pad_sequence
from tqdm import tqdm

from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo
from insulator.datasets.batches.augment import Synthetic, Windows
from insulator.datasets.batches.photos import PixelCache, Split
from insulator.datasets.batches.rendered import RenderedScenes
from insulator.datasets.batches.sampler import Draw
from insulator.datasets.record import Record
from insulator.datasets.synthetic import CLOSE, Scene
from insulator.datasets.synthetic.paint import Dice, across, over, tubes, unit
from insulator.datasets.synthetic.surroundings import steel_colour
from insulator.inference.boxes import Detections, centres, either_holds
from insulator.inference.cutting import cut_window
from insulator.inference.search import Search
from insulator.inference.spec import ModelSpec
from insulator.inference.stages import Examiner
from insulator.inference.string_map import Band, band_at

SCENE = 384  # pixels; a larger one would only take longer to render
WEAKEST = 0.02  # score of a candidate
_MOST_HIDDEN = 0.6  # a defect teaches nothing if more than this share of its middle lies behind added steel


@dataclass(frozen=True)
class _Subject:
    """A photo or a scene. Lengths are in its own pixels."""

    boxes: np.ndarray  # (N, 4) of the defects
    labels: np.ndarray
    gaps: np.ndarray  # (N,) whether each is a missing disc; known only of scenes
    discs: np.ndarray | None  # (K, 2) centres; None for a real photo
    strings: Sequence[Band]
    ends: np.ndarray  # (E, 2) of the strings
    mistakes: Detections  # the first network's candidates that are on no defect


class Window(NamedTuple):
    pixels: np.ndarray
    boxes: np.ndarray  # (N, 4); a disc's is a point
    labels: np.ndarray
    gaps: np.ndarray
    hidden: np.ndarray
    rendered: bool
    exact: bool  # its boxes were drawn by a person, and have not been turned


@DATASETS.register_module()
class TrainingWindows(Split):
    """An item is one window of a photo. `survey` must come first."""

    def __init__(
        self,
        *,
        source: dict[str, Any],
        spec: dict[str, Any],
        windows: dict[str, Any],
        cache_gb: float,
        cache_dir: str,
        synthetic: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(source, "train", synthetic["share"] if synthetic else None)
        self._spec, self._settings = ModelSpec.from_dict(spec), Windows(**windows)
        if (stage := self._spec.stage(Examiner)) is None:
            raise InsulatorError("training an examiner needs a class of strings, and Examiner among inference.stages")
        self._stage = stage
        self._rendered = synthetic and RenderedScenes(Synthetic(**synthetic), self.records, self._spec, CLOSE, SCENE)
        self._cache = PixelCache(self._decode, int(cache_gb * 2**30), cache_dir)
        self._scenes = WeakKeyDictionary[Future[Scene], _Subject]()

    def survey(self, search: Callable[[Photo], Search], glance: Callable[[list[Photo]], list[Detections]]) -> None:
        """Find each photo's strings and candidates. `glance` is one pass of the first network, for scenes."""
        self._glance, shown = glance, tqdm(self.records, "Finding candidates", leave=False, disable=None)
        self._subjects = [self._real(record, search(Photo(record.path))) for record in shown]
        if not any(len(subject.boxes) for subject in self._subjects):
            raise InsulatorError("an examiner needs boxes of defects to learn from, and the training photos have none")

    def _real(self, record: Record, search: Search) -> _Subject:
        is_defect = record.labels != self._spec.string_label
        guessed = [Band.in_box(box, 1) for box in record.boxes[~is_defect]]
        strings = search.discs or guessed or [Band.in_box(np.array([0, 0, record.width, record.height]), 1)]
        boxes, gaps = record.boxes[is_defect], np.zeros(is_defect.sum(), bool)
        ends = np.concatenate([*map(_ends_of, strings)])
        ends = ends[((ends > 0) & (ends < (record.width, record.height))).all(1)]
        return _Subject(boxes, record.labels[is_defect], gaps, None, strings, ends, self._mistakes(search.found, boxes))

    def _synthetic(self, scene: Scene, found: Detections) -> _Subject:
        assert self._rendered
        labels, is_defect = self._rendered.labels[scene.labels], scene.labels > 0
        strings = [*map(_band_of, scene.axes)] or [Band.in_box(np.array([0, 0, SCENE, SCENE]), 1)]
        defects = scene.boxes[is_defect], labels[is_defect], scene.gaps[is_defect]
        return _Subject(*defects, scene.discs, strings, scene.ends, self._mistakes(found, defects[0]))

    def _mistakes(self, found: Detections, defects: np.ndarray) -> Detections:
        found = found[(found.labels != self._spec.string_label) & (found.scores >= WEAKEST)]
        return found[~either_holds(found.boxes, defects).any(1)]

    def _decode(self, index: int) -> np.ndarray:
        """No larger than its narrowest window needs."""
        narrowest = self._stage.width[0] * min(band.radius for band in self._subjects[index].strings)
        return Photo(self.records[index].path).pixels(min(1, 1.25 * self._stage.side / narrowest))

    def __getitems__(self, draws: Sequence[Draw]) -> list[Window]:
        real, drawn = [d for d in draws if d.item < len(self)], [d for d in draws if d.item == len(self)]
        windows = [
            self._window(self._subjects[d.item], self._cache[d.item], self.records[d.item].width, d) for d in real
        ]
        orders = self._rendered.order(drawn) if self._rendered else []
        pixels = {order: order.result().pixels for order in orders}
        new = [order for order in pixels if order not in self._scenes]
        for order, found in zip(new, self._glance([Photo(pixels[order]) for order in new]), strict=True):
            self._scenes[order] = self._synthetic(order.result(), found)
        scenes = zip(orders, drawn, strict=True)
        return windows + [self._window(self._scenes[order], pixels[order], SCENE, draw) for order, draw in scenes]

    def _window(self, subject: _Subject, photo: np.ndarray, photo_width: int, draw: Draw) -> Window:
        dice, side, scale = Dice(draw.seed, draw.epoch, draw.position), self._stage.side, photo.shape[1] / photo_width
        centre, radius, width = self._aim(subject, dice)
        centre = np.clip(centre + dice.rng.normal(0, 0.1 * width, 2), 0, np.divide(photo.shape[1::-1], scale))
        rendered = subject.discs is not None
        exact = not rendered and dice.chance(0.8)
        along = unit(dice.count(0, 3) * np.pi / 2 + (0 if exact else dice(-np.pi / 4, np.pi / 4)))
        stretch = dice.log(0.87, 1.15) if dice.chance(0.4) else 1
        sides = np.column_stack([along * stretch, across(along) * dice.sign() / stretch]) * width
        pixels, matrix = cut_window(Photo(photo), centre * scale, sides * scale, side)
        to_window = cv2.invertAffineTransform(matrix / scale)
        linear, shift = to_window[:, :2].T, to_window[:, 2]

        # The bounds of the ellipse in a box, which are the box's own if it is not turned.
        middles = centres(subject.boxes) @ linear + shift
        halves = np.sqrt(np.square((subject.boxes[:, 2:] - subject.boxes[:, :2]) / 2) @ np.square(linear))
        pixels, cover = _behind_steel(pixels, radius * side / width, dice, self._settings.steel)
        inner = np.hstack([middles - halves / 2, middles + halves / 2]).clip(0, side - 1).astype(int)
        covered = [cover[y1 : y2 + 1, x1 : x2 + 1].mean() > 255 * _MOST_HIDDEN for x1, y1, x2, y2 in inner]
        hidden = np.array(covered, bool) | ((middles < 0) | (middles > side)).any(1)
        discs = np.zeros((0, 2)) if subject.discs is None else subject.discs @ linear + shift
        discs = discs[((discs > -10) & (discs < side + 10)).all(1)]
        return Window(
            _spoilt(pixels, dice, self._settings, rendered=rendered),
            np.vstack([np.hstack([middles - halves, middles + halves]), np.tile(discs, 2)]).astype(np.float32),
            np.r_[subject.labels, np.full(len(discs), self._spec.string_label)],
            np.pad(subject.gaps, (0, len(discs))),
            np.pad(hidden, (0, len(discs))),
            rendered,
            exact,
        )

    def _aim(self, subject: _Subject, dice: Dice) -> tuple[np.ndarray, float, float]:
        """A window's centre, the radius of the discs there, and its width."""
        settings, box = self._settings, None
        if len(subject.boxes) and dice.chance(settings.on_defects):
            box = dice.pick(list(subject.boxes))
        elif len(subject.mistakes) and dice.chance(settings.on_candidates):
            box = dice.pick(list(subject.mistakes.boxes), subject.mistakes.scores.tolist())
        if box is not None:
            band = band_at(centres(box), subject.strings)
            assert band
            width = self._stage.width_for(box, band.radius)
            return centres(box), band.radius, width * dice.log(0.72, 1.45)
        if len(subject.ends) and dice.chance(settings.on_ends):
            band = band_at(centre := dice.pick(list(subject.ends)), subject.strings)
            assert band
            return centre, band.radius, band.radius * self._stage.width[1] * dice.log(0.7, 1.3)
        band = dice.pick(subject.strings)
        return dice.pick(list(band.cells)), band.radius, band.radius * dice.log(*self._stage.width)


@FUNCTIONS.register_module()
def collate_windows(windows: Sequence[Window], *, disc_label: int) -> dict[str, torch.Tensor]:
    """Labels of -1 pad the shorter lists, and each list has at least one."""
    batch = dict(zip(Window._fields, zip(*windows, strict=True), strict=True))
    nothing: dict[str, Any] = dict(boxes=np.zeros((1, 4), np.float32), labels=[-1], gaps=[False], hidden=[False])
    padded = {
        name: pad_sequence([torch.tensor(np.concatenate([each, empty])) for each in batch[name]], True, np.min(empty))
        for name, empty in nothing.items()
    }
    flags = {name: torch.tensor(batch[name]) for name in ("rendered", "exact")}
    return (
        dict(windows=torch.from_numpy(np.stack(batch["pixels"])), disc_label=torch.tensor(disc_label)) | padded | flags
    )


def _ends_of(band: Band) -> np.ndarray:
    """Half a disc's radius beyond each, where the fitting is."""
    along = band.extent[:, 0] + band.radius * np.array([-0.5, 0.5])
    return np.column_stack([along, np.full(2, band.extent[:, 1].mean())]) @ band.axes


def _band_of(axis: np.ndarray) -> Band:
    """From a row of `Scene.axes`."""
    start, way, half, radius = axis[:2], axis[2:4] - axis[:2], float(axis[4]), float(axis[5])
    angle = float(np.arctan2(way[1], way[0]))
    beside = across(unit(angle)) * (half - radius) * np.array([-1, 0, 1])[:, None, None]
    cells = (start + np.linspace(0, 1, 16)[:, None] * way + beside).reshape(-1, 2)
    return Band(cells, cell=0, area=2 * half * float(np.hypot(*way)), angle=angle, radius=radius, score=1)


def _behind_steel(pixels: np.ndarray, radius: float, dice: Dice, chance: float) -> tuple[np.ndarray, np.ndarray]:
    """Members of a tower, in front of the window's middle. Also returns how much they cover each pixel, up to 255."""
    front: np.ndarray = np.zeros((*pixels.shape[:2], 4), np.uint8)
    if not dice.chance(chance):
        return pixels, front[..., 3]
    colour = steel_colour(dice)
    for _ in range(dice.pick([1, 2, 3], [5, 3, 1])):
        through, way = len(pixels) / 2 + dice.rng.normal(0, 0.2 * len(pixels), 2), dice.direction() * 2 * len(pixels)
        tubes(front, [[through - way, through + way]], min(radius, 28) * dice.log(0.25, 1.3), colour * dice(0.3, 1.2))
    front, layer = cv2.GaussianBlur(front, (0, 0), dice(0.5, 1.6)), cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
    over(layer, front)
    return layer[..., :3], front[..., 3]


def _spoilt(pixels: np.ndarray, dice: Dice, settings: Windows, *, rendered: bool) -> np.ndarray:
    """Other colours and exposure, and the look of smaller discs, which scenes often have already."""
    if (
        gain := 1 / 3 if dice.chance(settings.blur) else dice(0.35, 0.8) if not rendered and dice.chance(0.2) else 1
    ) < 1:
        pixels = cv2.resize(
            cv2.resize(pixels, None, fx=gain, fy=gain, interpolation=cv2.INTER_AREA), pixels.shape[1::-1]
        )
    grey = np.full((3, 3), 1 / 3)
    exposure = min(dice(0.7, 1.3), max(1, 170 / (pixels.mean() + 1)))  # a bright window would burn out
    mixed = (grey + (np.eye(3) - grey) * dice(0.5, 1.4)) * exposure * dice.rng.uniform(0.93, 1.07, (3, 1))
    if dice.chance(settings.recolour):
        mixed = dice.pick([np.eye(3)[[2, 0, 1]], np.eye(3)[::-1], grey], [7, 7, 6]) @ mixed
    if dice.chance(settings.recolour):
        pixels = cv2.LUT(pixels, (255 * np.linspace(0, 1, 256) ** dice.log(0.55, 1.8)).astype(np.uint8))
    return cv2.transform(np.ascontiguousarray(pixels), np.column_stack([mixed, np.full(3, dice(-20, 20))]))
