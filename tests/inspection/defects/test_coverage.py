"""A tower has "no findings" only if its strings were examined."""

import json

import pytest
from PIL import Image, ImageFilter

from insulator.inference.detector import Detector, Finding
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
    def findings(self, photo, thresholds):
        """The first string is the largest."""
        return [Finding("insulator", 0.9, (40, 80, 280 - 40 * place, 160), why) for place, why in enumerate(strings)]

    monkeypatch.setattr(Detector, "findings", findings)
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


def test_a_blurred_string_clears_no_tower(model, take, tmp_path):
    path = take(tmp_path / "card/a.jpg", at=(47, 8))
    with Image.open(path) as sharp:
        sharp.filter(ImageFilter.GaussianBlur(2.5)).save(path, exif=sharp.getexif(), quality=100, subsampling=0)
    (site,) = inspect(path, tmp_path / "out", model=model).towers
    assert (site.status, site.reason) == ("not inspected", "1 string not examined: blurred")
