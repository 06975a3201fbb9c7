"""What earlier releases stored of an inspection opens whole.

Commit 0107fdc wrote `released/report`: it inspected `synthetic.jpg` with `best.onnx` and `--score 0.05`, and then
applied `released/verdicts.json`. `released/inspection.sqlite` is the same inspection before that review.

Commits 0107fdc and abd213d each wrote a folder in `released/flights`, from the drawn photos of its `card`, with the
`model` of these tests. Three photos show one disc of tower A: its report has one of them confirmed, and one rejected to
shorten the list. Its `verdicts.json`, not merged yet, rejects tower B's only finding. Commit fe7029c
inspected the same card, in format 4.
"""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from insulator.inspection import inspect, review
from insulator.inspection.rescoring import rescored
from insulator.inspection.store import preview_name

RELEASED = Path(__file__).parents[2] / "released"


def test_an_inspection_takes_a_verdict_file(tmp_path, table):
    shutil.copy(RELEASED / "inspection.sqlite", tmp_path)
    flight = review(tmp_path, RELEASED / "verdicts.json", dataset=False)
    ((before,), (after,)) = table(RELEASED / "findings.csv"), table(tmp_path / "findings.csv")
    assert after.items() >= (before | {"verdict": "confirmed"}).items()
    assert flight.not_inspected == []
    detections = json.loads((tmp_path / "detections.json").read_text())
    assert detections[0].pop("verdict") == "confirmed"
    assert detections == json.loads((RELEASED / "detections.json").read_text())


def test_a_reviewed_report_keeps_its_pictures_and_its_verdict_through_another_model(tmp_path, model):
    out = shutil.copytree(RELEASED / "report", tmp_path / "report")
    (old_picture,) = (path.read_bytes() for path in out.glob("report_files/*/*"))
    (finding,) = review(out, dataset=False).findings
    assert (finding.verdict, (out / preview_name(finding.shot)).read_bytes()) == ("confirmed", old_picture)

    (tmp_path / "card").mkdir()
    photo = shutil.copy(RELEASED / "synthetic.jpg", tmp_path / "card")
    kept = [each.box for each in inspect(photo, out, model=model, score=0.99).findings if each.verdict]
    assert [(box.label, box.corners) for box in kept] == [(finding.box.label, finding.box.corners)]


def unpacked(commit, folder):
    shutil.copytree(RELEASED / "flights" / commit, folder)
    for packed in list(folder.rglob("*.gz")):
        packed.with_suffix("").write_bytes(gzip.decompress(packed.read_bytes()))
    return folder


@pytest.fixture(params=["0107fdc", "abd213d"])
def earlier(request, tmp_path):
    shutil.copytree(RELEASED / "flights/card", tmp_path / "card")
    folder = unpacked(request.param, tmp_path / request.param)
    with closing(sqlite3.connect(folder / "report/inspection.sqlite")) as database, database:
        database.execute("UPDATE files SET path = CAST(? || name AS BLOB)", (f"{tmp_path}/card/",))
    return folder


def states(flight):
    return sorted((each.tower.id, each.state, len(each.sightings)) for each in flight.defects)


def test_a_report_opens_whole_and_its_findings_become_defects(earlier, table):
    before = {name: table(earlier / "report" / name) for name in ("findings.csv", "tower_ranking.csv")}
    flight = review(earlier / "report")
    assert states(flight) == [("A", "confirmed", 2), ("A", "rejected", 1), ("B", "suspected", 1)]
    after = {row["id"]: row for row in table(flight.folder / "findings.csv")}
    for row in before["findings.csv"]:
        assert after[row["id"]].items() >= (row | {"rank": after[row["id"]]["rank"]}).items()
    statuses = [(row["tower"], row["status"]) for row in before["tower_ranking.csv"]]
    assert [(each.tower.id, each.status) for each in flight.towers] == statuses
    assert all((flight.folder / preview_name(each.shot)).is_file() for each in flight.findings)
    assert states(review(flight.folder, earlier / "verdicts.json"))[-1] == ("B", "rejected", 1)


def test_a_report_opened_without_its_card_is_grouped_by_the_next_run_even_if_its_photos_were_rated(
    earlier, model, rate
):
    card = (earlier.parent / "card").rename(earlier.parent / "elsewhere")
    opened = review(earlier / "report", dataset=False)
    assert len(opened.defects) == 4
    for path in card.glob("*.jpg"):
        rate(path)
    inspect(card, opened.folder, model=model)
    flight = review(opened.folder, earlier / "verdicts.json")
    assert states(flight) == [("A", "confirmed", 2), ("A", "rejected", 1), ("B", "rejected", 1)]
    assert flight.defects[0].id == opened.defects[0].id


def test_an_earlier_report_serves_as_the_previous_flight(earlier, model, take, tmp_path):
    take(tmp_path / "later/sound.jpg", at=(47, 8))
    towers = RELEASED / "flights/card/towers.csv"
    flight = inspect(tmp_path / "later", tmp_path / "out", model=model, towers=towers, previous=earlier / "report")
    assert [(each.tower.id, each.state, each.change) for each in flight.open_defects] == [
        ("A", "confirmed", "not seen again"),
        ("B", "suspected", "not seen again"),
    ]


def test_a_report_of_format_4_gives_the_same_defects(tmp_path):
    folder = unpacked("fe7029c", tmp_path / "report")
    before = json.loads((folder / "defects.json").read_text())
    (folder / "defects.json").unlink()
    flight = review(folder)
    assert json.loads((folder / "defects.json").read_text()) == before
    assert (len(flight.defects), rescored(flight)) == (2, {})


def test_a_report_of_format_3_that_has_lost_its_log_gets_it_back_from_its_page(tmp_path):
    out = unpacked("abd213d", tmp_path / "old") / "report"
    (out / "review.sqlite").unlink()
    worst = review(out, dataset=False).defects[0]
    assert (worst.state, worst.urgency, worst.note, worst.by) == ("confirmed", "urgent", "bolt", ("Ada",))
