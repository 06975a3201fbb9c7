"""`insulator learn`: from reviewed flights to a new model, and to a verdict on whether it is better."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from insulator import apis
from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.engine.checkpoint import read_checkpoint, write_checkpoint
from insulator.engine.workdir import make_numbered_dir
from insulator.inference.exported import SHIPPED
from insulator.inspection import inspect, load_flight
from insulator.inspection.reports import lessons_of, write_lessons
from insulator.review.lessons import Errors, choose_lessons, judge

START = "insulator_rt"
_MOVED = 0.5  # how far the weights go from the old towards the fine-tuned; the way back restores what was forgotten


class Learned(NamedTuple):
    model: Path  # the export, for `inspect --model`
    checkpoint: Path  # to learn on from
    is_better: bool


def learn(
    reports: Sequence[str | Path],
    out: str | Path | None = None,
    *,
    start: str | Path = START,
    steps: int | None = None,
    log: Callable[[str], None] = print,
) -> Learned:
    """`start` is the shipped model, or the checkpoint of an earlier call."""
    flights = [load_flight(report) for report in reports]
    lessons = choose_lessons(lessons_of(flights))
    old = read_checkpoint(start_path := find_checkpoint(start))
    if "presets" not in old["meta"] or "Strips" not in str(old["meta"]["presets"]["default"]["stages"]):
        raise InsulatorError(f"{start} is no Insulator-RT with strips: train its own config on REPORT/reviewed instead")
    if out and Path(out).exists() and any(Path(out).iterdir()):
        raise InsulatorError(f"{out} is not empty; give another --out")
    folder = Path(out) if out else make_numbered_dir("learn")
    log(f"[1/4] {lessons.description}")
    write_lessons(flights, lessons, old["meta"]["classes"], folder / "photos")

    log("[2/4] Fine-tuning")
    settings = {"data_root": str(folder / "photos"), "load_from": str(start_path)}
    run = apis.train(
        "insulator_rt_learn", settings | ({"schedule.steps": steps} if steps else {}), work_dir=folder / "run"
    )
    new = read_checkpoint(run / "best.pth")
    for name, weight in new["state_dict"].items():
        if weight.is_floating_point() and name in old["state_dict"] and old["state_dict"][name].shape == weight.shape:
            weight.lerp_(old["state_dict"][name].to(weight), 1 - _MOVED)
    write_checkpoint(checkpoint := folder / "model.pth", **new)

    log("[3/4] Exporting")
    model = _export(checkpoint, log)

    log("[4/4] Comparing the two models on the photos that were kept from training")
    exports = [path for suffix in (".int8.onnx", ".onnx") if (path := start_path.with_suffix(suffix)).exists()]
    held, errors = lessons.splits["test"], []
    defects, lines = sum(len(lesson.defects) for lesson in held), ["       Defects found  False findings"]
    for name, path in {"Old": SHIPPED if start == START else [*exports, start_path][0], "New": model}.items():
        flight = inspect(folder / "photos/images/test", folder / name.lower(), model=path)
        found = {
            Path(shot.file).stem: [box.corners for box in shot.boxes if flight.settings.is_defect(box.label)]
            for shot in flight.shots
        }
        errors.append(each := Errors.of(held, found))
        lines.append(f"{name}  {f'{defects - each.missed.sum()} of {defects}':>15}  {each.false.sum():>14}")
    is_better, verdict = judge(*errors)
    text = "\n".join([*lines, verdict, *([f"To use it: insulator inspect PHOTOS --model {model}"] * is_better)])
    (folder / "comparison.txt").write_text(f"{lessons.description}\n{text}\n", encoding="utf-8")
    log(text)
    return Learned(model, checkpoint, is_better)


def _export(checkpoint: Path, log: Callable[[str], None]) -> Path:
    """The comparison runs the export itself, so a short drift check is enough."""

    def export(precision: str) -> Path:
        quiet = lambda line: None  # noqa: E731
        return apis.export(checkpoint, precisions=[precision], formats=["onnx"], views=24, inputs=60, log=quiet)[0]

    try:
        return export("int8")
    except InsulatorError as error:
        log(f"note: {error}")
        return export("fp32")
