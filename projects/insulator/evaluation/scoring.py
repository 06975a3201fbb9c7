"""From a detector and a dataset to scored detections."""

from typing import NamedTuple

from insulator.core.detector import Detector
from insulator.core.errors import InsulatorError
from insulator.datasets.record import Dataset
from insulator.evaluation.detect import detect_all
from insulator.evaluation.scored import Scored
from insulator.evaluation.thresholds import choose_thresholds


class Scoring(NamedTuple):
    scored: Scored
    thresholds_from: str
    notes: list[str]  # what a reader of the figures must know


def split_to_score(dataset: Dataset, asked: str | None = None) -> str:
    """By default test, or val where there is no test split."""
    split = {"valid": "val", None: "test" if dataset.splits.get("test") else "val"}.get(asked, asked)
    if split is None or not dataset.splits.get(split):
        raise InsulatorError(
            f"the dataset has no {split} split, only {', '.join(filter(dataset.splits.get, dataset.splits))}"
        )
    return split


def score_split(detector: Detector, dataset: Dataset, split: str) -> Scoring:
    """Classes are matched by name. Thresholds are the model's own, and any that it lacks are chosen on val."""
    spec, records = detector.spec, dataset.splits[split]
    unlabelled = tuple(name for name in spec.classes if name not in dataset.classes)
    if len(unlabelled) == len(spec.classes):
        raise InsulatorError(
            f"the model's classes ({', '.join(spec.classes)}) and the dataset's ({', '.join(dataset.classes)}) "
            "have no name in common; data=dict(rename=...) in the config renames the dataset's"
        )
    classes = dataset.classes + unlabelled
    found = detect_all(detector, records, classes)
    thresholds = dict.fromkeys(classes, 1.0) | spec.thresholds  # 1 is for the classes that the model never finds
    source = "stored with the model"
    if missing := [name for name in spec.classes if name not in spec.thresholds]:
        validation = dataset.splits["val"]
        on_validation = found if split == "val" else detect_all(detector, validation, classes)
        chosen = choose_thresholds(validation, on_validation, classes)
        thresholds |= {name: chosen[name] for name in missing}
        own = ", ".join(name for name in spec.classes if name not in missing)
        source = "chosen for the best F1 on the val split" if validation else "at the default, for want of a val split"
        source += f" (but stored with the model for {own})" if own else ""

    notes = []
    if split != "test":
        reason = "" if "test" in dataset.splits else "the dataset has no test split; "
        notes.append(f"{reason}{split} photos take part in training or in its choices, so these figures may flatter")
    if unlabelled:
        notes.append(f"the dataset does not label {', '.join(unlabelled)}: left out of the score, but counted as flags")
    if unknown := [name for name in dataset.classes if name not in spec.classes]:
        notes.append(f"the model does not know {', '.join(unknown)}: scored as 0, which lowers the means")
    if spec.string_class not in classes:
        notes.append(f"no class is named {spec.string_class!r} (inference.string_class), so each counts as a defect")
    return Scoring(Scored(records, found, classes, thresholds, unlabelled, spec.string_class), source, notes)
