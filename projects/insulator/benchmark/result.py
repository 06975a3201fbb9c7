"""A run's result as one small file, from which tables and figures are rebuilt without its checkpoint."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.datasets.record import Dataset
from insulator.evaluation.scored import Scored
from insulator.inference.boxes import Detections

FORMAT_VERSION = 2  # format 1 has no "code" among its facts


class Result(NamedTuple):
    scored: Scored
    facts: dict[str, Any]  # "split", "history", "hardware" and so on


def save_result(result: Result, path: Path) -> None:
    scored = result.scored
    facts = {
        **result.facts,
        "version": FORMAT_VERSION,
        "metrics": scored.metrics,
        "classes": scored.classes,
        "unlabelled": scored.unlabelled,
        "thresholds": dict(scored.thresholds),
        "string_class": scored.string_class,
        "defects": scored.defects,
    }
    joined = Detections.join(scored.found)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as stream:
        np.savez_compressed(
            stream,
            facts=np.array(json.dumps(facts, default=repr).encode()),
            counts=np.array([len(each) for each in scored.found]),
            boxes=joined.boxes,
            scores=joined.scores,
            labels=joined.labels,
        )


def load_result(path: Path, dataset: Dataset) -> Result:
    facts = read_facts(path)
    with _opened(path) as stored:
        joined, counts = Detections(stored["boxes"], stored["scores"], stored["labels"]), stored["counts"]
    found = [joined[end - count : end] for count, end in zip(counts, counts.cumsum(), strict=True)]
    classes, unlabelled = tuple(facts["classes"]), tuple(facts["unlabelled"])
    records = dataset.splits[facts["split"]]
    roles = facts["string_class"], facts.get("defects")  # without those of the model, the classes' names decide
    return Result(Scored(records, found, classes, facts["thresholds"], unlabelled, *roles), facts)


def read_facts(path: Path) -> dict[str, Any]:
    with _opened(path) as stored:
        facts = json.loads(stored["facts"].item())
        if facts["version"] > FORMAT_VERSION:
            raise InsulatorError(f"{path}: result format {facts['version']} needs a newer version of Insulator")
    return facts


@contextmanager
def _opened(path: Path) -> Iterator[Mapping[str, np.ndarray]]:
    try:
        with path.open("rb") as stream:
            yield np.load(stream, allow_pickle=False)
    except (BadZipFile, EOFError, KeyError, ValueError, zlib.error) as error:
        raise InsulatorError(f"{path}: damaged; delete it, and its row is tested again") from error
