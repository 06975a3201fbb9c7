"""Grad-CAM (Selvaraju et al., arXiv 1610.02391) and feature maps, on each input that the detector gives its network.

mmyolo's own scripts run one pass through an mmdet test pipeline, and so would miss the strips and crops in which a
second pass finds most defects.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.visualization.utils import convert_overlay_heatmap
from PIL import Image
from torch import Tensor
from torch.nn.functional import interpolate

from insulator.core.drawing import legible, sheet_of
from insulator.core.errors import InsulatorError
from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.engine.loading import Trained
from insulator.inference.detector import Detector
from insulator.inference.exported import thresholds_of
from insulator.models.network import as_module
from insulator.viewers.pictures import Paths, check_free, find_photos, save

type Row = list[tuple[str, Image.Image]]

_MOST_INPUTS = 12  # of one photo
_LEAST_SIDE = 480  # of a picture


class HeatViewer:
    """`layers` are dotted names of the model's modules, such as "backbone" or "neck.top_down.0"."""

    def __init__(self, trained: Trained, layers: Sequence[str] = ("neck",), preset: str = "default") -> None:
        self._model, self._detector, self._network = trained.model, trained.detector(preset), as_module(trained.model)
        modules = dict(trained.model.named_modules())
        for name in layers:
            if not name or name not in modules:
                near = get_close_matches(name, modules, 3) or [child for child, _ in trained.model.named_children()]
                raise InsulatorError(f"the model has no layer {name!r}; it has {', '.join(near)} and others")
        self._layers = {name: modules[name] for name in layers}

    def write_grad_cams(
        self, photos: Paths, out: Path, classes: Sequence[str] = (), *, by_cell: bool = False
    ) -> dict[str, str]:
        """A column for each of `classes`, which are the defects by default. Returns why any file was skipped."""
        spec = self._detector.spec
        if unknown := [name for name in classes if name not in spec.classes]:
            raise InsulatorError(f"the model has no class {unknown[0]!r}, only {', '.join(spec.classes)}")
        labels = [spec.classes.index(name) for name in classes or spec.roles.defects or spec.classes]
        names, thresholds = legible(spec.classes), list(thresholds_of(spec).values())

        def row(pixels: np.ndarray) -> Row:
            pictures = []
            for label in labels:
                heat, best = self.grad_cam(pixels, label, by_cell=by_cell)
                # Colours span each map's own range, so where nothing is found they would show noise as evidence.
                strength = min(1, best / max(thresholds[label], 1e-6))
                caption = f"{names[label]}, best score {best:.2f}" + ", no heat" * (not heat.any())
                pictures.append((caption, _overlay(heat, pixels, strength)))
            return pictures

        return self._write(photos, out, ".cam.jpg", row)

    def write_feature_maps(self, photos: Paths, out: Path, *, strongest: bool = False) -> dict[str, str]:
        """A column for each map: the mean of its channels, or its `strongest` one."""

        def row(pixels: np.ndarray) -> Row:
            with torch.no_grad(), self._watching() as maps:
                self._network(self._batch(pixels))
            flat = [(name, x[0, x.sum((0, 2, 3)).argmax()] if strongest else x[0].mean(0)) for name, x in maps]
            return [(f"{name}, stride {pixels.shape[1] / x.shape[-1]:.0f}", _overlay(x, pixels)) for name, x in flat]

        return self._write(photos, out, ".features.jpg", row)

    def grad_cam(self, pixels: np.ndarray, label: int, *, by_cell: bool = False) -> tuple[Tensor, float]:
        """The (H, W) evidence for a class's findings in one input, or for its best box, and that box's score.

        Grad-CAM weighs a channel by its mean gradient. `by_cell` weighs each cell by its own, as LayerCAM does, which
        keeps the heat on a small defect.
        """
        threshold = list(thresholds_of(self._detector.spec).values())[label]
        with torch.enable_grad(), self._watching() as watched:
            scores = self._network(self._batch(pixels).float().requires_grad_())[1][0, :, label]
            best = float(scores.detach().max()) if len(scores) else 0.0
            found = scores[scores >= min(threshold, best)].sum()
        heat, maps = torch.zeros(pixels.shape[:2]), [x for _, x in watched]
        if not best:
            return heat, best
        if not found.requires_grad:
            raise InsulatorError("MMDetection's one-stage heads cut the gradient of their scores: use `view features`")
        gradients = torch.autograd.grad(found, maps, allow_unused=True)
        if all(gradient is None for gradient in gradients):
            raise InsulatorError(f"the class scores do not depend on {', '.join(self._layers)}: give another --layer")
        for x, gradient in zip(maps, gradients, strict=True):
            if gradient is not None:
                weights = gradient.relu() if by_cell else gradient.mean((2, 3), keepdim=True)
                heat += _resized((weights * x.detach()).sum((0, 1)).relu(), heat.shape)
        return heat, best

    def _batch(self, pixels: np.ndarray) -> Tensor:
        return torch.from_numpy(pixels[None].copy()).to(next(self._model.parameters()).device)

    @contextmanager
    def _watching(self) -> Iterator[list[tuple[str, Tensor]]]:
        """Filled by a forward pass with the maps that the layers give."""
        maps: list[tuple[str, Tensor]] = []

        def keep(name: str, output: Any) -> Any:
            if type(output) in (list, tuple):
                return type(output)(keep(name, each) for each in output)
            if not isinstance(output, Tensor) or output.ndim != 4:
                return output
            maps.append((name, output))
            return output.clone()  # the next layer may work in place

        with ExitStack() as hooks:
            for name, layer in self._layers.items():
                hooks.enter_context(layer.register_forward_hook(lambda _, __, output, name=name: keep(name, output)))
            yield maps
        if silent := [name for name in self._layers if name not in dict(maps)]:
            raise InsulatorError(f"the layer {silent[0]} gives no feature map: name one that is called, as neck is")

    def _inputs(self, photo: Photo) -> list[np.ndarray]:
        seen: list[np.ndarray] = []

        def recording(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
            seen.extend(pixels)
            return self._detector.network(pixels)

        spec = self._detector.spec
        Detector(recording, spec, self._detector.examiner)([photo], min(thresholds_of(spec).values()))
        return seen

    def _write(self, photos: Paths, out: Path, suffix: str, row: Callable[[np.ndarray], Row]) -> dict[str, str]:
        sources, skipped = find_photos(photos), {}
        check_free(*(out / (name + suffix) for name in sources))
        for name, source in sources.items():
            if source.cause or not source.path.is_file():
                skipped[name] = source.cause or "not a regular file"
                continue
            try:
                inputs = self._inputs(Photo(source.path))
            except UnreadablePhotoError as error:
                skipped[name] = error.cause
                continue
            rows = [
                [(f"input {number} of {len(inputs)}", _enlarged(pixels)), *row(pixels)]
                for number, pixels in enumerate(inputs[:_MOST_INPUTS], start=1)
            ]
            save(sheet_of(rows), out / (name + suffix))
        return skipped


def _resized(values: Tensor, shape: Sequence[int]) -> Tensor:
    return interpolate(values[None, None].float().cpu(), tuple(shape), mode="bilinear")[0, 0]


def _overlay(values: Tensor, pixels: np.ndarray, strength: float = 1.0) -> Image.Image:
    heat = _resized(values, pixels.shape[:2])
    return _enlarged(convert_overlay_heatmap(heat, np.ascontiguousarray(pixels), alpha=strength / 2))


def _enlarged(pixels: np.ndarray) -> Image.Image:
    picture, gain = Image.fromarray(pixels), max(1, _LEAST_SIDE / max(pixels.shape[:2]))
    return picture.resize((round(picture.width * gain), round(picture.height * gain)))
