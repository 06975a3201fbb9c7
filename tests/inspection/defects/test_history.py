"""A defect keeps its id and stays open through reruns and later flights, until a person closes it."""

import json
import shutil
from dataclasses import replace

import pytest

from insulator.core.errors import InsulatorError
from insulator.inspection import Box, Position, Tower, inspect
from insulator.inspection.defects.urgency import read_urgency, urgency_of
from insulator.inspection.records import URGENCY
from insulator.inspection.store import open_journal, preview_name
from insulator.inspection.towers import match_towers

A, B = (47, 8), (47.002, 8)


@pytest.fixture
def fly(tmp_path, model):
    """Inspect `tmp_path/NAME card` into `tmp_path/NAME`."""
    (tmp_path / "t.csv").write_text("id,lat,lon\nA,47,8\nB,47.002,8\n")

    def flown(name, **options):
        options = {"towers": tmp_path / "t.csv"} | options
        return inspect(tmp_path / f"{name} card", tmp_path / name, model=model, **options)

    return flown


@pytest.fixture
def spring(tmp_path, fly, orbit, say):
    """One confirmed, urgent disc on A. B was not flown."""
    orbit(tmp_path / "spring card/a", A)
    flight = fly("spring")
    return say(flight, flight.defects[0], verdict="confirmed", priority="urgent")


def test_the_views_of_one_disc_are_one_defect_and_two_discs_are_two(tmp_path, fly, orbit, table):
    orbit(tmp_path / "x card/east", A, bearings=(0, 70, 160, 250))
    orbit(tmp_path / "x card/west", A, east=-4, height=26, broken=0.9)
    folder = fly("x").folder
    document = json.loads((folder / "defects.json").read_text())
    east, west = document["defects"]  # more views count for more than a higher score
    assert document["version"] == 1
    assert east.items() >= {"tower": "A", "label": "broken", "state": "suspected", "disc": None, "discs": None}.items()
    assert [(each["side"], len(each["sightings"])) for each in (east, west)] == [("east", 4), ("west", 3)]
    assert (east["height"], west["height"]) == pytest.approx((20, 26), abs=0.5)
    assert east["sightings"][0].items() >= {"file": "east000.jpg", "box": [64, 96, 96, 128]}.items()
    assert [row["id"] for row in table(folder / "defects.csv")] == [east["id"], west["id"]]
    assert {row["defect"] for row in table(folder / "findings.csv")} == {east["id"], west["id"]}


@pytest.mark.parametrize("mishap", ["deleted", "truncated", "rated", "renamed and rated", "missed"])
def test_a_defect_stays_whatever_befalls_its_photos(tmp_path, spring, fly, take, rate, mishap):
    for path in sorted((tmp_path / "spring card").iterdir()):
        if "rated" in mishap:
            rate(path.rename(path.with_name(f"x{path.name}")) if "renamed" in mishap else path)
        elif mishap == "truncated":
            path.write_bytes(path.read_bytes()[:-900])
        elif mishap == "deleted":
            take(tmp_path / "spring card/sound.jpg", at=A)
            fly("spring")
            path.unlink()
    flight = fly("spring", score=0.85 if mishap == "missed" else None)
    (defect,) = flight.defects
    assert (defect.id, defect.state, defect.urgency, defect.views) == (spring.defects[0].id, "confirmed", "urgent", 3)
    assert (flight.towers[0].status, defect.location) == ("defects", spring.defects[0].location)
    assert (flight.folder / preview_name(defect.sightings[0].shot)).is_file()


def test_added_photos_join_an_open_defect_and_never_a_closed_one(tmp_path, spring, fly, orbit, say):
    orbit(tmp_path / "spring card/a", A, bearings=[250])
    (defect,) = (flight := fly("spring")).defects
    assert (defect.id, defect.state, defect.views) == (spring.defects[0].id, "confirmed", 4)
    say(flight, defect, verdict="rejected")
    orbit(tmp_path / "spring card/a", A, bearings=[300])
    assert [(each.state, each.views) for each in fly("spring").defects] == [("suspected", 1), ("rejected", 4)]


def test_a_later_flight_sees_it_again(tmp_path, spring, fly, orbit):
    orbit(tmp_path / "autumn card/same", A, bearings=(30, 120, 220))
    orbit(tmp_path / "autumn card/other", A, height=27)
    orbit(tmp_path / "autumn card/b", B)
    fly("autumn")  # at first she forgets --previous
    flight = fly("autumn", previous=spring.folder)
    assert {(each.tower.id, each.views, each.state, each.change) for each in flight.defects} == {
        ("A", 6, "confirmed", "seen again"),
        ("A", 3, "suspected", "new"),
        ("B", 3, "suspected", None),
    }
    assert (flight.defects[0].id, flight.defects[0].sightings[0].shot.flight) == (spring.defects[0].id, None)
    assert [each.change for each in flight.towers] == ["still defective", None]


def test_only_a_person_clears_a_tower_and_a_repair_that_did_not_hold_is_pointed_out(
    tmp_path, spring, fly, take, orbit, say
):
    take(tmp_path / "summer card/another string.jpg", at=A)
    summer = fly("summer", previous=spring.folder)
    assert (summer.towers[0].status, summer.towers[0].change) == ("defects", "not seen again")
    shutil.rmtree(spring.folder)
    take(tmp_path / "autumn card/b.jpg", at=B)
    (defect,) = (autumn := fly("autumn", previous=summer.folder)).defects
    assert (defect.id, defect.urgency, autumn.towers[0].change) == (spring.defects[0].id, "urgent", "not rechecked")
    assert (autumn.folder / preview_name(defect.sightings[0].shot)).is_file()
    summer = say(summer, summer.defects[0], verdict="repaired")
    assert {each.tower.id: each.change for each in summer.towers}["A"] == "clear"
    orbit(tmp_path / "autumn card/a", A, bearings=(30, 120, 220))
    again, repaired = fly("autumn", towers=None).defects  # it remembers the list and the summer, and reads it again
    assert (again.tower.id, again.state, again.after, repaired.state) == ("A", "suspected", defect.id, "repaired")


def test_a_rerun_remembers_a_tower_list_that_is_gone(tmp_path, spring, fly):
    (tmp_path / "t.csv").unlink()
    flight = fly("spring", towers=None)
    assert ([each.tower.id for each in flight.towers], "is gone" in flight.summary()) == (["A", "B"], True)


def test_a_sound_pole_70_m_away_does_not_take_a_defective_ones_place(tmp_path, spring, fly, take):
    (tmp_path / "other.csv").write_text("id,lat,lon\nP,47.00063,8\n")
    take(tmp_path / "autumn card/p.jpg", at=(47.00063, 8))
    flight = fly("autumn", previous=spring.folder, towers=tmp_path / "other.csv")
    assert [(each.tower.id, each.status, each.change) for each in flight.towers] == [
        ("A", "defects", "not rechecked"),
        ("P", "no findings", None),
    ]


def test_towers_match_by_name_or_else_one_to_one_by_position():
    def towers(**metres):
        return [Tower(name, Position(47 + north / 111_195, 8)) for name, north in metres.items()]

    earlier = towers(moved=0, a=500, b=512, elsewhere=900, far=2000)
    later = towers(stranger=2, moved=200, x=510, elsewhere=9000, y=2030)
    assert match_towers(earlier, later, 50) == {"moved": "moved", "b": "x"}


def test_sites_keep_their_numbers_when_photos_are_added_or_removed(tmp_path, fly, take):
    def sites():
        return {shot.file: shot.tower for shot in fly("x", towers=None).shots}

    for name, north in {"m.jpg": 1, "n.jpg": 2}.items():
        take(tmp_path / "x card" / name, at=(47 + north / 500, 8))
    assert sites() == {"m.jpg": "Site 1", "n.jpg": "Site 2"}
    (tmp_path / "x card/n.jpg").unlink()
    for name, north in {"a.jpg": 0, "b.jpg": 1.3}.items():
        take(tmp_path / "x card" / name, at=(47 + north / 500, 8))
    assert sites() == {"a.jpg": "Site 3", "b.jpg": "Site 1", "m.jpg": "Site 1"}


def test_towers_rank_by_the_discs_lost_in_one_string_and_the_table_can_be_replaced(tmp_path, fly, take, say):
    take(tmp_path / "x card/a.jpg", at=A, broken=0.99)
    take(tmp_path / "x card/b.jpg", at=B, broken=0.6)
    with open_journal(fly("x").folder) as journal:
        shot = journal.scanned()[1]
        journal.add(replace(shot, boxes=(*shot.boxes, Box("broken", 0.5, (200, 96, 232, 128)))))

    def ranking(flight):
        return [(each.tower.id, each.defects[0].lost_in_string, each.defects[0].urgency) for each in flight.towers]

    assert ranking(fly("x")) == [("B", 2, "high"), ("A", 1, "normal")]
    (tmp_path / "u.csv").write_text("Urgency;Discs lost\nurgent;2\n")
    fly("x", urgency=tmp_path / "u.csv")
    assert ranking(flight := fly("x")) == [("B", 2, "urgent"), ("A", 1, "low")]
    assert [each.how_urgent for each in flight.defects] == ["urgent", "urgent", "low urgency"]
    assert ranking(say(flight, flight.defects[1], verdict="repaired")) == [("A", 1, "low"), ("B", 1, "low")]


@pytest.mark.parametrize(
    ("lost", "discs", "urgency"),
    [
        (0, 13, "normal"),
        (1, None, "normal"),
        (1, 7, "normal"),
        (1, 6, "high"),
        (1, 3, "urgent"),
        (2, 28, "high"),
        (3, 28, "urgent"),
    ],
)
def test_our_urgency_table(lost, discs, urgency):
    assert urgency_of(URGENCY, lost, discs) == urgency


@pytest.mark.parametrize(
    "text",
    [
        "",
        "level,discs\nhigh,2",
        "urgency,discs_lost\nsoon,2",
        "urgency,discs_lost\nhigh,",
        "urgency,percent_lost\nhigh,nan",
    ],
)
def test_a_wrong_urgency_table_is_refused(tmp_path, text):
    (tmp_path / "u.csv").write_text(text)
    with pytest.raises(InsulatorError, match=r"u\.csv"):
        read_urgency(tmp_path / "u.csv")


def test_two_lone_findings_on_one_string_do_not_outrank_a_disc_that_several_photos_show(
    tmp_path, fly, orbit, take, say
):
    orbit(tmp_path / "x card/a", A)
    take(tmp_path / "x card/b.jpg", at=A)
    flight = fly("x")
    with open_journal(flight.folder) as journal:
        shot = journal.frame("b.jpg", -1)
        journal.add(replace(shot, boxes=(*shot.boxes, *(Box("broken", 0.9, (x, 90, x + 20, 110)) for x in (60, 160)))))
    flight = fly("x")
    assert [(each.views, each.urgency) for each in flight.defects] == [(3, "normal"), (1, "normal"), (1, "normal")]
    for lone in flight.defects[1:]:
        flight = say(flight, lone, verdict="confirmed")
    assert [(each.views, each.urgency) for each in flight.defects] == [(1, "high"), (1, "high"), (3, "normal")]


def test_a_tower_is_partly_inspected_until_as_many_strings_are_seen_as_its_list_gives(tmp_path, fly, orbit, table):
    (tmp_path / "t.csv").write_text("id,lat,lon,strings\nA,47,8,3\n")
    seen = []
    for height in (20, 26, 32):
        orbit(tmp_path / f"x card/{height}-", A, height=height, broken=None)
        (row,) = table(fly("x").folder / "tower_ranking.csv")
        seen.append((row["status"], row["seen"]))
    assert seen == [
        ("partly inspected", "1 of 3 strings in 3 photos"),
        ("partly inspected", "2 of 3 strings in 6 photos"),
        ("no findings", "3 of 3 strings in 9 photos"),
    ]
