"""The report's page, opened from disk in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from insulator.inspection import Box, Shot, inspect, review
from insulator.inspection.journal import open_journal

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--host-resolver-rules=MAP * ~NOTFOUND"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error, a picture that does not load, or a request to any network."""
    faults = []
    with browser.new_context(offline=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert not faults


@pytest.fixture
def flight(tmp_path, model, card, page):
    flight = inspect(card, tmp_path / "out", model=model, towers=card / "towers.csv")
    page.goto((flight.folder / "report.html").as_uri())
    return flight


def test_keys_give_verdicts_that_review_applies(flight, page):
    towers = page.locator("#towers .name")
    expect(towers).to_have_text([result.tower.id for result in flight.towers])
    page.click("#start")
    expect(page.locator("#viewer-facts")).to_contain_text("47.001000, 8.000100 (of the drone)")
    expect(page.locator("#viewer-photo rect:not(.halo)")).to_have_count(3)
    for key in ["f", "x", "c", "c", "ArrowLeft", "u", "ArrowRight", "ArrowRight", "x", "Escape"]:
        page.keyboard.press(key)
    expect(towers).to_have_text(list("ABEFCD"))
    page.reload()
    expect(page.locator("#progress")).to_have_text("3 of 6 reviewed")
    with page.expect_download() as download:
        page.click("#save")
    reviewed = review(flight.folder, download.value.path())
    verdicts = {finding.id: finding.verdict for finding in reviewed.findings}
    assert [verdicts[each.id] for each in flight.findings] == ["rejected", "confirmed", None, None, "rejected", None]
    page.evaluate("localStorage.clear()")
    page.reload()
    expect(page.locator("#progress")).to_have_text("3 of 6 reviewed")
    expect(towers).to_have_text([result.tower.id for result in reviewed.towers])


def test_filters(flight, page):
    cards = page.locator(".card")
    page.select_option("[name=label]", "flashover")
    expect(cards).to_have_count(2)
    page.locator("#towers tr").first.click()
    expect(cards).to_contain_text(["100MEDIA/B.JPG"])
    page.select_option("[name=label]", "")
    page.fill("[name=score]", "0.7")
    expect(cards).to_contain_text(["Broken 0.80"])
    page.fill("[name=text]", "no such file")
    expect(page.locator("#empty")).to_be_visible()


def test_what_was_not_inspected_is_listed_and_printed(flight, page):
    page.emulate_media(media="print")
    expect(page.locator("#gap-rows .name")).to_have_text(["101MEDIA/E.JPG", "Tower E", "Tower F"])
    expect(page.locator("#filters")).to_be_hidden()
    expect(page.locator("#plot")).to_be_visible()
    expect(page.locator(".card .paper").first).to_be_visible()


def test_names_stay_text(tmp_path, model, take, page):
    name, tower = "<img src=x onerror=alert(1)> #?%41 é.jpg", "</script><!--<b>{{data}}"
    take(tmp_path / "in" / name, at=(1, 2), broken=0.8)
    (tmp_path / "t.csv").write_text(f"id,lat,lon\n{tower},1,2\n")
    inspect(tmp_path / "in", tmp_path / "out", model=model, towers=tmp_path / "t.csv")
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#towers .name")).to_have_text(tower)
    page.click(".card")
    expect(page.locator("#viewer-facts a")).to_have_text(name)
    with page.expect_request_finished(lambda request: "/in/" in request.url):
        page.keyboard.press("f")


def test_five_thousand_findings_keep_the_page_small(flight, page):
    shot = flight.findings[1].shot
    with open_journal(flight.folder) as journal:
        extra = tuple(Box("broken", 0.5, (x, y, x + 20, y + 20)) for x in range(100) for y in range(50))
        journal.add(Shot(shot.file, None, None, 320, 240, shot.capture, shot.boxes + extra))
    review(flight.folder, [])
    page.reload()
    expect(page.locator("#shown")).to_contain_text("5,006")
    assert page.locator("*").count() < 2000
    page.click("#more-cards")
    expect(page.locator(".card")).to_have_count(120)
