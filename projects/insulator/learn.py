"""`insulator learn`: from reviewed flights to a new model, and to a verdict on whether it is better. No torch."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from tqdm import tqdm

from insulator.core.errors import InsulatorError
from insulator.core.files import make_numbered_dir
from insulator.core.photo import Photo
from insulator.inference.boxes import Corners, Detections, one_for_each
from insulator.inference.exported import SHIPPED, ExportedDetector, thresholds_of, write_with
from insulator.inference.search import Opinion
from insulator.inference.spec import ModelSpec
from insulator.inference.stages.examiner import Examiner, adjusted
from insulator.inspection import Flight, load_flight, load_model
from insulator.inspection.reports import lessons_of, photos_of
from insulator.review.lessons import Errors, Lesson, choose_lessons, fit_layer, hits, judge

type _Opinions = Mapping[str, Sequence[Opinion]]  # by the photo's key
type _Layers = dict[str, np.ndarray]  # by class

_WEAKEST = 0.02  # a score low enough that every candidate is examined
_TRAIN_INSTEAD = "`insulator train insulator_rt_finetune --data REPORT/reviewed` trains the networks themselves"


class Learned(NamedTuple):
    model: Path  # for `inspect --model`, and to learn on from
    is_better: bool


def learn(
    reports: Sequence[str | Path],
    out: str | Path | None = None,
    *,
    start: str | Path = SHIPPED,
    log: Callable[[str], None] = print,
) -> Learned:
    """`start` is an exported model with an examiner, such as that of an earlier call."""
    if out and Path(out).exists() and any(Path(out).iterdir()):
        raise InsulatorError(f"{out} is not empty; give another --out")
    if Path(start).suffix.lower() != ".onnx" or not (detector := load_model(start)).spec.stage(Examiner):
        raise InsulatorError(f"{start} is no .onnx export of a model with an examiner. {_TRAIN_INSTEAD}")
    flights, spec = [load_flight(report) for report in reports], detector.spec
    every, unknown = lessons_of(flights, spec.classes)
    lessons = choose_lessons(every)
    lines = [lessons.description]
    lines += [f"The model has no class for {', '.join(unknown)}, and learns none. {_TRAIN_INSTEAD}."] * bool(unknown)
    log("\n".join(lines))
    taught, held = lessons.splits["train"], lessons.splits["test"]
    opinions = _opinions(detector, flights, [*taught, *held])

    defects, table = sum(len(lesson.defects) for lesson in held), ["       Defects found  False findings"]
    errors = {
        name: Errors.of(held, {lesson.key: _found(opinions[lesson.key], layers, spec) for lesson in held})
        for name, layers in {"Old": {}, "New": _layers(taught, opinions, spec)}.items()
    }
    for name, each in errors.items():
        table.append(f"{name}  {f'{defects - each.missed.sum()} of {defects}':>15}  {each.false.sum():>14}")
    is_better, verdict = judge(*errors.values())

    folder = Path(out) if out else make_numbered_dir("learn")
    layers, model = _layers([*taught, *held], opinions, spec), folder / "model.int8.onnx"
    write_with(detector, {name: _with_layers(each, layers) for name, each in detector.presets.items()}, model)
    text = "\n".join([*table, verdict, *[f"To use it: insulator inspect PHOTOS --model {model}"] * is_better])
    (folder / "comparison.txt").write_text("\n".join([*lines, text, ""]), encoding="utf-8")
    log(text)
    return Learned(model, is_better)


def _opinions(detector: ExportedDetector, flights: Sequence[Flight], lessons: Sequence[Lesson]) -> _Opinions:
    """Of all candidates, and not only the findings: a defect that a reviewer drew is usually among the weak ones."""

    def look(key: str, photo: Photo) -> tuple[str, Sequence[Opinion]]:
        return key, detector.search([photo], _WEAKEST)[0].opinions

    photos = photos_of(flights, {lesson.key for lesson in lessons})
    shown = tqdm(photos, "Examining", len(lessons), leave=False, unit="photo", disable=None)
    with ThreadPoolExecutor(detector.callers) as pool:
        batches = batched(shown, 2 * detector.callers, strict=False)
        return dict(each for batch in batches for each in pool.map(look, *zip(*batch, strict=True)))


def _layers(lessons: Sequence[Lesson], opinions: _Opinions, spec: ModelSpec) -> _Layers:
    """A candidate on a defect of another class is neither right nor wrong."""
    layers = {}
    for label, (name, threshold) in enumerate(thresholds_of(spec).items()):
        rows = []
        for lesson in lessons:
            for each in (each for each in opinions[lesson.key] if each.label == label):
                on = np.array(lesson.labels, str)[hits(each.box[None], lesson.defects)[0]]
                rows += [(each.features, each.score, name in on)] * (name in on or not len(on))
        if rows:
            features, scores, is_defect = map(np.array, zip(*rows, strict=True))
            layers[name] = fit_layer(features, scores, is_defect, threshold)
    return layers


def _found(opinions: Sequence[Opinion], layers: _Layers, spec: ModelSpec) -> list[Corners]:
    scores = [adjusted(each.score, each.features, layers.get(spec.classes[each.label], ())) for each in opinions]
    boxes, labels = np.reshape([each.box for each in opinions], (-1, 4)), [each.label for each in opinions]
    found = one_for_each(Detections(boxes, np.array(scores), np.array(labels, int)), spec.string_label, spec.max_boxes)
    return found.boxes[found.scores >= np.array([*thresholds_of(spec).values()])[found.labels]].tolist()


def _with_layers(spec: ModelSpec, layers: _Layers) -> ModelSpec:
    """Layers add to a logit, so they add to each other."""
    if not (stage := spec.stage(Examiner)):
        return spec
    added = {name: tuple(np.round(layer + stage.learned.get(name, 0), 7).tolist()) for name, layer in layers.items()}
    return replace(spec, stages=(*spec.stages[:-1], msgspec.structs.replace(stage, learned=stage.learned | added)))
