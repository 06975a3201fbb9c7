"""A tower has "no findings" only if its strings were examined."""

import json
from dataclasses import replace

import numpy as np
import pytest

from insulator.inference.boxes import UNEXAMINED, Detections
from insulator.inference.exported import ExportedDetector
from insulator.inspection import inspect

SMALL, PASSED_OVER = "discs too small", "no second look"


@pytest.mark.parametrize(
    ("strings", "status", "reason"),
    [
        ([None], "no findings", ""),
        ([SMALL], "not inspected", "1 string not examined: discs too small"),
        ([None, SMALL, SMALL], "no findings", "2 strings not examined: discs too small"),
        ([SMALL, None], "not inspected", "1 string not examined: discs too small"),
        ([None, PASSED_OVER], "not inspected", "1 string not examined: no second look"),
    ],
)
def test_every_report_says_what_was_not_examined(strings, status, reason, model, take, table, tmp_path, monkeypatch):
    real = ExportedDetector.__call__

    def detect(self, photos, min_score):
        (found,) = real(self, photos, min_score)
        # The first string is the largest.
        each = [(found.boxes / (1 + place), np.int8([UNEXAMINED.index(why)])) for place, why in enumerate(strings)]
        return [Detections.join([replace(found, boxes=boxes, unexamined=why) for boxes, why in each])]

    monkeypatch.setattr(ExportedDetector, "__call__", detect)
    take(tmp_path / "card/a.jpg", at=(47, 8))
    (tmp_path / "towers.csv").write_text("id,latitude,longitude\nA,47,8\n")
    flight = inspect(tmp_path / "card", out := tmp_path / "out", model=model, towers=tmp_path / "towers.csv")
    for name in ("tower_ranking.csv", "photos.csv"):
        (row,) = table(out / name)
        assert (row["status"], row["reason"]) == (status, reason)
        assert int(row["strings_not_examined"]) == len(strings) - strings.count(None)
    assert [box.get("not_examined") for box in json.loads((out / "detections.json").read_text())] == strings
    assert len(flight.not_inspected) == (status == "not inspected")
    assert reason in flight.summary()
