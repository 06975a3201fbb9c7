import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from insulator.core.errors import InsulatorError
from insulator.inspection import inspect, review
from insulator.inspection.looking import Looker
from insulator.inspection.store import Journal, open_journal

KILLED_AFTER_THREE = """
import os, sys
from insulator.inspection import inspect
from insulator.inspection.store import journal
add, count = journal.Journal.add, iter(range(1, 99))
journal.Journal.add = lambda *arguments: (add(*arguments), next(count) == 3 and os._exit(9))
inspect(*sys.argv[1:3], model=sys.argv[3])
"""


@pytest.fixture
def examined(monkeypatch):
    names, photo = [], Looker.photo
    monkeypatch.setattr(Looker, "photo", lambda self, name, path: names.append(name) or photo(self, name, path))
    return names


def contents(folder):
    files = [*folder.glob("findings.*"), folder / "detections.json", *folder.rglob("*.jpg")]
    return {path.relative_to(folder): path.read_bytes() for path in files}


def test_a_killed_run_resumes_to_the_same_reports(tmp_path, model, card, examined):
    assert subprocess.call([sys.executable, "-c", KILLED_AFTER_THREE, card, tmp_path / "killed", model]) == 9
    with pytest.raises(InsulatorError, match="unfinished"):
        review(tmp_path / "killed", [])
    inspect(card, tmp_path / "killed", model=model)
    assert len(examined) == 4
    inspect(card, tmp_path / "whole", model=model)
    assert contents(tmp_path / "killed") == contents(tmp_path / "whole")


def test_ctrl_c_keeps_the_photos_under_way(tmp_path, model, card, examined, monkeypatch):
    add = Journal.add

    def add_and_interrupt(journal, shot):
        add(journal, shot)
        if shot.file == "100MEDIA/A0.JPG":
            raise KeyboardInterrupt

    monkeypatch.setattr(Journal, "add", add_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        inspect(card, tmp_path / "out", model=model, workers=2)
    assert len(examined) < 7
    flight = inspect(card, tmp_path / "out", model=model, workers=2)
    assert sorted(examined) == [shot.file for shot in flight.shots]


def test_only_what_changed_is_examined_again(tmp_path, model, card, take, examined):
    out = tmp_path / "out"
    inspect(card, out, model=model)
    card = card.rename(tmp_path / "mounted elsewhere")
    os.utime(take(card / "101MEDIA/D.JPG", at=(47.003, 8), broken=0.9), (0, 0))
    for path in card.glob("100MEDIA/A*"):
        path.unlink()
    examined.clear()
    flight = inspect(card, out, model=model, towers=card / "towers.csv")
    assert examined == ["101MEDIA/D.JPG"]
    assert (len(flight.shots), flight.towers[0].tower.id) == (4, "D")
    assert all(flight.path_of(shot).exists() for shot in flight.shots)
    assert len(list(out.rglob("*_.jpg"))) == 4 + 3  # the deleted photos showed defects


def test_asking_for_the_page_later_makes_its_pictures(tmp_path, model, card, examined):
    inspect(card, tmp_path / "out", model=model, formats=["json"])
    inspect(card, tmp_path / "out", model=model)
    assert len(list(tmp_path.glob("out/**/*_.jpg"))) == len(examined) == 7


def test_a_rerun_that_is_interrupted_leaves_the_reports_as_they_were_and_open_to_review(
    flight, model, card, monkeypatch, say
):
    before = contents(flight.folder) | {"page": (flight.folder / "report.html").read_bytes()}
    monkeypatch.setattr(Journal, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        inspect(card, flight.folder, model=model, preset="fast", formats=["kml"])
    assert contents(flight.folder) | {"page": (flight.folder / "report.html").read_bytes()} == before
    shutil.rmtree(card)
    reviewed = review(say(flight, flight.defects[0], verdict="confirmed").folder, dataset=False)
    assert [each.id for each in reviewed.defects] == [each.id for each in flight.defects]


def test_adding_a_card_examines_only_that(tmp_path, model, card, examined):
    inspect(card / "100MEDIA", tmp_path / "out", model=model)
    examined.clear()
    flight = inspect([card / "100MEDIA", card / "101MEDIA"], tmp_path / "out", model=model)
    assert (len(flight.shots), {name[:8] for name in examined}) == (7, {"101MEDIA"})


def test_a_busy_or_newer_journal_is_refused(tmp_path, model, card, monkeypatch):
    monkeypatch.setattr("insulator.inspection.api._PATIENCE", 0.1)
    with open_journal(tmp_path), pytest.raises(InsulatorError, match="another inspection"):
        inspect(card, tmp_path, model=model)
    with closing(sqlite3.connect(tmp_path / "inspection.sqlite")) as database:
        database.execute("PRAGMA user_version = 6")
    with pytest.raises(InsulatorError, match="newer version"):
        inspect(card, tmp_path, model=model)
