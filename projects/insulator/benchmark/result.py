"""A run's result as one small file, from which tables and plots are rebuilt with no checkpoint and no dataset.

For each detection it holds the score, the photo's number and whether it was correct. It holds no photo and no true box.
"""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from insulator.benchmark.identity import by_name
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.datasets.record import Dataset
from insulator.evaluation.counts import findings
from insulator.evaluation.matching import Matches
from insulator.evaluation.scored import Scored, Tally
from insulator.inference.boxes import Detections

FORMAT_VERSION = 3  # formats 1 and 2 hold every detection's box, are scored against the dataset, and have no fog

type Facts = dict[str, Any]  # "settings", "history", "commit" and so on


class Result(NamedTuple):
    """Its photos are in the order of `by_name`."""

    clear: Tally
    fog: Tally | None
    found: list[Detections]  # those that pass their thresholds, for pictures
    facts: Facts


def save_result(clear: Scored, fog: Scored, facts: Facts, path: Path) -> None:
    facts = facts | dict(version=FORMAT_VERSION, metrics=clear.metrics, thresholds=dict(clear.thresholds))
    facts |= dict(classes=clear.classes, unlabelled=clear.unlabelled)
    kept = [findings(each, clear.classes, clear.thresholds) for each in clear.found]
    joined = Detections.join(kept)
    arrays: dict[str, Any] = dict(boxes=joined.boxes, scores=joined.scores, labels=joined.labels)
    for weather, scored in dict(clear=clear, fog=fog).items():
        arrays[f"{weather}.confusion"] = scored.confusion
        for label, name in enumerate(scored.classes):
            matches = scored.matches[name]
            # A wrong detection below the threshold and below every correct one changes no figure.
            least = matches.scores[matches.correct.any(axis=1)].min(initial=scored.thresholds[name])
            arrays |= {f"{weather}.{label}.{key}": each for key, each in asdict(matches.above(least)).items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        text = json.dumps(facts, default=repr).encode()
        np.savez_compressed(stream, facts=np.array(text), counts=np.array([len(each) for each in kept]), **arrays)


def load_result(path: Path, dataset: Dataset | None = None) -> Result:
    """Only the earlier formats need the `dataset`."""
    facts = read_facts(path)
    classes, thresholds = tuple(facts["classes"]), facts["thresholds"]
    labelled = classes[: len(classes) - len(facts["unlabelled"])]
    with _opened(path) as stored:
        joined, counts = Detections(stored["boxes"], stored["scores"], stored["labels"]), stored["counts"]
        found = [joined[end - count : end] for count, end in zip(counts, counts.cumsum(), strict=True)]

        def tally(weather: str) -> Tally:
            matches = {
                name: Matches(*(stored[f"{weather}.{label}.{field.name}"] for field in fields(Matches)))
                for label, name in enumerate(classes)
            }
            return Tally(matches, thresholds, labelled, stored[f"{weather}.confusion"])

        if facts["version"] > 2:
            return Result(tally("clear"), tally("fog"), found, facts)
    if dataset is None:
        raise InsulatorError(f"{path} has result format {facts['version']}, which is scored anew: give --data")
    on_photo = dict(zip(dataset.splits[facts["split"]], found, strict=True))
    records = by_name(list(on_photo))
    scored = Scored(records, [on_photo[each] for each in records], classes, thresholds, classes[len(labelled) :])
    return Result(scored.tally, None, list(scored.found), facts)


def read_facts(path: Path) -> Facts:
    with _opened(path) as stored:
        facts = json.loads(stored["facts"].item())
        if facts["version"] > FORMAT_VERSION:
            raise InsulatorError(f"{path}: result format {facts['version']} needs a newer version of Insulator")
        if facts["version"] < 3:  # these left out a setting that was None
            facts["settings"].setdefault("ema_window", None)
    return facts


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with path.open("rb") as stream:
            yield np.load(stream, allow_pickle=False)
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
        raise InsulatorError(f"{path}: damaged; delete it, and its row is tested again") from error
