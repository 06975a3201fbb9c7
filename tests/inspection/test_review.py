import json
import shutil

import numpy as np
import pytest

from insulator.cli.main import main
from insulator.core.errors import InsulatorError
from insulator.datasets.read import read
from insulator.inspection import inspect, review


@pytest.fixture
def flight(tmp_path, model, card):
    return inspect(card, tmp_path / "out", model=model, towers=card / "towers.csv", formats=["csv", "geojson", "coco"])


def save(flight, verdicts, version=1):
    """`verdicts` go by photo and class."""
    ids = {(each.shot.file, each.box.label): each.id for each in flight.findings}
    path = flight.folder.parent / "verdicts.json"
    path.write_text(json.dumps({"version": version, "verdicts": {ids.get(k, k): v for k, v in verdicts.items()}}))
    return path


VERDICTS = {
    ("100MEDIA/B.JPG", "broken"): "rejected",
    ("100MEDIA/B.JPG", "flashover"): "confirmed",
    ("101MEDIA/B.JPG", "flashover"): "rejected",
}


def test_verdicts_reach_every_output(flight, table):
    out = flight.folder
    assert main(["review", str(out), str(save(flight, VERDICTS))]) == 0
    towers = [(row["tower"], row["status"], row["worst_label"]) for row in table(out / "tower_ranking.csv")]
    assert towers[:2] == [("A", "defects", "broken"), ("B", "defects", "flashover")]
    assert ("C", "no findings", "") in towers
    assert [row["verdict"] for row in table(out / "findings.csv")] == ["", "", "", "confirmed", "rejected", "rejected"]
    assert len(json.loads((out / "findings.geojson").read_text())["features"]) == 6 + 4
    assert len(json.loads((out / "detections.json").read_text())) == 6 + 4
    assert len(json.loads((out / "prelabels.coco.json").read_text())["annotations"]) == 6 + 4


def test_the_dataset_holds_only_fully_reviewed_photos(flight):
    review(flight.folder, save(flight, {("100MEDIA/B.JPG", "broken"): "rejected"}))
    assert not (flight.folder / "reviewed").exists()
    review(flight.folder, save(flight, VERDICTS | {(f"100MEDIA/A{n}.JPG", "broken"): "confirmed" for n in range(3)}))
    dataset = read(flight.folder / "reviewed", {}).dataset()
    records = {record.path.name: record for split in dataset.splits.values() for record in split}
    assert len(records) == 5
    assert [dataset.classes[label] for label in records["101MEDIA_B.JPG"].labels] == ["insulator"]
    assert [dataset.classes[label] for label in records["100MEDIA_B.JPG"].labels] == ["insulator", "flashover"]
    np.testing.assert_allclose(records["100MEDIA_B.JPG"].boxes[1], (768, 448, 896, 576), atol=0.01)


def test_verdicts_add_up_can_be_taken_back_and_survive_another_run(flight, model, card):
    review(flight.folder, save(flight, VERDICTS))
    review(flight.folder, save(flight, {("101MEDIA/B.JPG", "flashover"): None}))
    again = inspect(card, flight.folder, model=model, score=0.3)
    assert sorted(each.verdict for each in again.findings if each.verdict) == ["confirmed", "rejected"]
    assert "did not make: 1 verdict" in inspect(card, flight.folder, model=model, score=0.7).summary()
    assert [path.name for path in flight.folder.glob("reviewed/images/train/*")] == ["100MEDIA_B.JPG"]


def test_the_dataset_is_kept_when_the_photos_are_gone(flight, card):
    review(flight.folder, save(flight, VERDICTS))
    shutil.rmtree(card)
    with pytest.raises(InsulatorError, match="is gone"):
        review(flight.folder, save(flight, VERDICTS))
    assert len(list(flight.folder.glob("reviewed/images/train/*"))) == 2
    assert len(review(flight.folder, save(flight, VERDICTS), dataset=False).standing) == 4


@pytest.mark.parametrize(
    ("verdicts", "version", "message"),
    [({"0123": "confirmed"}, 1, "another flight"), ({}, 2, "newer version"), ({"0123": "maybe"}, 1, "neither")],
)
def test_wrong_verdicts_are_refused(flight, verdicts, version, message):
    with pytest.raises(InsulatorError, match=message):
        review(flight.folder, save(flight, verdicts, version))
