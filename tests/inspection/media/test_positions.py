import pytest
from PIL import Image

from insulator.inspection.media import Position, Subtitles, read_capture
from insulator.inspection.towers import Tower, TowerIndex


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


SKYDIO = """<drone-skydio:VehicleOrientationNED drone-skydio:Yaw="1" drone-skydio:Pitch="2" drone-skydio:Roll="3"/>
<drone-skydio:CameraOrientationNED rdf:parseType="Resource"><drone-skydio:Roll>0.5</drone-skydio:Roll>
<drone-skydio:Pitch>-30</drone-skydio:Pitch><drone-skydio:Yaw>90</drone-skydio:Yaw></drone-skydio:CameraOrientationNED>"""
MAKERS = {
    "Skydio": SKYDIO,
    "Skydio, as attributes": '<drone-skydio:CameraOrientationNED drone-skydio:Yaw="90" '
    'drone-skydio:Pitch="-30" drone-skydio:Roll="0.5"/>',
    "Parrot": '<x drone-parrot:CameraYawDegree="90" drone-parrot:CameraPitchDegree="-30" '
    'drone-parrot:CameraRollDegree="0.5" Camera:Pitch="7"/>',
    "Autel": '<x drone:GimbalYawDegree="90" drone:GimbalPitchDegree="-30" drone:GimbalRollDegree="0.5"/>',
    "Autel, in Pix4D's tags": '<x Camera:Yaw="90" Camera:Pitch="60" Camera:Roll="1/2"/>',
}


@pytest.mark.parametrize("maker", MAKERS)
def test_other_makers_tags(tmp_path, maker):
    common = (
        '<x xmp:CreateDate="2026-05-04T10:20:30.25+02:00" exif:GPSLatitude="47,30.0S" exif:GPSLongitude="8,15,0E"/>'
    )
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=(common + MAKERS[maker]).encode())
    capture = read_capture(tmp_path / "a.jpg")
    assert (capture.yaw, capture.pitch, capture.roll) == (90, -30, 0.5)
    assert (capture.time, capture.drone) == ("2026-05-04T10:20:30+02:00", (-47.5, 8.25))


@pytest.mark.parametrize(
    ("sides", "signed", "position"),
    [
        ({}, True, (-33.9, -70.6)),
        ({1: "N", 3: "E"}, True, (-33.9, -70.6)),
        ({1: "s", 3: "West"}, False, (-33.9, -70.6)),
        ({1: "S"}, False, None),
    ],
)
def test_a_hemisphere_is_never_assumed(tmp_path, sides, signed, position):
    exif = Image.Exif()
    exif.get_ifd(0x8825).update({2: (33.0, 54.0, 0.0), 4: (70.0, 36.0, 0.0)} | sides)
    xmp = b'<x drone-dji:GpsLatitude="-33.9" drone-dji:GpsLongitude="-70.6"/>' if signed else b""
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif, xmp=xmp)
    capture = read_capture(tmp_path / "a.jpg")
    assert capture.drone == position
    assert ("no hemisphere" in (capture.remark or "")) == (position is None)


@pytest.mark.parametrize("pitch", [0, 12, -0.1])
def test_autels_xl_cameras_count_pitch_from_level(tmp_path, pitch):
    xmp = f'<x tiff:Make="Autel Robotics" tiff:Model="XL801" Camera:Pitch="{pitch}"/>'
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=xmp.encode())
    assert read_capture(tmp_path / "a.jpg").pitch == pitch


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


def test_distance_across_the_date_line():
    index = TowerIndex([Tower("west", Position(60, 179.997)), Tower("east", Position(60, -179.9995))])
    tower, metres = index.nearest(Position(60, 179.9995))
    assert (tower.id, metres) == ("east", pytest.approx(0.001 * 111_195 * 0.5, abs=0.01))
