import json
import zipfile

import numpy as np
import openpyxl
import pyogrio
import pytest
import shapely

from insulator.core.errors import InsulatorError
from insulator.inspection.towers import read_towers


def placed(*args, **options):
    return [tower[:2] for tower in read_towers(*args, **options)]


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
        "ID,Structure,Latitude (N),Longitude (W)\nTürm 007,Lattice 220 kV,46.5,91.25",
        "id,Lat [N/S],Long [E/W]\nTürm 007,46.5,-91.25",
        "OID_,STRUCT_NUM,POINT_X,POINT_Y\n1,Türm 007,-91.25,46.5",
        'WKT,name\n"POINT Z (-91.25 46.5 9)",Türm 007\n"LINESTRING (0 1, 2 3)",the line',
        json.dumps({"features": [point([-91.25, 46.5], properties={"@id": "node/1", "ref": "Türm 007"})]}),
        json.dumps({"features": [point([-91.25, 46.5, 300], properties={"Name": "Türm 007"})]}),
        json.dumps({"features": [{"geometry": {"type": "LineString"}}, point([-91.25, 46.5], id="Türm 007")]}),
    ],
)
def test_tower_lists_as_people_save_them(tmp_path, text):
    (tmp_path / "towers").write_bytes(text.encode())
    assert placed(tmp_path / "towers") == [("Türm 007", (46.5, -91.25))]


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
        (b"Tower ID,Asset ID,lat,lon\nA,B,1,2\n", "--tower-id; there are Tower ID, Asset ID"),
        (b"Kennung,lat,lon\nA,1,2\n", "--tower-id; there are Kennung"),
        (b"id,Latitude (NAD27),Longitude (NAD27)\nA,1,2\n", "NAD27.* is not understood"),
        (b"id,x,y,crs\nA,1,2,site grid\n", "site grid, cannot be converted"),
        (b"id,wkt\nA,POINT (1)\n", "line 2: .* no position"),
        (b"PK\3\4 cut off", "damaged archive"),
        (b'{"features": [3]}', "not a GeoJSON"),
    ],
)
def test_an_unclear_tower_list_names_the_cause(tmp_path, content, message):
    (tmp_path / "towers.csv").write_bytes(content)
    with pytest.raises(InsulatorError, match=f"towers.csv: .*{message}"):
        read_towers(tmp_path / "towers.csv")


UTM = (500000, 5205164.11)  # on the central meridian of zone 32, at 47 degrees north
THERE = [("T1", pytest.approx((47, 9), abs=1e-6))]


def write_layer(path, place, crs, **options):
    shapes = np.array([shapely.Point(place).wkb], object)
    pyogrio.raw.write(path, shapes, [np.array(["T1"], object)], ["name"], geometry_type="Point", crs=crs, **options)
    return path


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "kml", "zip", "kmz", "gpx"])
def test_lists_from_gis_tools(tmp_path, suffix):
    path = tmp_path / f"Masten_ö.{suffix}"
    if suffix == "gpx":
        write_layer(path, (9, 47), "EPSG:4326", layer="waypoints")
    elif inner := {"zip": "shp", "kmz": "kml"}.get(suffix):
        write_layer(tmp_path / f"doc.{inner}", UTM, "EPSG:32632", driver="KML" if inner == "kml" else None)
        with zipfile.ZipFile(path, "w") as archive:
            for part in tmp_path.glob("doc.*"):
                archive.write(part, part.name)
    else:
        write_layer(path, UTM, "EPSG:32632", driver="KML" if suffix == "kml" else None)
    assert placed(path) == THERE


@pytest.mark.parametrize(
    ("text", "crs"),
    [
        ("id,Easting,Northing\nT1,{},{}", "EPSG:32632"),
        ("id,x,y,EPSG\nT1,{},{},32632", None),
        ("id,geom\nT1,SRID=32632;POINT({} {})", None),
    ],
)
def test_a_table_in_a_stated_system(tmp_path, text, crs):
    (tmp_path / "t.csv").write_text(text.format(*UTM))
    assert placed(tmp_path / "t.csv", crs=crs) == THERE


def test_an_older_datum_is_shifted(tmp_path):
    (tower,) = read_towers(write_layer(tmp_path / "t.geojson", (139.7, 35.6), "EPSG:4301"))
    assert tower.position == pytest.approx((35.60325, 139.69677), abs=1e-4)  # Tokyo's is about 450 m off


def test_a_workbook_with_a_title_and_another_sheet(tmp_path):
    book, notes = openpyxl.Workbook(), []
    book.active.append(["Read me"])
    for row in (["Line 7"], [], ["Tower No", "Lat", "Lon"], [17, 47, 9], [18.0, "47,5", 9]):
        (book["Towers"] if "Towers" in book else book.create_sheet("Towers")).append(row)
    book.save(tmp_path / "t.xlsx")
    assert placed(tmp_path / "t.xlsx", note=notes.append) == [("17", (47, 9)), ("18", (47.5, 9))]
    assert "sheet 'Sheet'" in notes[0]


def test_towers_of_one_number_are_told_apart(tmp_path):
    (path := tmp_path / "t.csv").write_text("Line,Bay,Structure No,Lat,Lon\nL1,a,1,47,9\nL2,b,1,48,9\n")
    assert [tower.id for tower in read_towers(path)] == ["L1 1", "L2 1"]
    assert [tower.id for tower in read_towers(path, ["bay", "Structure No"])] == ["a 1", "b 1"]
