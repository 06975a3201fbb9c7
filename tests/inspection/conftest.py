"""A model whose answers are known, and drawn photos for it. Every GPS, rangefinder and video fixture is synthetic."""

import csv
import itertools
import os
import shutil
from dataclasses import replace
from hashlib import sha256

import cv2
import numpy as np
import onnx
import pytest
from PIL import ExifTags, Image

from insulator.inference.exported import describe
from insulator.inference.spec import ModelSpec
from insulator.inspection import inspect, load_flight
from insulator.inspection.store import open_journal
from insulator.review import Changes, Edit, Log

# One box for each colour channel, around the pixels of that colour. Its score is their mean brightness.
COLOUR_FINDER = """
<ir_version: 8, opset_import: ["" : 18]>
finder (uint8[1, H, W, 3] pixels) => (float[1, 3, 4] boxes, float[1, 3, 3] scores)
<int64[1] one = {1}, int64[1] two = {2}, int64[1] three = {3}, int64[2] both = {1, 2}, int64 along = {1},
 float half = {0.5}, float margin = {50.0}, float white = {255.0}, float tiny = {0.001},
 float[1, 3, 3] diagonal = {1, 0, 0, 0, 1, 0, 0, 0, 1}>
{
    x = Cast<to = 1>(pixels)
    total = ReduceSum(x, three)
    others = Sub(total, x)
    excess = Sub(x, others)
    coloured = Greater(excess, margin)
    mask = Cast<to = 1>(coloured)
    columns = ReduceMax<keepdims = 0>(mask, one)
    rows = ReduceMax<keepdims = 0>(mask, two)
    columns_so_far = CumSum(columns, along)
    rows_so_far = CumSum(rows, along)
    left = Less(columns_so_far, half)
    above = Less(rows_so_far, half)
    left_count = Cast<to = 1>(left)
    above_count = Cast<to = 1>(above)
    x1 = ReduceSum(left_count, one)
    y1 = ReduceSum(above_count, one)
    width = ReduceSum(columns, one)
    height = ReduceSum(rows, one)
    x2 = Add(x1, width)
    y2 = Add(y1, height)
    corners = Concat<axis = 1>(x1, y1, x2, y2)
    boxes = Transpose<perm = [0, 2, 1]>(corners)
    inside = Mul(x, mask)
    brightness = ReduceSum<keepdims = 0>(inside, both)
    area = ReduceSum<keepdims = 0>(mask, both)
    most = Mul(area, white)
    divisor = Add(most, tiny)
    score = Div(brightness, divisor)
    scores = Mul(diagonal, score)
}
"""
CLASSES = ("broken", "flashover", "insulator")  # red, green, blue


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    graph = onnx.parser.parse_model(COLOUR_FINDER)
    presets = {
        "default": ModelSpec(CLASSES, size=320, thresholds={"broken": 0.5, "flashover": 0.6, "insulator": 0.5}),
        "fast": ModelSpec(CLASSES, size=160, thresholds={"broken": 0.95, "flashover": 0.95, "insulator": 0.5}),
    }
    onnx.helper.set_model_props(graph, {"insulator": describe(presets)})
    onnx.save(graph, path := tmp_path_factory.mktemp("model") / "finder.onnx")
    return path


def draw(*, broken=None, flashover=None, string=True):
    """320×240. The string is at (40, 80, 280, 160), and each defect has the score given."""
    pixels = np.full((240, 320, 3), 90, np.uint8)
    if string:
        pixels[80:160, 40:280] = (0, 0, 230)
        pixels[80:160, 40:280, :2] = 80 * ((np.indices((80, 240, 1)) // 8).sum(0) % 2)  # or it would count as blurred
    if broken:
        pixels[96:128, 64:96] = (round(255 * broken), 0, 0)
    if flashover:
        pixels[112:144, 192:224] = (0, round(255 * flashover), 0)
    return pixels


def sexagesimal(degrees):
    minutes, seconds = divmod(abs(degrees) * 3600, 60)
    return (*divmod(minutes, 60), seconds)


def write_photo(path, *, at=None, dji=None, details=None, zoom=1, **scene):
    """A drawn photo, with its position `at` in EXIF and `dji` tags in XMP."""
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({ExifTags.Base.DateTimeOriginal: "2026:05:04 10:20:30"} | (details or {}))
    if at:
        north, east = "NS"[at[0] < 0], "EW"[at[1] < 0]
        exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: north, 2: sexagesimal(at[0]), 3: east, 4: sexagesimal(at[1])})
    xmp = " ".join(f'drone-dji:{name}="{value}"' for name, value in (dji or {}).items())
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = draw(**scene)
    pixels[0, :32] = np.frombuffer(sha256(ascii((path.parts[-2:], at)).encode()).digest(), np.uint8)[:, None]  # no copy
    image = Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1))
    image.save(path, exif=exif, xmp=f"<x {xmp}/>".encode(), quality=100, subsampling=0)
    return path


def write_views(stem, tower, *, east=4, height=20, bearings=(0, 70, 160), broken=0.8, **more):
    """Photos from 10 m of one disc, which is `east` metres from a tower and shows where the drawn `broken` one is."""
    metres = np.array([1, np.cos(np.radians(tower[0]))]) * 111_195
    focal = 120 * 400 / 43.27
    paths = []
    for bearing in bearings:
        way = np.array([np.cos(np.radians(bearing)), np.sin(np.radians(bearing))])
        dji = {
            "GimbalYawDegree": bearing + np.degrees(np.arctan(80 / focal)),
            "GimbalPitchDegree": -np.degrees(np.arctan(8 / focal)),
            "RelativeAltitude": height,
        }
        at, details = (
            tuple((tower + ((0, east) - 10 * way) / metres).tolist()),
            {ExifTags.Base.FocalLengthIn35mmFilm: 120},
        )
        details[ExifTags.Base.DateTimeOriginal] = f"2026:05:04 10:{bearing // 10:02}:30"
        path = stem.with_name(f"{stem.name}{bearing:03}.jpg")
        paths.append(write_photo(path, at=at, dji=dji, details=details, broken=broken, **more))
    return paths


@pytest.fixture(scope="session")
def take():
    return write_photo


@pytest.fixture(scope="session")
def orbit():
    return write_views


@pytest.fixture(scope="session")
def rate():
    """Change a JPEG's tags and not its pixels, as a photo manager does for a star rating."""

    def rated(path):
        content = path.read_bytes()
        path.write_bytes(content[:2] + b"\xff\xfe\x00\x0b" + b"Rating: 5" + content[2:])

    return rated


@pytest.fixture(scope="session")
def say():
    """Put a reviewer's word on a defect into a report's log, as the page does: an edit of each of its sightings."""
    serial = itertools.count()

    def said(flight, defect, /, author="Ada", only=None, **changes):
        edits = [
            Edit(
                f"said {(number := next(serial))}",
                author,
                f"{number:06}",
                each.shot.key,
                each.shot.name,
                each.box.origin,
                Changes(**changes),
                tuple(edit.id for edit in each.box.review.edits) if each.box.review else (),
            )
            for each in only or defect.sightings
        ]
        Log(flight.folder).add(edits)
        return load_flight(flight.folder)

    return said


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, or the Firefox whose path is in INSULATOR_FIREFOX. Playwright 1.66 cannot drive that, and 1.64 can."""
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not ((firefox := os.environ.get("INSULATOR_FIREFOX")) or chromium):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        if firefox:
            options = {
                "downloads_path": tmp_path_factory.getbasetemp(),
                "firefox_user_prefs": {"focusmanager.testmode": True},
            }
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox, **options)
        else:
            arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
            yield playwright.chromium.launch(executable_path=chromium, args=arguments)


@pytest.fixture
def card(tmp_path, take):
    """A folder with `towers.csv`, of six towers 111 m apart, and what was photographed at each."""
    folder = tmp_path / "card"
    for number in range(3):
        take(folder / f"100MEDIA/A{number}.JPG", at=(47.0001, 8), broken=0.7)
    take(folder / "100MEDIA/B.JPG", at=(47.001, 8.0001), broken=0.8, flashover=0.65, zoom=4)
    take(folder / "101MEDIA/B.JPG", at=(47.002, 8), flashover=0.99)
    take(folder / "101MEDIA/D.JPG", at=(47.003, 8))
    take(folder / "101MEDIA/E.JPG", at=(47.004, 8), string=False)
    rows = "".join(f"{name},{47 + index / 1000},8\n" for index, name in enumerate("ABCDEF"))
    (folder / "towers.csv").write_text(f"id,latitude,longitude\n{rows}")
    return folder


@pytest.fixture
def flight(tmp_path, model, card):
    return inspect(card, tmp_path / "out", model=model, towers=card / "towers.csv")


@pytest.fixture
def rusty(tmp_path, model, take):
    """Four findings, of which the two that score higher look alike to an examiner, and so do the other two."""
    for place, name in enumerate(("rust0", "rust1", "gap0", "gap1")):
        take(tmp_path / f"rusty/{name}.jpg", at=(47 + place / 100, 8), broken=0.6 - place / 50)
    flight = inspect(tmp_path / "rusty", tmp_path / "rusty-out", model=model)
    shots = []
    for shot in flight.record.shots:
        features = np.float16([shot.file.startswith("rust"), 1]).tobytes()
        shots.append(replace(shot, boxes=tuple(box._replace(features=features) for box in shot.boxes)))
    with open_journal(flight.folder) as journal:
        journal.commit(replace(flight.record, shots=shots))
    return load_flight(flight.folder)


@pytest.fixture
def film():
    """Write a video of 20 frames a second from RGB frames."""

    def write(path, frames, codec="mp4v"):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft{path.suffix}")
        writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*codec), 20, frames[0].shape[1::-1])
        for frame in frames:
            writer.write(frame[..., ::-1])
        writer.release()
        return draft.rename(path)

    return write


@pytest.fixture
def table():
    def read(path):
        with path.open(encoding="utf-8-sig", newline="") as stream:
            return list(csv.DictReader(stream))

    return read
