import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO

from insulator.cli.main import main
from insulator.core.errors import InsulatorError
from insulator.inspection import inspect
from insulator.inspection.store import crop_name, crop_region


def test_a_finding_is_tied_to_its_string_photo_and_position(tmp_path, model, take, table):
    take(tmp_path / "in/a.jpg", at=(-33.5, -70.25), dji={"GimbalPitchDegree": "-30.5"}, broken=0.8)
    (finding,) = inspect(tmp_path / "in", tmp_path / "out", model=model).findings
    assert (finding.box.label, finding.box.corners) == ("broken", (64, 96, 96, 128))
    assert finding.box.score == pytest.approx(0.8, abs=0.01)
    assert finding.shot.boxes[finding.string].corners == (40, 80, 280, 160)
    (row,) = table(tmp_path / "out/findings.csv")
    expected = {"file": "a.jpg", "string": "1", "time": "2026-05-04T10:20:30", "gimbal_pitch": "-30.5"}
    assert row.items() >= (expected | {"latitude": "-33.5", "longitude": "-70.25", "position_of": "drone"}).items()
    detections = json.loads((tmp_path / "out/detections.json").read_text())
    assert [(each["image"], each["label"]) for each in detections] == [("a.jpg", "insulator"), ("a.jpg", "broken")]


def test_towers_rank_by_their_worst_finding_and_gaps_are_never_healthy(tmp_path, model, card, table):
    inspect(card, tmp_path / "out", model=model, towers=card / "towers.csv")
    rows = table(tmp_path / "out/tower_ranking.csv")
    assert [(row["tower"], row["status"], row["reason"], row["findings"]) for row in rows] == [
        ("B", "defects", "", "2"),
        ("A", "defects", "", "3"),
        ("C", "defects", "", "1"),
        ("E", "not inspected", "no string found in its photos", "0"),
        ("F", "not inspected", "no photo", "0"),
        ("D", "no findings", "", "0"),
    ]
    statuses = {row["file"]: row["status"] for row in table(tmp_path / "out/photos.csv")}
    assert (statuses["101MEDIA/D.JPG"], statuses["101MEDIA/E.JPG"]) == ("no findings", "not inspected")
    flight = inspect(card, tmp_path / "out", model=model, towers=card / "towers.csv", severity=["flashover"])
    assert [result.tower.id for result in flight.towers[:3]] == ["C", "B", "A"]


def test_the_rangefinder_and_the_distance_decide_the_tower(tmp_path, model, card, take):
    target = {"LRFStatus": "Normal", "LRFTargetLat": "47.005", "LRFTargetLon": "8.0"}
    take(tmp_path / "in/aimed.jpg", at=(47, 8), dji=target, broken=0.9)
    take(tmp_path / "in/near.jpg", at=(47, 8.00065), broken=0.8)  # 49.3 m east of A
    take(tmp_path / "in/far.jpg", at=(47, 8.00067), broken=0.7)  # 50.8 m
    take(tmp_path / "in/nowhere.jpg", at=(0, 0), broken=0.6)
    flight = inspect(tmp_path / "in", tmp_path / "out", model=model, towers=card / "towers.csv")
    placed = [(each.tower and each.tower.id, each.shot.capture.position_of) for each in flight.findings]
    assert placed == [("F", "target"), ("A", "drone"), (None, "drone"), (None, None)]
    assert "for want of a tower: 2 defects" in flight.summary()


def test_swapped_columns_are_pointed_out(tmp_path, model, card):
    (tmp_path / "swapped.csv").write_text("id,lat,lon\nA,8,47\n")
    assert (
        "order of its latitude" in inspect(card, tmp_path / "o", model=model, towers=tmp_path / "swapped.csv").summary()
    )


def test_thresholds_presets_and_score(tmp_path, model, take):
    take(tmp_path / "in/a.jpg", broken=0.55, flashover=0.55)

    def boxes(**options):
        return inspect(tmp_path / "in", tmp_path / "out", model=model, **options).shots[0].boxes

    everything = boxes(score=0.001)
    assert {box.label for box in everything} == {"insulator", "broken", "flashover"}
    assert boxes() == tuple(box for box in everything if box.label != "flashover")
    assert [box.label for box in boxes(preset="fast")] == ["insulator"]


def test_a_real_card_is_read_and_its_bad_files_are_listed(tmp_path, model, take, table, capsys):
    folder = tmp_path / "Flug über 线路"
    good = take(folder / "100/DJI_0001.JPG", broken=0.8)
    take(folder / "101/DJI_0001.JPG")
    take(folder / os.fsdecode(b"latin\xe9.jpeg"), broken=0.8)
    (folder / "100/._DJI_0001.JPG").write_bytes(b"\0\5\26\7")
    (folder / "100/DJI_0001.DNG").write_bytes(b"raw twin")
    (folder / "100/DJI_0002.DNG").write_bytes(b"raw alone")
    (folder / "cut.jpg").write_bytes(good.read_bytes()[:-900])
    (folder / "empty.png").touch()
    (folder / "gone.jpg").symlink_to("missing")
    (folder / "loop").symlink_to(folder)
    take(folder / ".Trashes/old.jpg")
    before = {path: path.read_bytes() for path in folder.glob("1*/*")}
    for _ in range(2):  # the second run must not take the report's pictures for photos
        assert main(["inspect", str(folder), "--out", str(folder), "--model", str(model), "--format", "all"]) == 3
        assert "3 photos: 2 findings" in (printed := capsys.readouterr().out)
        assert "Skipped: 4 files" in printed
    causes = {row["file"]: row["cause"][:9] for row in table(folder / "skipped.csv")}
    assert causes == {
        "100/DJI_0001.DNG": "the same ",
        "100/DJI_0002.DNG": "DNG files",
        "cut.jpg": "truncated",
        "empty.png": "empty fil",
        "gone.jpg": "cannot be",
    }
    assert before == {path: path.read_bytes() for path in folder.glob("1*/*")}


def test_several_paths_give_each_photo_once(tmp_path, model, card):
    flight = inspect([card / "100MEDIA", card / "101MEDIA/B.JPG", card / "100MEDIA/B.JPG"], tmp_path / "o", model=model)
    assert [shot.file for shot in flight.shots][-2:] == ["100MEDIA/B.JPG", "101MEDIA/B.JPG"]
    assert len(flight.shots) == 5


def test_maps_and_prelabels(tmp_path, model, card):
    out = tmp_path / "out"
    inspect(card, out, model=model, towers=card / "towers.csv", formats=["geojson", "kml", "coco", "yolo"])
    features = json.loads((out / "findings.geojson").read_text())["features"]
    assert [each["properties"]["kind"] for each in features] == ["tower"] * 6 + ["finding"] * 6
    assert features[6]["geometry"]["coordinates"] == pytest.approx([8.0001, 47.001])
    points = [node.text for node in ElementTree.parse(out / "findings.kml").findall(".//{*}coordinates")]
    assert [json.loads(f"[{point}]") for point in points] == [each["geometry"]["coordinates"] for each in features]
    coco = COCO(out / "prelabels.coco.json")
    assert len(coco.imgs) == 7
    broken = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["broken"])))
    assert [each["bbox"] for each in broken] == [*[[64, 96, 32, 32]] * 3, [256, 384, 128, 128]]
    line = (out / "prelabels_yolo/labels/train/101MEDIA/D.txt").read_text()
    assert list(map(float, line.split())) == pytest.approx([2, 0.5, 0.5, 0.75, 1 / 3])
    assert len(list(out.glob("report_files/*/*_.jpg"))) == 5  # with no page, only of the photos that show defects


def test_a_crop_shows_its_defect_where_the_page_draws_the_box(tmp_path, model):
    pixels = np.full((2400, 3200, 3), 90, np.uint8)
    pixels[960:1040, 640:720] = (220, 0, 0)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (finding,) = inspect(tmp_path / "a.png", tmp_path / "out", model=model).findings
    x1, y1, x2, y2 = region = crop_region(finding.shot, finding.box.corners)
    crop = np.asarray(Image.open(tmp_path / "out" / crop_name(finding.shot, region)).resize((x2 - x1, y2 - y1)))
    rows, columns = np.nonzero(crop[..., 0] > 150)
    red = (columns.min() + x1, rows.min() + y1, columns.max() + x1, rows.max() + y1)
    assert red == pytest.approx((640, 960, 720, 1040), abs=3)


def test_names_stay_text(tmp_path, model, take, table):
    take(tmp_path / "in/=cmd|<b>&\x01.jpg", at=(-1, -2), broken=0.8)
    (tmp_path / "t.csv").write_text("id,lat,lon\n@SUM(A1)]]><img src=x>\x01,-1,-2\n")
    inspect(tmp_path / "in", tmp_path / "out", model=model, towers=tmp_path / "t.csv")
    (row,) = table(tmp_path / "out/findings.csv")
    assert (row["file"], row["tower"][:5], row["latitude"]) == ("'=cmd|<b>&\x01.jpg", "'@SUM", "-1.0")
    tower, finding = ElementTree.parse(tmp_path / "out/findings.kml").findall(".//{*}Placemark")
    assert tower.findtext("{*}name") == "@SUM(A1)]]><img src=x>"
    assert "=cmd|&lt;b&gt;&amp;\ufffd.jpg" in finding.findtext("{*}description")


def test_files_that_people_made_are_never_replaced(tmp_path, model, card):
    out = tmp_path / "out"
    inspect(card, out, model=model, formats=["csv", "yolo"])
    (label := out / "prelabels_yolo/labels/train/101MEDIA/D.txt").write_text("corrected")
    with pytest.raises(InsulatorError, match="prelabels_yolo was made or edited"):
        inspect(card, out, model=model, formats=["yolo"])
    inspect(card, out, model=model, formats=["json"])
    assert label.read_text() == "corrected"
    assert not (out / "findings.csv").exists()  # it would be stale
    (out / "report.html").write_text("mine")
    with pytest.raises(InsulatorError, match=r"report\.html was made or edited"):
        inspect(card, out, model=model)


@pytest.mark.parametrize("photos", [1, 3])
def test_another_flight_does_not_replace_a_report(tmp_path, model, take, photos):
    paths = [take(tmp_path / f"card/{number}.jpg", at=(1, 2)) for number in range(photos)]
    inspect(tmp_path / "card", tmp_path / "out", model=model)
    for path in paths:  # the same names and sizes
        take(path, at=(2, 1))
    with pytest.raises(InsulatorError, match="another flight"):
        inspect(tmp_path / "card", tmp_path / "out", model=model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--format", "doc"], "no format 'doc'"),
        (["--score", "25"], "at most 1"),
        (["--preset", "slow"], "only default, fast"),
        (["--severity", "rust"], "defects are broken, flashover"),
        (["--towers", "absent.csv"], "no such tower list"),
        (["--model", "absent.onnx"], "no such model"),
        (["--frame-interval", "0"], "above 0"),
    ],
)
def test_a_wrong_option_gets_one_line(tmp_path, model, card, capsys, options, message):
    assert main(["inspect", str(card), "--out", str(tmp_path / "out"), "--model", str(model), *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_inspection_imports_nothing_heavy(tmp_path, model, card):
    script = "import sys; from insulator.inspection import inspect; inspect(*sys.argv[1:3], model=sys.argv[3])"
    script += "; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, card, tmp_path / "out", model], text=True).split()
    assert not {"torch", "mmengine", "matplotlib", "onnx", "nncf", "scipy", "av", "flask", "fpdf", "openpyxl"} & set(
        loaded
    )
