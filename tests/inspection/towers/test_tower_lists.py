import json
import socket
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pyogrio
import pytest
import shapely

from insulator.core.errors import InsulatorError
from insulator.inspection.towers import Tower, read_towers, tower_layers, understand_list


def placed(*args, **options):
    return [tower[:2] for tower in read_towers(*args, **options)]


def collection(*features):
    return json.dumps({"type": "FeatureCollection", "features": features})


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
        "id,lat,N/S,lon,E/W\nTürm 007,46.5,N,91.25,W",
        "id,Lat,Hemisphere,Long,Hemisphere\nTürm 007,46.5,North,91.25,West",
        "id,Latitude,,Longitude,\nTürm 007,46.5,n,91.25,w",
        "id,Lon sign,Lat,Lon\nTürm 007,-,46.5,91.25",
        "id,Lat Deg,Lat Min,Lat Sec,Lon Deg,Lon Min,Lon Sec,E/W\nTürm 007,46,30,0,91,15,0,W",
        "id,Lat,min,Lon,min\nTürm 007,46,30,-91,15",
        "id,Latitude,Longitude,Easting,Northing,EPSG\nTürm 007,46.5,-91.25,634281,5151089,32615",
        "序号,杆塔号,经度（度）,纬度（度）\n1,Türm 007,-91.25,46.5",
        "Mastnummer;Längengrad;Breitengrad\nTürm 007;-91,25;46,5",
        "N° de pylône;Latitude;Longitude\nTürm 007;46,5;-91,25",
        "№ опоры;Широта;Долгота\nTürm 007;46,5;-91,25",
        "杆号,北纬,东经\nTürm 007,北纬46度30分,西经91度15分",
        "Опора;Широта;Долгота\nTürm 007;46°30' с.ш.;91°15' з.д.",
        "Tower No,Position,\n,Lat,Lon\nTürm 007,46.5,-91.25",
        "Tower No,Latitude,,Longitude,,\n,Deg,Min,Deg,Min,E/W\nTürm 007,46,30,91,15,W",
        "id,ref,lat,lon\n471100123,Türm 007,46.5,-91.25",
        "OBJECTID,FACILITYID,lat,lon\n1,Türm 007,46.5,-91.25",
        "Asset ID,Tower No,lat,lon\n500123,Türm 007,46.5,-91.25\nTotal: one tower,,,",
        "OID_,STRUCT_NUM,POINT_X,POINT_Y\n1,Türm 007,-91.25,46.5",
        'WKT,name\n"POINT Z (-91.25 46.5 9)",Türm 007\n"LINESTRING (0 1, 2 3)",the line',
        collection(point([-91.25, 46.5], properties={"@id": "node/1", "ref": "Türm 007"})),
        collection(point([-91.25, 46.5, 300], properties={"Name": "Türm 007"})),
        collection(
            {"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[0, 1], [2, 3]]}},
            point([-91.25, 46.5], id="Türm 007"),
        ),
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
        (b"id,lat,lon\n,46.5,8\nB,1,2", "line 2: .* no identifier"),
        (b"id,lat,lon\nA1,,\n", "line 2: "),
        (b"id,lat,lat,lon\nA,1,2,3\n", "two columns have the heading 'lat'"),
        (b"id,lat,N/S,lon\nA,-1,N,3\n", "line 2: 'lat' is negative, but 'N/S' says N"),
        (b"id,x,y,epsg\nA,9,47,32632\n", "line 2: .* look like degrees"),
        (b"id,x,y,epsg\nA,5205164,500000,25832\n", "line 2: .* swapped"),
        (b"OBJECTID,Kennung,lat,lon\n1,17,1,2\n2,18,1,3\n", "--tower-id; there are OBJECTID, Kennung"),
        (b"No.,Kennung,lat,lon\n1,ZA17,1,2\n2,ZA18,1,3\n", "--tower-id; there are No., Kennung"),
        (b"id,lat,lon\nT\xfcrm,1,2\n", "CSV UTF-8"),
        (b"Tower ID,Pole ID,lat,lon\nA,B,1,2\n", "--tower-id; there are Tower ID, Pole ID"),
        (b"Kennung,lat,lon\nA,1,2\n", "--tower-id; there are Kennung"),
        (b"id,Latitude (NAD27),Longitude (NAD27)\nA,1,2\n", "NAD27.* is not understood"),
        (b"id,x,y,crs\nA,1,2,site grid\n", "site grid, cannot be converted"),
        (b"id,wkt\nA,POINT (1)\n", "line 2: .* no position"),
        (b"PK\3\4 cut off", "damaged archive"),
        (b'{"features": [3]}', "damaged"),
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


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson", "kml", "zip", "kmz", "gpx", "gdb", "tab", "gml", "fgb"])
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
        write_layer(path, UTM, "EPSG:32632", driver={"kml": "KML", "gdb": "OpenFileGDB"}.get(suffix))
    before = sorted(tmp_path.rglob("*"))
    assert placed(path) == THERE
    assert sorted(tmp_path.rglob("*")) == before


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


def listed(path, text):
    """The towers, and the notes as one text."""
    path.write_text(text, encoding="utf-8")
    notes = []
    return read_towers(path, note=notes.append), " ".join(notes)


def test_the_other_columns_and_the_number_of_strings(tmp_path):
    rows = (
        "FID,id,Line,Voltage (kV),Asset ID,No. of strings,lat,lon",
        "0,T1,North,220,0071,6,47,9",
        "1,T2,North,,0072,six,48,9",
    )
    towers, notes = listed(tmp_path / "t.csv", "\n".join(rows))
    assert towers == [
        Tower("T1", (47, 9), (("Line", "North"), ("Voltage (kV)", "220"), ("Asset ID", "0071")), 6),
        Tower("T2", (48, 9), (("Line", "North"), ("Asset ID", "0072"))),
    ]
    assert "not a whole number, and was not used: line 3" in notes


def test_circuits_at_one_position_are_one_structure(tmp_path):
    rows = ["N1,17,3,47,9", "N2,17,3,47.00001,9", "N1,17,3,47,9", "N1,18,3,47.0001,9"]  # 1 m away, again, and 11 m
    (both, other), notes = listed(tmp_path / "t.csv", "\n".join(["line,tower,strings,lat,lon", *rows]))
    assert both == Tower("N1 17 / N2 17", (47, 9), (("line", "N1 / N2"),), 6, ("N1 17", "N2 17"))
    assert (other.id, other.names) == ("N1 18", ())
    assert "one structure" in notes


def test_a_structure_is_one_wherever_it_stands(tmp_path):
    rows = [f"A{n},{47 + n * 0.00101},9\nB{n},{47.00002 + n * 0.00101},9.00002" for n in range(50)]  # 2.7 m apart
    towers, _ = listed(tmp_path / "t.csv", "\n".join(["id,lat,lon", *rows]))
    assert [tower.names for tower in towers] == [(f"A{n}", f"B{n}") for n in range(50)]


def test_a_name_that_is_listed_twice_is_numbered(tmp_path):
    towers, notes = listed(tmp_path / "t.csv", "id,lat,lon\nA,1,2\nB,1,3\nA,1,4")
    assert [tower.id for tower in towers] == ["A", "B", "A (2)"]
    assert "A (2)" in notes


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("id,name|1,Alpha|2,Beta", ["Alpha", "Beta"]),
        ("No.,Tower|1,North gantry|2,T1", ["North gantry", "T1"]),
        ("id,Structure|1,Lattice|2,Monopole", ["1", "2"]),
        ("Line,Tower|A,1|,2|B,1", ["A 1", "A 2", "B 1"]),
    ],
)
def test_which_column_names_the_towers(tmp_path, rows, names):
    text = "\n".join(f"{row},{n or 'lat'},{n or 'lon'}" for n, row in enumerate(rows.split("|")))
    assert [tower.id for tower in listed(tmp_path / "t.csv", text)[0]] == names


def test_columns_in_any_language_can_be_named(tmp_path):
    (path := tmp_path / "t.csv").write_text("เสา,ลองจิจูด,ละติจูด (องศา)\n1,100.5,13.7", encoding="utf-8")
    read = understand_list(path)
    assert "--tower-position" in read.problem
    name, east, north = read.columns
    assert placed(path, [name], position_columns=[north, east]) == [("1", (13.7, 100.5))]


def test_merged_cells_and_a_hidden_sheet(tmp_path):
    book, notes = openpyxl.Workbook(), []
    old = book.create_sheet("Old")
    for row in (
        ["Line", "Tower", "At"],
        [None, None, "Lat", "Lon"],
        ["A", 1, 47, 9],
        [None, 2, 48, 9],
        ["B", 1, 49, 9],
    ):
        book.active.append(row)
    for row in (["id", "lat", "lon"], ["T9", 47, 9]):
        old.append(row)
    for cells in ("A1:A2", "B1:B2", "C1:D1", "A3:A4"):
        book.active.merge_cells(cells)
    old.sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert placed(tmp_path / "t.xlsx", note=notes.append) == [("A 1", (47, 9)), ("A 2", (48, 9)), ("B 1", (49, 9))]
    assert "'Old' is hidden" in notes[0]


def kml(*parts):
    document = f'<Document xsi:schemaLocation="undeclared">{"".join(parts)}</Document>'
    return f'<kml xmlns="http://www.opengis.net/kml/2.2">{document}</kml>'


def folder(name, *parts):
    return f"<Folder><name>{name}</name>{''.join(parts)}</Folder>"


def mark(name, north=None, more=""):
    at = f"<Point><coordinates>9,{north},0</coordinates></Point>" if north else ""
    return f"<Placemark><name>{name}</name>{more}{at}</Placemark>"


def test_a_kml_with_folders_for_each_line(tmp_path):
    fields = "<table><tr><td><table><tr bgcolor='#fff'><td>kV</td>\n<td>220</td></tr></table></td></tr></table>"
    span = mark("span", more="<LineString><coordinates>9,47 9,48</coordinates></LineString>")
    first = folder("Towers", mark("01", 47, f"<description><![CDATA[{fields}]]></description>"), mark("Legend"))
    line = r""""North" \ O'Neil"""
    text = kml(
        folder(line, folder("Spans", span), first),
        folder("South", folder("Spans", span), folder("Towers", mark("01", 48))),
    )
    (north, south), notes = listed(tmp_path / "t.kml", text)
    assert north == Tower(f"{line} 01", (47, 9), (("Listed under", line), ("kV", "220")))
    assert south[:2] == ("South 01", (48, 9))
    assert "'Legend'" in notes


def test_a_tower_goes_by_all_the_folders_that_tell_it_from_others(tmp_path):
    def part(name, north):
        return folder(name, folder("Torres", mark("1", north)))

    lines = folder("A", folder("Notes"), part("East", 47), part("West", 48)), folder("B", part("East", 49))
    towers, _ = listed(tmp_path / "t.kml", "\n" + kml(folder("Grid", *lines)))
    assert [tower.id for tower in towers] == ["A East 1", "A West 1", "B East 1"]


@pytest.mark.slow
def test_a_kml_with_hundreds_of_folders(tmp_path):
    text = kml(*(folder(f"L{line}", mark("1", 10 + line / 10)) for line in range(250)))
    towers, _ = listed(tmp_path / "t.kml", text)
    assert [tower[:2] for tower in towers] == [(f"L{n} 1", pytest.approx((10 + n / 10, 9))) for n in range(250)]


def test_a_tower_with_no_number_goes_by_the_maps_own(tmp_path):
    features = [point([9, 47], properties={"osm_id": 11}), point([9, 48], properties={"osm_id": 12, "ref": "12:30"})]
    towers, _ = listed(tmp_path / "t.geojson", collection(*features))
    assert [tower.id for tower in towers] == ["osm_id 11", "12:30"]


@pytest.mark.slow
@pytest.mark.parametrize(("stated", "encoding"), [("ANSI 1251", "cp1251"), (None, "utf-8")])
def test_a_shapefiles_code_page(tmp_path, stated, encoding):
    shapes, names = np.array([shapely.Point(9, 47).wkb], object), np.array(["Опора 1"], object)
    path = tmp_path / "t.shp"
    pyogrio.raw.write(path, shapes, [names], ["name"], geometry_type="Point", crs="EPSG:4326", encoding=encoding)
    for part in ("t.cpg", "t.shx"):
        (tmp_path / part).unlink()
    if stated:
        (tmp_path / "t.cpg").write_text(stated)
    assert placed(path if stated else tmp_path / "t.dbf") == [("Опора 1", (47, 9))]


def test_a_modern_datum_needs_no_shift_and_an_old_one_is_not_guessed(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,x,y\nT1,500000,3375541.733")  # on the central meridian, 114° east
    assert placed(path, crs="EPSG:4547") == [("T1", pytest.approx((30.5, 114), abs=1e-6))]
    with pytest.raises(InsulatorError, match="cannot be converted"):
        read_towers(path, crs="EPSG:2383")  # Xian 1980


def test_a_flight_route_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "route.kmz", "w") as archive:
        archive.writestr("wpmz/waylines.wpml", kml(mark("", 47)))
    with pytest.raises(InsulatorError, match=r"route\.kmz: .*flight route"):
        read_towers(tmp_path / "route.kmz")


def test_an_archive_that_inflates_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.kmz", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("doc.kml", bytes(101_000_000))
    tracemalloc.start()
    with pytest.raises(InsulatorError, match="unpacked, it is larger than the limit of 100 MB"):
        read_towers(tmp_path / "t.kmz")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5_000_000


@pytest.fixture
def address(monkeypatch):
    """That of a server of the test's own, which nothing may call."""
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(tower_layers, "_PATIENCE", 60)
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/x"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


LINKED_SYSTEM = '{"type": "FeatureCollection", "crs": {"type": "link", "properties": {"href": "@"}}, "features": []}'
VIRTUAL = '<OGRVRTLayer name="a"><SrcDataSource>/vsicurl/@</SrcDataSource></OGRVRTLayer>'


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.kml", kml("<NetworkLink><Link><href>@.kml</href></Link></NetworkLink>"), "links to another file"),
        ("t.geojson", LINKED_SYSTEM, "is a link"),
        ("t.geojson", LINKED_SYSTEM.replace("link", r"\u006cink"), "no towers"),  # which reaches GDAL
        ("t.kml", f"<OGRVRTDataSource>{VIRTUAL}</OGRVRTDataSource>", "damaged"),
        ("t.gml", "<OGRWFSDataSource><URL>@</URL></OGRWFSDataSource>", "damaged"),
    ],
)
def test_no_address_in_a_list_is_fetched(tmp_path, address, name, text, message):
    with pytest.raises(InsulatorError, match=message):
        listed(tmp_path / name, text.replace("@", address))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "names"),
    [
        ("lists/cgcs2000/towers.shp", ["T1"]),
        ("lists/kml-name-twice-in-line/towers.kml", ["T1", "T2", "T1 (2)"]),
        ("lists/shapefile-cpg-ansi/towers.shp", ["Pylône 1"]),
        ("towers/towers.kmz", ["T1", "T2"]),
        ("towers/osm.geojson", ["17", "18"]),
    ],
)
def test_lists_that_other_programs_wrote(shared, case, names):
    assert [tower.id for tower in read_towers(shared / "cases" / case)] == names
