"""The review in a browser: the page opened from disk, and the same page from `insulator review`."""

import http.client
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from insulator.inspection import Box, inspect, load_flight, review
from insulator.inspection.store import Journal, open_journal

pytestmark = pytest.mark.slow
in_chromium = pytest.mark.skipif("INSULATOR_FIREFOX" in os.environ, reason="its driver cannot do this")
expect.set_options(timeout=20_000)


@pytest.fixture
def visit(browser):
    """Opens a page in the browser of `who`. A script error, or a request that leaves the machine, fails the test."""
    faults, contexts = [], {}

    def opened(where, who="Ada", **options):
        if who not in contexts:
            contexts[who] = browser.new_context(**options)
        page = contexts[who].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(LOCAL) or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept(who))
        page.goto(where if isinstance(where, str) else (where / "report.html").as_uri())
        return page

    yield opened
    for context in contexts.values():
        context.close()
    assert not faults


LOCAL = ("file:", "blob:", "http://127.0.0.1:")


@pytest.fixture
def serve():
    servers = []

    def started(folder, *options):
        command = [sys.executable, "-m", "insulator", "review", folder, "--no-browser", "--author", "Ada", *options]
        restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
        servers.append(server := subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=restore))
        return server, server.stdout.readline().split()[-1]

    yield started
    for server in servers:
        server.kill()
        server.wait()


def press(page, *keys):
    for key in keys:
        page.wait_for_function("() => !viewer.open || now.sheet || stage.state.shown")
        page.keyboard.press(key)


def judge(page, card, key):
    page.locator(".card", has_text=card).first.click()
    press(page, key, "Escape")


def saved(page, folder):
    if os.environ.get("INSULATOR_FIREFOX"):  # its driver reports no download
        page.click("#save")
        page.wait_for_timeout(2000)
        return (folder.parent / "verdicts.json").rename(folder / f"{time.time()}.json")
    with page.expect_download() as download:
        page.click("#save")
    return shutil.copy(download.value.path(), folder / download.value.path().name)


def verdicts(flight):
    return {f"{each.shot.file} {each.box.label}": each.verdict for each in flight.findings if each.verdict}


def on_screen(page, x, y):
    """Where a pixel of the photo is."""
    script = (
        "([x, y]) => new DOMPoint(x, y).matrixTransform(document.querySelector('#stage svg').getScreenCTM()).toJSON()"
    )
    point = page.evaluate(script, [x, y])
    return point["x"], point["y"]


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def test_keys_give_verdicts_that_outlast_the_page_and_that_review_applies(flight, visit, tmp_path):
    page = visit(flight.folder)
    expect(page.locator("#towers .name")).to_have_text([result.tower.id for result in flight.towers])
    page.click("#start")
    expect(page.locator("#viewer-facts")).to_contain_text("47.001000, 8.000100 (of the drone)")
    press(page, "x", "c", "c", "ArrowLeft", "u", "ArrowRight", "ArrowRight", "x", "Escape")
    expect(page.locator("#towers .name")).to_have_text(list("ABEFCD"))
    first = saved(page, tmp_path)
    judge(page, flight.defects[2].id, "x")  # after saving, and before the file is applied
    folder = flight.folder.rename(tmp_path / "renamed")
    reviewed = review(folder, first)
    by_id = {defect.id: defect.state[0] for defect in reviewed.defects}
    assert "".join(by_id[each.id] for each in flight.defects) == "rcssrs"
    page = visit(folder)
    expect(page.locator("#progress")).to_contain_text("4 of 6 defects reviewed")
    expect(page.locator("#saving")).to_have_text("1 edit not yet in a file")
    expect(page.locator("#towers .name")).to_have_text([result.tower.id for result in reviewed.towers])


def test_likeliest_first_follows_the_verdicts(rusty, visit, serve):
    page = visit(serve(rusty.folder)[1])
    cards = page.locator(".card")
    page.select_option("[name=order]", "likeliest")
    expect(page.locator("#shown")).to_contain_text("likeliest first by the verdicts so far")
    expect(cards).to_contain_text(["rust0", "rust1", "gap0", "gap1"])
    judge(page, "rust0", "x")
    judge(page, "gap0", "c")
    expect(cards.nth(0)).to_contain_text("gap1")
    expect(cards.nth(1)).to_contain_text("rust1")
    page.select_option("[name=order]", "")
    expect(cards.nth(0)).to_contain_text("gap0")
    expect(visit(rusty.folder).locator("[name=order]")).to_be_hidden()


def test_likeliest_first_waits_for_no_report_and_knows_a_later_run(rusty, visit, serve):
    page = visit(serve(rusty.folder)[1])
    scores = lambda run: page.evaluate("run => fetch(`scores?run=${run}`).then(each => each.json())", run)  # noqa: E731
    with open_journal(rusty.folder) as journal:
        assert len(scores(rusty.record.run)) == 4
        journal.commit(replace(rusty.record, shots=rusty.record.shots[:1], run=rusty.record.run + 1))
    assert len(scores(rusty.record.run + 1)) == 1


def test_two_tabs_and_a_colleague(flight, visit, tmp_path):
    first, second, his = visit(flight.folder), visit(flight.folder), visit(flight.folder, "Ben")
    judge(first, "A0.JPG", "c")
    judge(second, "101MEDIA/B.JPG", "x")
    judge(his, "A0.JPG", "x")
    his.locator(".card", has_text="101MEDIA/B.JPG").click()
    press(his, "c", "z", "Escape")
    merged = review(flight.folder, [saved(second, tmp_path), saved(his, tmp_path)])
    assert verdicts(merged) == {"100MEDIA/A0.JPG broken": "disputed", "101MEDIA/B.JPG flashover": "rejected"}
    first.reload()
    first.click("#settle")
    expect(first.locator("#history .clash")).to_contain_text(["Ben rejected it", "Ada confirmed it"])
    press(first, "x", "Escape")
    assert set(verdicts(review(flight.folder, saved(first, tmp_path))).values()) == {"rejected"}


def test_a_defect_is_judged_once_and_can_be_split_merged_counted_and_closed(tmp_path, model, card, orbit, take, visit):
    orbit(tmp_path / "in/a", (47, 8))
    take(tmp_path / "in/no angles.jpg", at=(47, 8), broken=0.7)
    flight = inspect(tmp_path / "in", tmp_path / "out", model=model, towers=card / "towers.csv")
    page = visit(flight.folder)
    page.locator(".card", has_text="3 sightings").click()
    expect(page.locator("#evidence img")).to_be_visible()
    press(page, "m")
    page.click("#evidence .candidate")
    expect(page.locator("#evidence .sighting")).to_have_count(4)
    for name, value in {"disc": "7", "discs": "13", "lost": "2"}.items():
        page.fill(f"#{name}", value)
    press(page, "Escape")
    expect(page.locator("#viewer-facts")).to_contain_text("high, for 2 discs lost")
    press(page, "c")
    expect(page.locator("#history li")).to_have_count(4)
    page.locator(".sighting", has_text="a160").locator(".split").click()
    press(page, "ArrowRight", "r", "Escape")
    expect(page.locator("#progress")).to_contain_text("2 of 2 defects reviewed")
    kept, parted = review(flight.folder, saved(page, tmp_path)).defects
    assert (kept.state, kept.views, kept.disc, kept.discs, kept.urgency) == ("confirmed", 3, 7, 13, "high")
    assert kept.id in {each.id for each in flight.defects}
    assert (parted.state, [each.shot.file for each in parted.sightings]) == ("repaired", ["a160.jpg"])


def test_an_earlier_flights_defect_is_shown_with_the_new_photos_of_its_place(tmp_path, model, card, orbit, visit):
    options = {"model": model, "towers": card / "towers.csv"}
    spring = inspect(orbit(tmp_path / "1/a", (47, 8)), tmp_path / "spring", **options)
    photos = orbit(tmp_path / "2/b", (47, 8), broken=None) + orbit(tmp_path / "2/high", (47, 8), height=30, broken=None)
    autumn = inspect(photos, tmp_path / "autumn", previous=spring.folder, **options)
    shutil.rmtree(spring.folder)
    page = visit(autumn.folder)
    page.locator(".card", has_text="not seen again").click()
    expect(page.locator("#evidence .look")).to_have_count(3)
    expect(page.locator("#stage image")).to_have_count(1)
    page.locator("#evidence .look", has_text="b070").click()
    expect(page.locator("#viewer-facts")).to_contain_text("b070.jpg")
    press(page, "r", "Escape")
    expect(page.locator("#towers tr", has_text="No findings")).to_contain_text("clear")
    assert [each.state for each in review(autumn.folder, saved(page, tmp_path)).defects] == ["repaired"]


def test_a_reviewers_own_kinds_and_urgent_strings_reach_the_reports(flight, visit, tmp_path, table):
    page = visit(flight.folder, "nest")  # which also answers the question for the kind
    page.locator("#towers tr", has_text="No findings").click()
    press(page, "ArrowRight", "d", "Escape", "d")
    drag(page, (10, 10), (60, 50))
    page.select_option("#label", "")
    page.mouse.click(*on_screen(page, 200, 120))
    press(page, "p", "p", "[", "[", "ArrowRight", "ArrowDown", "ArrowDown", "n", "x", "Escape", "Escape")
    expect(page.locator("#towers .name").first).to_have_text("D")
    first, *_ = review(flight.folder, saved(page, tmp_path)).towers
    assert [(each.label, each.urgency) for each in first.defects] == [("insulator", "urgent"), ("nest", "normal")]
    assert [row["note"] for row in table(flight.folder / "photos.csv") if row["note"]] == ["x"]


def test_typing_is_text_and_a_click_on_the_sheet_chooses_what_it_hits(flight, visit):
    page, other = visit(flight.folder), visit(flight.folder)
    page.locator("#towers tr", has_text="Flashover").click()
    page.keyboard.type("nkxc")  # a note, with no box chosen
    press(page, "Escape")
    assert page.evaluate("log.size") == 0
    box = page.locator("#sheet .defect").bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator("#viewer-title")).to_contain_text("Flashover")
    press(page, "n")
    page.keyboard.type("one\nx k")
    other.locator(".card", has_text="101MEDIA/B.JPG").click()
    other.fill("#note", "two")
    other.press("#note", "Escape")
    page.wait_for_function("() => log.size === 1")
    press(page, "Escape", "Backspace", "k")
    press(page, "[", "k", "[")
    assert page.evaluate(
        "[allDefects().find((each) => each.note).note.split('\\n').sort(), isChecked(now.shot.place)]"
    ) == [
        ["one", "two", "x k"],
        True,
    ]


@pytest.mark.parametrize("width", [390, 820, 1280])
def test_no_button_moves_after_a_verdict(flight, visit, width):
    page = visit(flight.folder, viewport={"width": width, "height": 800})
    page.click("#start")
    places = set()
    for key in "cxrzk[":
        places.add(page.evaluate(WHERE, ["undo", "check", "close", "confirm", "reject", "next", "draw"]))
        press(page, key)
    assert len(places) == 1
    assert page.evaluate("$('close').getBoundingClientRect().right") <= width


WHERE = "(ids) => JSON.stringify(ids.map((id) => [$(id).getBoundingClientRect().x, $(id).getBoundingClientRect().y]))"


def test_a_drag_from_inside_a_box_pans_and_back_and_escape_take_one_step(flight, visit):
    page = visit(flight.folder)
    page.locator("#towers tr").first.click()
    press(page, "ArrowRight", "ArrowDown", "ArrowDown", "f")
    x1, y1, x2, y2 = page.evaluate("now.mark.box")
    before = on_screen(page, *(middle := ((x1 + x2) / 2, (y1 + y2) / 2)))
    drag(page, middle, (middle[0] + 30, middle[1] + 30))
    assert on_screen(page, *middle) != before
    press(page, "d")
    page.mouse.down()
    page.mouse.move(before[0] - 90, before[1] - 90, steps=2)
    press(page, "Escape")
    page.mouse.up()
    assert page.evaluate("[log.size, viewer.open, now.sheet]") == [0, True, False]
    page.evaluate("history.back()")
    expect(page.locator("#sheet")).to_be_visible()
    page.evaluate("history.back()")
    expect(page.locator("#viewer")).to_be_hidden()
    expect(page.locator("#tour")).to_be_visible()


def test_shortcuts_work_on_other_keyboard_layouts(flight, visit):
    page = visit(flight.folder)
    page.click("#start")
    for key, code, held, edits, place in [
        ("с", "KeyC", {}, 1, "A"),  # Russian
        ("я", "KeyZ", {"ctrlKey": True}, 2, "B"),
        ("x", "KeyB", {}, 3, "A"),  # Dvorak
        ("[", "Digit8", {"ctrlKey": True, "altKey": True}, 3, "B"),  # German
        ("ъ", "BracketRight", {}, 3, "A"),
    ]:
        page.wait_for_function("() => now.sheet || stage.state.shown")
        page.dispatch_event("#viewer", "keydown", {"key": key, "code": code, **held})
        assert page.evaluate("[log.size, now.shot.place.id]") == [edits, place], key


def test_a_box_drawn_over_a_finding_counts_once_in_the_page_and_the_reports(flight, visit, tmp_path):
    page = visit(flight.folder)
    page.locator(".card", has_text="101MEDIA/B.JPG").click()
    press(page, "d")
    drag(page, (186, 106), (228, 148))  # as broken, over a flashover
    assert page.evaluate("allDefects().length") == 7
    press(page, "l")
    assert page.evaluate("allDefects().length") == 6
    press(page, "Escape")
    page.locator(".card", has_text="A0.JPG").click()
    press(page, "x", "ArrowLeft", "d")
    page.evaluate("now.label = 'broken'")
    drag(page, (60, 90), (100, 130))
    press(page, "Escape")
    expect(page.locator("#progress")).to_contain_text("2 of 6")
    assert sorted(each.state for each in review(flight.folder, saved(page, tmp_path)).defects) == [
        *["confirmed"] * 2,
        *["suspected"] * 4,
    ]
    page.reload()
    expect(page.locator("#progress")).to_contain_text("2 of 6")
    expect(page.locator("#orders a").first).to_have_attribute("href", "work_order.pdf")


@pytest.mark.parametrize("served", [False, True])
def test_a_tab_that_is_open_during_a_rerun_learns_of_it(tmp_path, model, take, visit, serve, monkeypatch, served):
    take(tmp_path / "in/a.jpg", at=(47, 8))
    folder = inspect(tmp_path / "in", tmp_path / "out", model=model).folder
    page = visit(serve(folder)[1] if served else folder)
    page.click("#tour")
    press(page, "k")
    expect(progress := page.locator("#viewer .progress")).to_have_text("The review is complete")
    take(tmp_path / "in/b.jpg", at=(47, 8), broken=0.8)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Journal, "add", lambda *_: 1 / 0)
        inspect(tmp_path / "in", folder, model=model)
    expect(progress).to_contain_text("Being inspected again")
    assert "interrupted" in load_flight(folder).summary()
    inspect(tmp_path / "in", folder, model=model)
    expect(progress).to_contain_text("Inspected again")
    press(page, "Escape")
    expect(page.locator("#progress")).to_have_text("0 of 1 defect reviewed · 0 of 1 site checked")
    assert page.evaluate("log.size") == 1


def test_waiting_edits_are_handed_in_whichever_server_their_tab_came_from(flight, visit, serve):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    servers = [serve(flight.folder), serve(flight.folder, "--port", str(port))]
    pages = [visit(url) for _, url in servers]
    for (server, _), page, name in zip(servers, pages, ("A0.JPG", "A1.JPG"), strict=True):
        server.kill()
        server.wait()
        page.bring_to_front()
        page.locator(".card", has_text=name).click()
        expect(page.locator("#source")).to_contain_text("The server has stopped")
        press(page, "c")
    assert serve(flight.folder)[1] == servers[0][1]
    for page in pages:
        expect(page.locator("#viewer-saving")).to_contain_text("Saved")
    assert len(load_flight(flight.folder).edits) == 2


def test_a_tab_never_saves_into_another_flight_that_took_its_folders_name(flight, visit, serve, model, take, tmp_path):
    server, url = serve(flight.folder)
    page = visit(url)
    page.fill("#author", "Bea")
    page.reload()
    moved = flight.folder.rename(tmp_path / "moved")
    other = inspect(take(tmp_path / "other/a.jpg", broken=0.8), flight.folder, model=model)
    judge(page, "A0.JPG", "c")
    expect(page.locator("#saving")).to_contain_text("no longer holds this flight")
    server.kill()
    server.wait()
    assert serve(moved)[1] == url
    expect(page.locator("#saving")).to_contain_text("Saved")
    assert ([edit.author for edit in load_flight(moved).edits], load_flight(other.folder).edits) == (["Bea"], [])


@in_chromium
def test_a_double_click_judges_nothing_unseen(flight, visit):
    page = visit(flight.folder)
    page.click("#start")
    press(page, "ArrowRight")
    page.wait_for_function("() => stage.state.shown")
    page.dblclick("#reject")
    page.dispatch_event("#confirm", "click", {"detail": 2})  # as when a card lay under the button
    press(page, "Escape")
    expect(page.locator("#progress")).to_contain_text("1 of 6")


def test_every_photo_and_string_by_keyboard_until_the_review_is_complete(flight, visit, serve, table):
    server, url = serve(flight.folder)
    page = visit(url)
    page.click("#tour")
    seen = []
    for result in (each for each in flight.towers if each.photos):
        expect(page.locator("#place-name")).to_have_text(result.tower.id)
        expect(page.locator("#sheet figure")).to_have_count(result.photos)
        for _ in range(result.photos):
            press(page, "ArrowRight")
            seen.append(page.evaluate("now.shot.file"))
            for _ in next(shot for shot in flight.shots if shot.file == seen[-1]).boxes:
                press(page, "ArrowDown")
                press(page, *([] if "Insulator" in page.inner_text("#viewer-title") else ["x"]))
        press(page, "k")
    assert sorted(seen) == [shot.file for shot in flight.shots]
    expect(page.locator("#viewer .progress")).to_have_text("The review is complete")
    expect(page.locator("#viewer-saving")).to_have_text("Saved")  # which it says once the reports have followed
    rows = table(flight.folder / "tower_ranking.csv")
    assert [(row["findings"], row["checked_by"]) for row in rows if row["tower"] != "F"] == [("0", "Ada")] * 5
    server.send_signal(signal.SIGINT)
    assert "The review is complete" in server.communicate()[0]


def test_drawing_moving_and_the_original_survive_a_rerun(flight, visit, serve, model, card, take):
    page = visit(serve(flight.folder)[1])
    page.locator("#towers tr", has_text="No findings").click()
    press(page, "ArrowRight", "d")
    expect(page.locator("#source")).to_have_text("From the original file")
    drag(page, (100, 100), (140, 130))
    drag(page, (120, 100), (130, 100))
    drag(page, (150, 130), (160, 140))
    drag(page, (135, 100), (10, 10))
    press(page, "z", "l", "p", "n")
    page.keyboard.type("x marks <b>it")
    press(page, "Escape")
    expect(page.locator("#viewer-saving")).to_have_text("Saved")
    again = inspect(card, flight.folder, model=model, preset="fast", score=0.4, towers=card / "towers.csv")
    drawn = again.findings[0]
    assert (drawn.tower.id, drawn.box.label, drawn.priority, drawn.note) == ("D", "flashover", "high", "x marks <b>it")
    assert drawn.box.corners == pytest.approx((110, 100, 160, 140), abs=1)
    take(card / "101MEDIA/E.JPG", at=(1, 2))
    page.reload()
    page.locator("#gaps tr", has_text="E.JPG").click()
    expect(page.locator("#source")).to_contain_text("gone or has changed")


def test_a_killed_server_loses_nothing_and_tabs_follow_each_other(flight, visit, serve):
    server, url = serve(flight.folder)
    page, other = visit(url), visit(url, "another browser")
    judge(page, "A0.JPG", "c")
    expect(page.locator("#saving")).to_contain_text("Saved")
    expect(other.locator("#progress")).to_contain_text("1 of 6")
    server.kill()
    server.wait()
    assert len(verdicts(load_flight(flight.folder))) == 1
    judge(page, "A1.JPG", "x")
    expect(page.locator("#saving")).to_contain_text("1 edit NOT saved")
    page.close()
    assert serve(flight.folder)[1] == url
    expect(visit(url).locator("#progress")).to_contain_text("2 of 6")
    expect(other.locator("#progress")).to_contain_text("2 of 6")
    assert sorted(verdicts(load_flight(flight.folder)).values()) == ["confirmed", "rejected"]


def test_the_server_answers_only_its_own_page(flight, serve):
    address = urlsplit(serve(flight.folder)[1])

    def status(path, method="GET", body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        connection.request(method, path, body, headers)
        return connection.getresponse().status

    assert (address.hostname, status(address.path)) == ("127.0.0.1", 200)
    assert status(f"{address.path}edits", "POST", '{"version": 3, "flight": "other", "edits": []}') == 409
    assert {status("/"), status("/guess/"), status(address.path, Host="elsewhere.example")} == {403}
    assert (
        status(f"{address.path}edits", "POST", '{"version": 2, "edits": []}', Origin="http://elsewhere.example") == 403
    )
    assert status(f"{address.path}edits", "POST", "{}") == 409
    for path in ("inspection.sqlite", "report_files/../inspection.sqlite", "report_files/./..%2f..%2fcard%2fa.jpg"):
        assert status(address.path + path) == 404


@in_chromium
def test_a_finger_pans_the_map_and_a_pinch_zooms_the_photo_on_a_phone(flight, visit):
    page = visit(flight.folder, viewport={"width": 390, "height": 844}, has_touch=True)
    touch = page.context.new_cdp_session(page)
    page.locator("#plot").scroll_into_view_if_needed()
    frame = page.locator("#plot").bounding_box()
    x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2  # midway between towers C and D
    for kind, by in (("touchStart", 0), *(("touchMove", by) for by in range(20, 101, 20)), ("touchEnd", None)):
        touch.send(
            "Input.dispatchTouchEvent", {"type": kind, "touchPoints": [] if by is None else [{"x": x + by, "y": y}]}
        )
    page.mouse.click(x + 100, y + (frame["height"] - 90) / 10)
    expect(page.locator("#place-name")).to_have_text("C")
    press(page, "Escape")
    page.tap("#start")
    (x, y), before = on_screen(page, 900, 300), int(page.inner_text("#zoom-level")[:-1])
    for kind, gap in (("touchStart", 20), ("touchMove", 30), ("touchMove", 40), ("touchEnd", 0)):
        points = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"() => Math.abs(parseInt($('zoom-level').textContent) - {2 * before}) < 4")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@in_chromium
def test_filters_and_printing(flight, visit):
    page = visit(flight.folder)
    cards = page.locator(".card")
    page.select_option("[name=label]", "flashover")
    expect(cards).to_have_count(2)
    page.select_option("[name=tower]", label="B")
    page.select_option("[name=label]", "")
    page.fill("[name=score]", "0.8")
    expect(cards).to_contain_text(["Broken 0.80"])
    expect(page.locator("#filtered")).to_have_text("Only: B, score ≥ 0.80")
    page.fill("[name=text]", "no such file")
    expect(page.locator("#empty")).to_be_visible()
    page.reload()
    judge(page, "A0.JPG", "x")
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    expect(cards).to_have_count(5)
    expect(page.locator("#gaps .name")).to_have_text(["101MEDIA/E.JPG", "E", "F"])
    expect(page.locator("#filters")).to_be_hidden()


def test_names_stay_text(tmp_path, model, take, visit):
    name, tower = "<img src=x onerror=alert(1)> #?%41 é.jpg", "</script><!--<b>{{data}}"
    take(tmp_path / "in" / name, at=(1, 2), broken=0.8)
    (tmp_path / "t.csv").write_text(f"id,lat,lon\n{tower},1,2\n")
    page = visit(inspect(tmp_path / "in", tmp_path / "out", model=model, towers=tmp_path / "t.csv").folder)
    expect(page.locator("#towers .name")).to_have_text(tower)
    page.click(".card")
    expect(page.locator("#viewer-facts")).to_contain_text(name)
    expect(page.locator("#stage image")).to_have_count(1)


def test_five_thousand_findings_keep_the_page_small(flight, visit, model, card):
    shot = flight.findings[1].shot
    with open_journal(flight.folder) as journal:
        extra = tuple(Box("broken", 0.5, (x, y, x + 20, y + 20)) for x in range(100) for y in range(50))
        journal.add(replace(journal.frame(shot.file, -1), boxes=shot.boxes + extra))
    page = visit(inspect(card, flight.folder, model=model).folder)
    expect(page.locator("#shown")).to_contain_text("5,006")
    assert page.locator("*").count() < 2000
    page.click("#more-cards")
    expect(page.locator(".card")).to_have_count(120)
