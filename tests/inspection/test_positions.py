import json

import pytest
from PIL import Image

from insulator.core.errors import InsulatorError
from insulator.inspection.capture import read_capture
from insulator.inspection.records import Position, Tower
from insulator.inspection.subtitles import Subtitles
from insulator.inspection.tower_list import read_towers
from insulator.inspection.towers import TowerIndex


def test_a_dji_camera_photo(shared):
    capture = read_capture(shared / "data/samples/dji/DJI_0018.JPG")
    assert capture.drone == pytest.approx((46.842607, -91.994560), abs=1e-6)
    assert (capture.time, capture.position_of) == ("2016-06-23T16:31:59", "drone")
    assert (capture.altitude, capture.height, capture.yaw, capture.pitch, capture.roll) == (198.31, 39.8, 45, -89.9, 0)


@pytest.mark.parametrize(
    ("tags", "target"),
    [
        ({"LRFTargetLat": "+1.5", "LRFTargetLon": "-2.5"}, (1.5, -2.5)),
        ({"LRFStatus": "TooFar", "LRFTargetLat": "1.5", "LRFTargetLon": "2.5"}, None),
        ({"LRFTargetLat": "0.000", "LRFTargetLon": "0.000"}, None),
        ({"LRFTargetLat": "nan", "LRFTargetLon": "2"}, None),
    ],
)
def test_synthetic_rangefinder_tags(tmp_path, take, tags, target):
    assert read_capture(take(tmp_path / "a.jpg", at=(1, 2), dji=tags)).target == target


def test_xmp_as_elements_and_broken_exif(tmp_path):
    xmp = b"<drone-dji:GpsLatitude>1.5</drone-dji:GpsLatitude><drone-dji:GpsLongtitude>2.5</drone-dji:GpsLongtitude>"
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=xmp, exif=b"Exif\0\0nonsense")
    assert read_capture(tmp_path / "a.jpg").drone == (1.5, 2.5)


@pytest.mark.parametrize(
    ("name", "seconds", "position", "more"),
    [
        ("air2s.srt", 0.04, (41.424725, 2.234147), {"time": "2022-08-07T13:40:40", "altitude": 117}),
        ("mavic_air2.srt", 0, (41.420684, 2.162162), {"altitude": 27.3}),
        ("matrice_300.srt", 4.5, (36.6146, -6.112), {"time": "2022-06-21T16:06:21", "height": 4.1}),
        ("p4_rtk.SRT", 1, (-34.237911, -58.85174), {"pitch": -24.4, "yaw": 110.5, "height": 85.83}),
        ("broken_incomplete.SRT", 0, (-34.7383, -58.4563), {"time": "2017-07-03T10:15:03"}),
        ("broken_incomplete.SRT", 20.5, None, {}),
        ("air2s.srt", 600, None, {"time": None}),
    ],
)
def test_each_dialect_of_subtitles(shared, name, seconds, position, more):
    capture = Subtitles(shared / "data/samples/dji" / name).at(seconds)
    assert capture.drone == position
    assert capture._asdict().items() >= more.items()


def point(coordinates, **more):
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": coordinates}, **more}


@pytest.mark.parametrize(
    "text",
    [
        "id,latitude,longitude\nTürm 007,46.5,-91.25",
        "\ufeffTower ID;Lat;Long;\r\nTürm 007;46,5;-91,25;\r\n;;;\r\n",
        'sep=,\nLine 7, spring\n\nNo.,Longitude (°),Latitude (°),Tower name\n1,"-91,25", 46.5 , Türm 007 \n',
        "name\tnote\tY\tX\nTürm 007\t\t46.5\t−91.25\nTürm 007\tagain\t46.5\t-91.25\n",
        'structure_no,gps_lat,gps_lon\nTürm 007,"46°30\'00""N",W 91 15.0\n',
        json.dumps({"features": [point([-91.25, 46.5, 300], properties={"Name": "Türm 007"})]}),
        json.dumps({"features": [{"geometry": {"type": "LineString"}}, point([-91.25, 46.5], id="Türm 007")]}),
    ],
)
def test_tower_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "towers").write_bytes(text.encode())
    assert read_towers(tmp_path / "towers") == [("Türm 007", (46.5, -91.25))]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"A,46.5,8\n", "no header row"),
        (b"id,lat,lon\n", "no towers"),
        (b"id,x,y\nA,500000,5100000\n", "line 2: .* WGS 84"),
        (b"id,lat,lon\nA,46,5,8,25\n", "line 2: more cells"),
        (b"id,lat,lon\nA,46.5\n", "line 2: "),
        (b"id,lat,lon\nA,46.5E,8N\n", "line 2: "),
        (b"id,lat,lon\n,46.5,8\n", "line 2: .* no identifier"),
        (b"id,lat,lon\nA,1,2\nA,1,3\n", "line 3: 'A' is listed twice"),
        (b"id,lat,lon\nT\xfcrm,1,2\n", "CSV UTF-8"),
        (b'{"features": [3]}', "not a GeoJSON"),
    ],
)
def test_an_unclear_tower_list_names_the_cause(tmp_path, content, message):
    (tmp_path / "towers.csv").write_bytes(content)
    with pytest.raises(InsulatorError, match=f"towers.csv: .*{message}"):
        read_towers(tmp_path / "towers.csv")


def test_distance_across_the_date_line():
    index = TowerIndex([Tower("west", Position(60, 179.997)), Tower("east", Position(60, -179.9995))])
    tower, metres = index.nearest(Position(60, 179.9995))
    assert (tower.id, metres) == ("east", pytest.approx(0.001 * 111_195 * 0.5, abs=0.01))
