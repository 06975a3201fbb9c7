import json
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.datasets.load import load_dataset
from insulator.datasets.synthetic import write_scenes
from insulator.evaluation.detect import _batches, score_split, split_to_score
from insulator.evaluation.outputs import write_found, write_pictures
from insulator.evaluation.scored import Scored
from insulator.inference.boxes import Detections
from insulator.inference.spec import ModelSpec


class Oracle:
    """Knows the labels. It finds each at its split's score, and nothing else but one box of its first class."""

    def __init__(self, dataset, classes, scores, **spec):
        self.spec = ModelSpec(classes, size=96, **spec)
        self.known = {}
        for split, records in dataset.splits.items():
            for record in records:
                rows = [row for row, label in enumerate(record.labels) if dataset.classes[label] in classes]
                self.known[record.path] = Detections(
                    np.float32([*record.boxes[rows], (0, 0, 2, 2)]),
                    np.float32([*[scores[split]] * len(rows), scores[split] / 2]),
                    np.int64([*(classes.index(dataset.classes[label]) for label in record.labels[rows]), 0]),
                )

    def __call__(self, photos):
        return [self.known[photo._source] for photo in photos]


SCORES = {"train": 0.5, "val": 0.8, "test": 0.2}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    counts = {"train": 2, "val": 4, "test": 11}
    return load_dataset(write_scenes(tmp_path_factory.mktemp("scenes"), counts=counts, size=(96, 72)))


def test_classes_go_by_name_and_unlabelled_ones_are_written_but_not_scored(dataset, tmp_path):
    scored, _, notes = score_split(Oracle(dataset, ("flashover", "broken", "insulator"), SCORES), dataset, "test")
    assert scored.metrics["mAP50-95"] == pytest.approx(100)
    assert "does not label flashover" in notes[0]
    write_found(scored, tmp_path / "found.json")
    written = json.loads((tmp_path / "found.json").read_text())
    assert [row["image"] for row in written if row["label"] == "flashover"] == [r.path.name for r in scored.records]


def test_a_class_that_the_model_lacks_scores_zero(dataset):
    scored, _, notes = score_split(Oracle(dataset, ("broken",), SCORES), dataset, "test")
    assert scored.metrics["mAP50"] == pytest.approx(50)
    assert "does not know insulator" in notes[0]


def test_no_class_in_common_is_an_error(dataset):
    with pytest.raises(InsulatorError, match=r"\(cat\).*\(insulator, broken\).*no name in common"):
        score_split(Oracle(dataset, ("cat",), SCORES), dataset, "test")


def test_thresholds_come_from_validation_even_where_test_would_choose_better(dataset):
    scored, source, _ = score_split(Oracle(dataset, dataset.classes, SCORES), dataset, "test")
    assert 0.4 < scored.thresholds["insulator"] < 0.8
    assert scored.metrics["R insulator"] == 0
    assert "val split" in source


def test_stored_thresholds_are_kept(dataset):
    stored = {"insulator": 0.15, "broken": 0.9}
    scored, source, _ = score_split(Oracle(dataset, dataset.classes, SCORES, thresholds=stored), dataset, "test")
    assert (scored.thresholds, scored.metrics["F1 insulator"], scored.metrics["R broken"]) == (stored, 100, 0)
    assert source.startswith("stored with the model")


def test_without_a_test_split_val_is_scored_and_said_to_be(dataset):
    partial = replace(dataset, splits={name: dataset.splits[name] for name in ("train", "val")})
    assert (split_to_score(dataset), split_to_score(partial)) == ("test", "val")
    assert "no test split" in score_split(Oracle(dataset, dataset.classes, SCORES), partial, "val").notes[0]
    with pytest.raises(InsulatorError, match="no test split, only train, val"):
        split_to_score(partial, "test")


def test_the_models_roles_say_what_counts_as_a_defect(dataset):
    def defects(classes, **spec):
        return score_split(Oracle(dataset, classes, SCORES, **spec), dataset, "test").scored.summary()["defect_classes"]

    assert defects(("insulator", "broken", "damper"), defects={"damper": 1}) == ["damper"]
    assert defects(("insulator", "damper")) == ["broken"]  # which the model misses


def test_batches_of_large_photos_are_short(dataset):
    small = dataset.splits["test"]
    assert [len(batch) for batch in _batches(small)] == [8, 3]
    assert max(map(len, _batches([replace(record, width=6000, height=4000) for record in small]))) == 2


def test_photos_of_one_name_in_two_folders_get_two_pictures(photos, tmp_path):
    records, found = photos(([], [(0, 50, 50, 0.9)]), ([], [(0, 50, 50, 0.1)]))
    for index, folder in enumerate("ab"):
        records[index] = replace(records[index], path=tmp_path / folder / "1.png")
        records[index].path.parent.mkdir()
        Image.new("RGB", (200, 200)).save(records[index].path)
    write_pictures(Scored(records, found, ("宽 $x",), {"宽 $x": 0.5}), [0, 1], tmp_path / "out")
    drawn, bare = (np.asarray(Image.open(tmp_path / "out" / folder / "1.png.found.jpg")) for folder in "ab")
    assert drawn[191, 176, 2] > 150  # the box's lower edge, at 3.2 times the size
    assert bare.max() == 0


@pytest.mark.parametrize("name", ["idid", "cplid"])
def test_the_reference_scorer_gives_the_same_for_found_json(shared, tmp_path, name):
    dataset, rng = load_dataset(shared / "data" / name), np.random.default_rng(0)
    records, found = dataset.splits["test"], []
    for record in records:
        near = rng.integers(len(record.labels), size=150)
        boxes = record.boxes[near]
        boxes += np.float32(rng.uniform(-0.4, 0.4, (150, 4))) * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        found.append(Detections(boxes, np.float32(rng.random(150) ** 5), record.labels[near]))
    scored = Scored(records, found, dataset.classes, dict.fromkeys(dataset.classes, 0.5))
    write_found(scored, tmp_path / "found.json")
    score = runpy.run_path(shared / "bench" / "score.py")["score"]
    expected = score(shared / "data" / name, "test", json.loads(Path(tmp_path, "found.json").read_text()))
    assert {key: scored.metrics[key] for key in expected} == pytest.approx(expected, abs=0.06)
