"""`insulator app`, as a person uses it."""

import http.client
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import pytest
from playwright.sync_api import expect

from insulator.app.choosing import Choices, listing, preview
from insulator.app.flights import Recent
from insulator.cli.main import main
from insulator.inspection import load_flight
from insulator.inspection.store import open_journal
from insulator.review import VERSION, Changes, Edit

expect.set_options(timeout=30_000)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("DATA_HOME", "CONFIG_HOME", "DOCUMENTS_DIR", "DESKTOP_DIR"):
        monkeypatch.delenv(f"XDG_{name}", raising=False)
    return tmp_path


@pytest.fixture
def launch(model):
    started = []

    def launched(*options):
        command = [sys.executable, "-m", "insulator", "app", "--no-browser", "--model", model, *options]
        started.append(app := subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return app, app.stdout.readline().split()[-1]

    yield launched
    for app in started:
        app.terminate()
        app.wait()


@pytest.fixture
def page(browser):
    faults = []
    with browser.new_context() as context:
        context.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        (page := context.new_page()).on("pageerror", lambda error: faults.append(error))
        yield page
    assert not faults


def choose(page, what, *names):
    page.get_by_label(f"Choose the {what}").click()
    for name in names:
        page.locator("#contents").get_by_role("button", name=name, exact=True).click()


@pytest.mark.slow
def test_from_the_card_to_the_work_order(launch, page, card, home):
    rows = "".join(f"{n + 1},<b>{name}{n},{47 + n / 1000},8\n" for n, name in enumerate("ABCDEF"))
    (card / "towers.csv").write_text(f'No.,"Kennung, neu",Hoch,Quer\n{rows}')
    app, url = launch()
    page.goto(url)
    choose(page, "photos", "card")
    expect(page.locator("#contents")).to_contain_text("100MEDIA")
    page.get_by_text("Choose this folder").click()
    expect(page.locator("#of-photos")).to_have_text("7 photos.")
    choose(page, "tower list", "towers.csv")
    expect(page.locator("#of-towers")).to_contain_text("No header row names the columns")
    for field, column in {"#north": "Hoch", "#east": "Quer"}.items():
        with page.expect_response("**/preview"):
            page.locator(field).select_option(column)
    expect(page.locator("#of-towers")).to_contain_text("not clear which column names the towers")
    expect(page.locator("#start")).to_be_disabled()
    page.locator("#name").select_option("Kennung, neu")
    expect(page.locator("#of-towers .done")).to_have_text("6 towers, named by “Kennung, neu”.")
    page.locator("#start").click()
    expect(page.locator("#entries td").first).to_have_text("<b>B1")
    (report,) = (home / "Documents" / "Insulator").iterdir()

    flight = load_flight(report)
    (seen,) = next(each for each in flight.defects if each.tower.id == "<b>C2").sightings
    edit = Edit("1", "Bo", "1", seen.shot.key, seen.shot.name, seen.box.origin, Changes(verdict="confirmed"), ())
    (theirs := home / "verdicts.json").write_bytes(msgspec.json.encode({"version": VERSION, "edits": [edit]}))
    page.locator("#verdicts").set_input_files(card / "towers.csv")
    expect(page.locator("#merged")).to_contain_text("Nothing was merged. towers.csv: ")
    page.locator("#verdicts").set_input_files(theirs)
    expect(page.locator("#merged")).to_have_text("Merged verdicts.json: 1 edit by Bo.")
    expect(page.locator("#entries tr").nth(1)).to_contain_text("confirmed by Bo")
    with page.context.expect_page() as review:
        page.get_by_text("Open the review").click()
    expect(review.value.locator(".card")).to_have_count(len(flight.defects))
    assert page.request.get(url + page.locator("#pdf").get_attribute("href")).body().startswith(b"%PDF")

    page.locator("#quit").click()
    expect(page.locator("#gone")).to_be_visible()
    assert app.wait(30) == 0

    page.goto(launch()[1])
    page.locator("#photos").fill(str(card))
    page.locator("#previous").select_option(str(report))
    page.locator("#photos").press("Enter")
    expect(page.locator("#out")).to_have_value(f"{report} (2)")
    page.locator("#start").click()
    expect(page.locator("#entries")).to_contain_text("confirmed by Bo")
    expect(page.locator("#flights li")).to_have_count(2)


@pytest.mark.slow
def test_the_sample_runs_and_a_run_stops_and_resumes(launch, page):
    page.goto(launch("--sample")[1])
    expect(page.locator("#of-towers .done")).to_contain_text("8 towers")
    page.locator("#start").click()
    expect(page.locator(".tile").first).to_have_text("10photos examined")
    page.get_by_text("Inspect again…").click()
    expect(page.locator("#start")).to_be_enabled()
    with open_journal(Path(page.locator("#out").input_value()), 30):  # for which the run waits
        page.locator("#start").click()
        page.locator("#stop").click()
        expect(page.locator("#flights")).to_contain_text("Unfinished")
    expect(page.locator("#outcome")).to_contain_text("results of the run before it")
    page.get_by_text("Resume").click()
    expect(page.locator("#flights")).to_contain_text("10 photos")


@pytest.mark.slow
def test_only_its_own_page_is_answered_and_one_app_runs(launch, card, flight):
    address = urlsplit(url := launch()[1])

    def answer(path, body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        headers["Content-Type"] = "application/json"
        connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
        return (response := connection.getresponse()).status, response.read().decode()

    assert answer(f"{address.path}folders", str(card))[0] == 200
    assert answer("/folders", str(card))[0] == answer("/state")[0] == 403
    assert answer(f"{address.path}folders", str(card), Origin="http://other.example")[0] == 403
    assert answer(f"{address.path}state", Host="other.example")[0] == 403
    status, message = answer(f"{address.path}start", {"photos": str(card), "out": str(flight.folder)})
    assert (status, "Choose a new folder" in message) == (409, True)
    second, again = launch()
    assert (again, second.wait(30)) == (url, 0)


def test_a_list_that_fits_no_photo_is_questioned_before_the_run(card):
    (card / "towers.csv").write_text("id,lat,lon\nA,8,47")
    seen = preview(Choices(photos=f'"{card}"', towers="~/card/towers.csv"))
    assert seen["photos"]["summary"] == "7 photos"
    assert "No photo is within 50 m of a tower" in seen["towers"]["warning"]
    assert "no such file or folder" in preview(Choices(photos="gone"))["photos"]["problem"]


def test_a_folder_is_listed_as_people_count(home, flight):
    for name in ("Line 10", "Line 9", ".hidden"):
        (home / name).mkdir()
    entries = listing(str(home / "gone" / "too"), lists=False)["entries"]
    assert [(each["name"], each["kind"]) for each in entries] == [
        *((name, "folder") for name in ("card", "Line 9", "Line 10")),
        ("out", "report"),
    ]


def test_recent_flights_outlast_the_app_and_a_damaged_list_does_not_stop_it(home):
    folder, file = home / os.fsdecode(b"Stra\xdfe"), home / "flights.json"
    key = Recent(file).use(folder, choices=Choices(photos=str(folder))).key
    assert Recent(file)[key].choices.photos == str(folder)
    file.write_text("{")
    assert Recent(file).rows() == []


def test_the_launcher_starts_this_install(home):
    (model := home / "my 100% model.onnx").touch()
    assert main(["app", "--launcher", "--model", str(model)]) == 0
    launcher = home / "Desktop" / "Insulator.desktop"
    entry = dict(line.split("=", 1) for line in launcher.read_text().splitlines()[1:])
    command = shlex.split(entry["Exec"].replace("%%", "%"))
    assert command == [sys.executable, "-P", "-m", "insulator", "app", f"--model={model}"]
    assert os.access(launcher, os.X_OK)
    assert Path(entry["Icon"]).is_file()
