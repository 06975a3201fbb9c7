import json
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from PIL import Image, ImageDraw

from insulator.core.fonts import fonts_for
from insulator.core.photo import Photo
from insulator.inference.boxes import Place
from insulator.inspection import Box, Shot, inspect, review
from insulator.inspection.store import level_name, open_journal, write_pictures

NOTE = "=cmd() Trépan Łódź 线 {nb}"


@pytest.fixture
def order(tmp_path, model, card, orbit, say, monkeypatch):
    """A's three photos of one disc are not reviewed, B's broken disc is rejected, and C's mark is confirmed."""
    for path in card.glob("100MEDIA/A*"):
        path.unlink()
    orbit(card / "100MEDIA/A", (47, 8))
    rows = "".join(f"{name},{47 + index / 1000},8,=North,110\n" for index, name in enumerate("ABCDEF"))
    (card / "towers.csv").write_text(f"id,latitude,longitude,Line,kV\n{rows}")
    flight = inspect(card, tmp_path / "out", model=model, towers=card / "towers.csv")
    by_place = {(each.tower.id, each.label): each for each in flight.defects}
    say(flight, by_place["B", "broken"], verdict="rejected")
    say(flight, by_place["C", "flashover"], verdict="confirmed", note=NOTE)
    return review(flight.folder)


def test_the_sheet_has_one_row_for_each_open_defect_and_the_confirmed_first(order):
    book = openpyxl.load_workbook(order.folder / "work_order.xlsx")
    headings, *rows = book["Work order"].values
    rows = [dict(zip(headings, row, strict=True)) for row in rows]
    assert [(row["Stop"], row["Tower"], row["Defect"], row["Status"][:12]) for row in rows] == [
        (1, "C", "flashover", "Confirmed by"),
        (2, "A", "broken", "Not reviewed"),
        (3, "B", "flashover", "Not reviewed"),
    ]
    assert (rows[0]["Note"], rows[0]["Line"], rows[0]["kV"]) == (NOTE, "=North", "110")
    assert (rows[1]["Where"][-19:], rows[1]["Evidence"]) == ("20 m above take-off", "Seen in 3 photos")
    assert {each.data_type for sheet in book for row in sheet.iter_rows() for each in row if each.value} == {"s", "n"}
    assert len(book["Work order"]._images) == 3 * 3
    assert [row[0] for row in book["To fly again"].values] == ["Tower", "E"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not installed")
def test_the_pdf_sums_up_on_its_first_page_and_keeps_the_unreviewed_apart(order):
    text = subprocess.check_output(["pdftotext", "-layout", order.folder / "work_order.pdf", "-"], text=True)
    first, confirmed, rest = (" ".join(page.split()) for page in text.split("\f", 2))
    assert all(part in first for part in ("WO-20260504-", "1 confirmed, 2 not confirmed", "Signature", "kV: 110"))
    assert all(
        part in confirmed for part in ("C: flashover, normal urgency. Confirmed by Ada", "=cmd() Trépan", "{nb}")
    )
    assert rest.startswith("Not confirmed")
    assert [text.count(each.id) for each in order.defects] == [1, 1, 1, 0]


@pytest.mark.skipif(not shutil.which("pdftotext") or fonts_for("אבג")[1], reason="no pdftotext, or no Hebrew font")
def test_a_note_in_hebrew_runs_from_right_to_left(order, say):
    review(say(order, order.defects[0], note="אבג דה").folder, dataset=False)
    text = subprocess.check_output(["pdftotext", order.folder / "work_order.pdf", "-"], text=True)
    assert "אבג דה" in text  # which it reads off the page from the right


def test_the_models_count_and_kind_reach_the_order_and_strings_side_by_side_are_two(tmp_path, model, take):
    photo = take(tmp_path / "in/a.jpg", at=(47, 8))
    (shot,) = inspect(photo, tmp_path / "out", model=model).shots
    upper, lower = (50, 100, 270, 100), (50, 140, 270, 140)
    places = {
        (160, 100): Place(upper, 10, 1, 7, 13),
        (160, 140): Place(lower, 10, 1, 7, 13),
        (220, 140): Place(lower, 10, 2, 10, 13),
        (80, 100): Place(upper, 10, 0),
        (220, 100): Place(upper, 10),
    }
    boxes = [Box("broken", 0.9, (x - 8, y - 8, x + 8, y + 8), place=place) for (x, y), place in places.items()]
    with open_journal(tmp_path / "out") as journal:
        journal.add(replace(shot, boxes=(*shot.boxes, *boxes)))
    folder = inspect(photo, tmp_path / "out", model=model, formats=["json", "xlsx"]).folder
    defects = json.loads((folder / "defects.json").read_text())["defects"]
    keys = "kind", "disc", "discs", "discs_lost", "discs_lost_in_string", "urgency"
    assert {(each["x1"] + 8, each["y1"] + 8): tuple(map(each.get, keys)) for each in defects} == {
        (160, 100): ("missing", 7, 13, 1, 2, "high"),
        (160, 140): ("missing", 7, 13, 1, 3, "urgent"),
        (220, 140): ("missing", None, 13, 2, 3, "urgent"),  # with no angles, either end may be the tower's
        (80, 100): ("chipped", None, None, 0, 0, "normal"),
        (220, 100): (None, None, None, 1, 2, "high"),
    }
    cells = {cell for row in openpyxl.load_workbook(folder / "work_order.xlsx")["Work order"].values for cell in row}
    assert cells >= {"disc 7 of 13 from the tower's end", "in a string of 13", "chipped, with no disc missing"}


@pytest.mark.parametrize(("counts", "wanted"), [((13, 10), (7, 13)), ((13, 12), (None, None))])
def test_a_view_of_part_of_a_string_does_not_spoil_the_count(tmp_path, model, orbit, counts, wanted):
    photos = orbit(tmp_path / "in/a", (47, 8), bearings=(0, 70))
    flight = inspect(photos, tmp_path / "out", model=model)
    with open_journal(flight.folder) as journal:
        for shot, discs in zip(journal.scanned(), counts, strict=True):
            place = Place((40, 112, 120, 112), 5, 1, (discs + 1) // 2, discs)
            boxes = [box._replace(place=place) if box.label == "broken" else box for box in shot.boxes]
            journal.add(replace(shot, boxes=tuple(boxes)))
    (defect,) = inspect(photos, flight.folder, model=model).defects
    assert (defect.disc, defect.discs) == wanted


def test_a_sheet_that_is_saved_in_place_stays_and_blocks_nothing(order, say, table):
    book = openpyxl.load_workbook(path := order.folder / "work_order.xlsx")
    book.active["Z1"] = "Crew"
    book.save(path)
    hers = path.read_bytes()
    flight = review(say(order, order.defects[0], verdict="repaired").folder)
    assert path.read_bytes() == hers
    assert "work_order.new.xlsx" in flight.summary()
    assert openpyxl.load_workbook(path.with_name("work_order.new.xlsx")).active.max_row == 1 + 2
    assert "repaired" in [row["state"] for row in table(order.folder / "defects.csv")]
    path.unlink()
    review(order.folder)
    assert [each.name for each in order.folder.glob("*.xlsx")] == ["work_order.xlsx"]


@pytest.mark.parametrize("angle", [0, 25, 90, 140])
@pytest.mark.parametrize("placed", [True, False])
def test_the_discs_can_be_counted_in_the_picture_of_a_string(tmp_path, angle, placed):
    image, way = (
        Image.new("RGB", (900, 800), (90, 90, 90)),
        np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))]),
    )
    discs = (450, 400) + np.arange(-4, 5)[:, None] * 60 * way
    for centre in np.delete(discs, 4, 0):
        ImageDraw.Draw(image).circle(tuple(centre), 20, (0, 0, 230))
    string = Box("insulator", 0.9, (*(discs.min(0) - 20).tolist(), *(discs.max(0) + 20).tolist()))
    gap = Box("broken", 0.8, (430, 380, 470, 420), place=Place((*discs[0], *discs[-1]), 20) if placed else None)
    shot = Shot("a.jpg", width=900, height=800, boxes=(string, gap), digest="0" * 32)
    write_pictures(tmp_path, shot, Photo(np.asarray(image)), "insulator")
    level = np.asarray(Image.open(tmp_path / level_name(shot, gap))).astype(int)
    on_axis = level[len(level) // 2]
    assert np.count_nonzero(np.diff(on_axis[:, 2] - on_axis[:, 0] > 100)) == 2 * 8
    pointer = np.flatnonzero(level[6, :, 0] - level[6, :, 2] > 150)
    assert pointer.mean() == pytest.approx(level.shape[1] / 2, abs=3)
