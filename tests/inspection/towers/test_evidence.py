"""A tower is cleared only on fit evidence, and loses no finding to a bad file or a stray laser."""

import os
import re
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from insulator.cli.main import main
from insulator.core.photo import Photo, UnreadablePhotoError
from insulator.inference.roles import Roles
from insulator.inspection import inspect


@pytest.fixture
def run(tmp_path, model):
    """Inspect `tmp_path/in`, with the towers A and B 222 m apart."""
    (tmp_path / "t.csv").write_text("id,lat,lon\nA,47,8\nB,47.002,8\n")

    def inspected(out="out", **options):
        flight = inspect(tmp_path / "in", tmp_path / out, model=model, **{"towers": tmp_path / "t.csv"} | options)
        return flight, {each.tower.id: each for each in flight.towers}

    return inspected


def laser(latitude):
    return {"LRFStatus": "Normal", "LRFTargetLat": latitude, "LRFTargetLon": 8}


@pytest.mark.parametrize(
    ("hit", "broken", "statuses"),
    [
        (47.001, 0.8, ["defects", "not inspected"]),  # on the ground between them
        (47.0017, 0.8, ["defects", "not inspected"]),  # on the ground near B
        (47.002, None, ["no findings", "not inspected"]),  # on B, which the photo may not show
        (47.002, 0.8, ["not inspected", "defects"]),  # and then the defect may be A's
    ],
)
def test_a_laser_that_passes_the_tower(tmp_path, take, run, hit, broken, statuses):
    take(tmp_path / "in/sound.jpg", at=(46.9999, 8), dji=laser(47))
    take(tmp_path / "in/beyond.jpg", at=(46.9999, 8), dji=laser(hit), broken=broken)
    _, towers = run()
    assert [towers[name].status for name in "AB"] == statuses


def test_unfit_files_count_for_nothing_and_their_tower_says_so(tmp_path, model, take, run, table):
    take(tmp_path / "in/DJI_20260504102030_0001_T.JPG", at=(47, 8))
    take(tmp_path / "in/renamed.jpg", at=(47, 8), dji={"ImageSource": "InfraredCamera"}, broken=0.9)
    assert main(["inspect", str(tmp_path / "in"), "--out", str(tmp_path / "first"), "--model", str(model)]) == 0
    take(tmp_path / "in/sound.jpg", at=(47.002, 8))
    cut = take(tmp_path / "in/cut.jpg", at=(47.002, 8), broken=0.9)
    cut.write_bytes(cut.read_bytes()[:-900])
    flight, _ = run()
    assert [(row["tower"], row["status"], row["reason"]) for row in table(flight.folder / "tower_ranking.csv")] == [
        ("A", "not inspected", "no photo examined; 2 files skipped: thermal image"),
        ("B", "no findings", "1 file skipped: truncated or damaged"),
    ]
    assert "Set aside: 2 files (2 thermal)" in flight.summary()


def test_a_position_marked_void_is_used_with_a_note(tmp_path, take, run):
    take(tmp_path / "in/a.jpg", at=(47, 8), dji={"GpsStatus": "Invalid"}, broken=0.8)
    flight, towers = run()
    assert towers["A"].status == "defects"
    assert "a.jpg, the drone marked its position as invalid" in flight.summary()


@pytest.mark.parametrize(("focal_lengths", "findings"), [((None, None), 2), ((24, 24), 2), ((24, 160), 3)])
def test_the_files_of_one_shot_and_copies_count_once(tmp_path, take, run, focal_lengths, findings):
    """Through a longer lens, the same place in the picture is another place on the tower."""
    for name, more, length in zip(("30_0001_W", "31_0001_Z"), (0.7, None), focal_lengths, strict=True):
        details = length and {ExifTags.Base.FocalLengthIn35mmFilm: length}
        path = take(
            tmp_path / f"in/DJI_202605041020{name}.JPG", at=(47, 8), details=details, broken=0.8, flashover=more
        )
    shutil.copy(path, tmp_path / "in/copy.jpg")
    flight, towers = run()
    assert (len(flight.findings), towers["A"].photos) == (findings, 1)


def test_every_photo_and_video_is_examined_or_listed(tmp_path, take, run, table, monkeypatch):
    folder = take(tmp_path / "in/a.jfif", broken=0.8).parent
    Image.open(folder / "a.jfif").save(folder / "b.avif", quality=95)
    take(folder / "c.jpg").rename(folder / "c.mpo")
    take(folder / "d.jpg").rename(folder / "no extension")
    take(folder / "huge.png")
    (folder / "e.xyz").write_bytes(b"II*\0 a raw format of tomorrow")
    (folder / "f.LRF").write_bytes(b"a preview")
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile a.jfif\n")
    (folder / "log.bin").write_bytes(b"not media")
    (folder / "self.jpg").symlink_to("self.jpg")
    os.mkfifo(folder / "pipe.mp4")
    decode = Photo._decode
    monkeypatch.setattr(
        Photo, "_decode", lambda photo, n: decode(photo, n) if photo._source.stem != "huge" else np.zeros(1 << 50)
    )
    flight, _ = run()
    assert [shot.file for shot in flight.shots] == ["a.jfif", "b.avif", "c.mpo", "no extension"]
    assert {row["file"]: row["cause"][:11] for row in table(flight.folder / "skipped.csv")} == {
        "e.xyz": "XYZ files a",
        "f.LRF": "the camera'",
        "huge.png": "too large f",
        "list.mp4": "not a video",
        "pipe.mp4": "cannot be o",
        "self.jpg": "cannot be o",
    }


def padded(data):
    return data.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)


HARMLESS = {
    "no end marker": lambda data: data[:-2],
    "padding in the header": padded,
    "padding before the end": lambda data: data[:-2] + bytes(300) + data[-2:],
    "a trailer": lambda data: padded(data) + b"maker's notes",
    "a later JFIF": lambda data: data.replace(b"JFIF\0\1", b"JFIF\0\2"),
}
HARMFUL = {
    "cut off": lambda data: data[:-5000],
    "cut off and closed": lambda data: data[:-5000] + data[-2:],
    "cut off behind a harmless oddity": lambda data: padded(data)[:-5000] + data[-2:],
    "a cluster of zeros": lambda data: data[:8192] + bytes(4096) + data[12288:],
    "a cluster of another file": lambda data: data[:8192] + re.sub(b"\xff", b"", bytes(range(256)) * 40) + data[12288:],
}


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
@pytest.mark.parametrize("oddity", [*HARMLESS, *HARMFUL])
def test_a_jpeg_opens_whole_or_not_at_all(tmp_path, oddity, mode):
    noise = np.random.default_rng(0).integers(0, 256, (160, 240, 3), np.uint8)
    Image.fromarray(noise).convert(mode).save(whole := tmp_path / "whole.jpg")
    (odd := tmp_path / "odd.jpg").write_bytes((HARMLESS | HARMFUL)[oddity](whole.read_bytes()))
    if oddity in HARMLESS:
        assert np.array_equal(Photo(odd).pixels(), Photo(whole).pixels())
    else:
        with pytest.raises(UnreadablePhotoError, match="truncated or damaged"):
            Photo(odd).pixels()


def test_with_no_list_photos_form_sites_that_a_later_flight_is_compared_with(tmp_path, take, run):
    def fly(out, damage, **options):
        shutil.rmtree(tmp_path / "in", ignore_errors=True)
        for place, broken in damage.items():
            for side in (-1, 1):  # 44 m apart
                take(tmp_path / f"in/{out} {place} {side}.jpg", at=(47 + place / 500 + side / 5000, 8), broken=broken)
        return {(each.tower.id, each.photos, each.change) for each in run(out, towers=None, **options)[0].towers}

    spring = fly("spring", {0: 0.6, 1: 0.7, 2: None, 3: 0.8})
    assert spring == {(f"Site {number}", 2, None) for number in (1, 2, 3, 4)}
    assert fly("autumn", {1: 0.9, 2: 0.8, 3: None}, previous=tmp_path / "spring") == {
        ("Site 2", 2, "still defective"),
        ("Site 4", 2, "not seen again"),
        ("Site 3", 2, "new"),
        ("Site 1", 0, "not rechecked"),
    }


def test_a_damper_is_no_defect_and_an_unknown_class_is_a_lesser_one():
    classes = ["Vibration dampers", "odd", "flashover", "broken damper", "insulator"]
    roles = Roles.of(classes, "insulator")
    assert (list(roles.defects), roles.neither) == (["broken damper", "flashover", "odd"], ("Vibration dampers",))
    assert list(Roles.of(classes, "insulator", {"Vibration dampers": 1, "odd": 2}).defects) == [
        "odd",
        "Vibration dampers",
    ]
