import io
import shutil
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from insulator.datasets.get.sources import listed_splits
from insulator.datasets.get.unpack import BadArchiveError, unpack
from insulator.datasets.load import load_dataset
from insulator.datasets.read import read


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        if self.path != "/set.zip":
            return self.send_error(404)
        resumes = server.ranges and self.headers["Range"] and self.headers["If-Range"] == server.etag
        start = int(self.headers["Range"][6:-1]) if resumes else 0
        server.starts.append(start)
        self.send_response(206 if resumes else 200)
        self.send_header("ETag", server.etag)
        self.send_header("Content-Length", str(len(server.content) - start))
        self.end_headers()
        self.wfile.write(server.content[start : server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def archive(build, tmp_path):
    """Shaped like CPLID on GitHub."""
    for index in range(10):
        build.photo(f"Set-master/Defective_Insulators/images/{index}.jpg")
        for name in ("insulator", "defect"):
            build.voc(f"Set-master/Defective_Insulators/labels/{name}/{index}.xml", [(name, 10, 20, 50, 30)])
    return Path(shutil.make_archive(tmp_path / "cplid", "zip", build.root))


@pytest.fixture
def server(archive, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.etag, server.ranges, server.cut_at = archive.read_bytes(), '"1"', True, None
        server.starts, server.url = [], f"http://127.0.0.1:{server.server_port}/set.zip"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def test_a_download_is_credited_and_ready_to_train_on(server, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed = data("get", "cplid", "--url", server.url)
    assert (status, "Tao et al." in printed, "Terms:" in printed) == (0, True, True)
    assert "not the splits behind this project's figures" in printed
    dataset = load_dataset("data/cplid")
    assert (dataset.classes, dataset.notes) == (("insulator", "broken"), ())
    assert [len(records) for records in dataset.splits.values()] == [7, 1, 2]
    assert list(Path("data").iterdir()) == [Path("data/cplid")]
    assert "already exists" in data("get", "cplid", "--url", server.url)[1]
    assert server.starts == [0]


@pytest.mark.parametrize(("ranges", "etag", "start"), [(True, '"1"', 4999), (False, '"1"', 0), (True, '"2"', 0)])
def test_an_interrupted_download_resumes_if_it_can(server, data, tmp_path, ranges, etag, start):
    command = ("get", "cplid", "--url", server.url, "--out", tmp_path / "out")
    server.cut_at = 5000
    status, printed = data(*command)
    assert (status, "again to resume" in printed, (tmp_path / "out").exists()) == (1, True, False)
    server.cut_at, server.ranges, server.etag = None, ranges, etag
    assert data(*command)[0] == 0
    assert server.starts == [0, start]


def test_bad_answers_leave_nothing_behind(server, data, tmp_path):
    out = tmp_path / "data/cplid"
    assert "answered 404" in data("get", "cplid", "--url", server.url + "x", "--out", out)[1]
    server.content = b"<html>Sign in</html>"
    assert "not a whole zip or tar" in data("get", "cplid", "--url", server.url, "--out", out)[1]
    assert list(out.parent.iterdir()) == []


def test_sfid_comes_from_an_archive_and_keeps_its_split(build, data, tmp_path):
    assert "--archive FILE" in data("get", "sfid", "--out", tmp_path / "out")[1]
    build.yolo("train/a", "1 0.3 0.5 0.4 0.2")
    build.yolo("test/b")
    archive = Path(shutil.make_archive(tmp_path / "sfid", "gztar", tmp_path, "set"))
    assert data("get", "sfid", "--archive", archive, "--out", tmp_path / "out")[0] == 0
    box = (10, 20, 50, 30)
    assert build.boxes(tmp_path / "out") == {"train/a.jpg": [("broken", *box)], "test/b.jpg": [("insulator", *box)]}
    assert archive.exists()


def test_an_archive_with_problems_is_left_to_be_mended(build, data, tmp_path):
    build.yolo("train/a", "0 30 25 40 10")
    archive = shutil.make_archive(tmp_path / "sfid", "zip", build.root)
    status, printed = data("get", "sfid", "--archive", archive, "--out", tmp_path / "out")
    assert (status, f"{tmp_path}/out/labels/train/a.txt:1: pixel" in printed) == (1, True)
    assert (tmp_path / "out/labels/train/a.txt").read_text() == "0 30 25 40 10"


def test_listed_photos_go_to_their_splits_and_the_others_are_set_apart(build, data, tmp_path):
    first = {split: names[0] for split, names in listed_splits("cplid").items()}
    for name in (*first.values(), "new.jpg"):
        build.photo(f"Set-master/Defective_Insulators/images/{name}")
        build.voc(f"Set-master/Defective_Insulators/labels/defect/{name[:-4]}.xml", [("defect", 10, 20, 50, 30)])
    command = ("get", "cplid", "--archive", shutil.make_archive(tmp_path / "cplid", "zip", build.root), "--out")
    status, printed = data(*command, tmp_path / "out")
    assert (status, "lacks 845 of the 848 listed photos" in printed, "out-unlisted" in printed) == (0, True, True)
    assert set(build.boxes(tmp_path / "out")) == {f"{split}/{name}" for split, name in first.items()}
    assert build.boxes(tmp_path / "out-unlisted") == {"train/new.jpg": [("broken", 10, 20, 50, 30)]}
    shutil.rmtree(tmp_path / "out")
    assert "out-unlisted is in the way" in data(*command, tmp_path / "out")[1]


@pytest.mark.parametrize(("name", "counts"), [("idid", [240, 40, 60]), ("cplid", [592, 85, 171])])
def test_no_photo_or_flip_of_one_is_listed_twice(name, counts):
    lists = listed_splits(name).values()
    assert list(map(len, lists)) == counts
    assert len({Path(photo).stem.rstrip("hvd") for names in lists for photo in names}) == sum(counts)


@pytest.mark.parametrize("name", ["idid", "cplid"])
def test_the_lists_name_the_photos_behind_the_figures(shared, name):
    for split, names in listed_splits(name).items():
        assert names == sorted(path.name.split("_")[-1] for path in shared.glob(f"data/{name}/images/{split}/*"))


def test_idid_as_published_gives_the_files_behind_the_figures_without_their_flips(shared, data, tmp_path):
    archive = shutil.make_archive(tmp_path / "idid", "tar", shared / "data/samples", "supervisely")
    assert data("get", "idid", "--archive", archive, "--out", tmp_path / "out")[0] == 0
    dataset = read(tmp_path / "out").dataset()
    assert dataset.classes == ("insulator", "broken", "flashover")
    assert (len(dataset.splits["train"]), len(read(tmp_path / "out-unlisted").splits["train"])) == (10, 25)
    for record in dataset.splits["train"]:
        assert record.path.read_bytes() == (shared / "data/idid/images/train" / record.path.name).read_bytes()


@pytest.mark.parametrize("name", ["../escaped", "a\\..\\..\\escaped", "{}/escaped"])
def test_an_entry_that_leads_outside_is_refused(tmp_path, name):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("fine", "x")
        archive.writestr(name.format(tmp_path), "x")
    with pytest.raises(BadArchiveError, match="leads outside"):
        unpack(tmp_path / "a.zip", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [tmp_path / "a.zip"]


def test_links_and_oversized_archives_are_refused(tmp_path, archive, monkeypatch):
    link = tarfile.TarInfo("link")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as tarred:
        tarred.addfile(link, io.BytesIO())
    with pytest.raises(BadArchiveError, match="is a link"):
        unpack(tmp_path / "a.tar", tmp_path / "out")
    monkeypatch.setattr("insulator.datasets.get.unpack.MAX_BYTES", 1000)
    with pytest.raises(BadArchiveError, match="holds more than"):
        unpack(archive, tmp_path / "out")
    assert not (tmp_path / "out").exists()
