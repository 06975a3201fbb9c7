"""One small table is really trained. The tests then read, move and rebuild it."""

import csv
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from insulator.benchmark.code import code_of
from insulator.cli.main import main
from insulator.config.load import CONFIGS
from insulator.datasets.synthetic import write_scenes

FILES = {
    "tiny.py": f"""
_base_ = {str(CONFIGS / "yolov5s.py")!r}
image_size, epochs, batch_size = 64, 1, 4
model = dict(backbone=dict(widen_factor=0.125))
""",
    "twin.py": '_base_ = "tiny.py"',
    "student.py": '_base_ = "tiny.py"\ndistillation = dict(teacher=dict())',
    "broken.py": '_base_ = "tiny.py"\noptimizer = dict(lr=-1.0)',
    "longer.py": '_base_ = "tiny.py"\nepochs = 2',
    "mine.py": """
paper_columns = ["mAP50 (CPLID)"]
rows = [dict(config="tiny", paper=[96.7]), "twin.py", "student.py", "broken.py", "longer.py"]
""",
}


def benchmark(folder, data, *options):
    return main(["benchmark", str(folder / "mine.py"), "--data", str(data), *map(str, options)])


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return {row["Row"]: row for row in csv.DictReader(stream)}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("benchmark")
    for name, text in FILES.items():
        (folder / name).write_text(text)
    data = write_scenes(folder / "scenes", counts={"train": 8, "val": 3, "test": 5}, size=(96, 72))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("INSULATOR_COMMIT", "abc1234")
        patch.setattr("insulator.evaluation.timing._MOST_CALLS", 1)
        status = benchmark(folder, data, "--work-dir", folder / "work", "--rows", "broken", "student", "--jobs", 2)
    out = folder / "work" / "tables" / "mine-scenes"
    return SimpleNamespace(folder=folder, data=data, work=folder / "work", status=status, out=out)


@pytest.fixture
def elsewhere(done, tmp_path):
    """Rebuild from a copy of the results, with no checkpoint and with the data under another path."""
    data = shutil.copytree(done.data, tmp_path / "moved")
    for name in ("results", "timings"):
        shutil.copytree(done.work / name, tmp_path / "work" / name)

    def rebuild(*options):
        benchmark(done.folder, data, "--work-dir", tmp_path / "work", *options)
        return read(tmp_path / "work" / "tables" / "mine-moved" / "table.csv")

    return SimpleNamespace(rebuild=rebuild, data=data, work=tmp_path / "work")


def test_a_failing_row_costs_only_itself_and_the_exit_status(done):
    statuses = {name: row["Status"] for name, row in read(done.out / "table.csv").items()}
    assert statuses == {"tiny": "done", "twin": "done", "student": "done", "broken": "failed", "longer": "not run"}
    assert done.status == 1
    assert "broken failed: " in (done.out / "table.md").read_text()


def test_equal_rows_and_a_teacher_share_one_run(done):
    assert sorted(path.parent.name.split("-")[0] for path in done.work.rglob("best.pth")) == ["student", "tiny"]
    twin = read(done.out / "table.csv")["twin"]
    assert (twin["Gain low"], twin["Gain high"], twin["Verdict"]) == ("0.0", "0.0", "within noise")


def test_a_row_records_where_it_came_from(done):
    row = read(done.out / "table.csv")["tiny"]
    assert (row["Commit"], row["Pretraining"], row["Split"]) == ("abc1234", "none", "test")
    assert row["Schedule"].startswith("1 epochs, 64 px, batch 4")
    assert row["Paper mAP50 (CPLID)"] == "96.7"


def test_an_untrained_row_still_has_its_size(done):
    rows = read(done.out / "table.csv")
    assert (rows["longer"]["mAP50"], rows["longer"]["Parameters"]) == ("", rows["tiny"]["Parameters"])


def test_the_markdown_shows_each_figure(done):
    pictures = [path for path in done.out.iterdir() if path.suffix in (".png", ".jpg")]
    assert len(pictures) == 5
    for path in pictures:
        assert f"]({path.name})" in (done.out / "table.md").read_text()
        assert np.asarray(Image.open(path)).std() > 10


def test_results_alone_rebuild_the_table_and_nothing_is_trained_again(done, elsewhere):
    rebuilt, original = elsewhere.rebuild("--rows", "tiny", "student"), read(done.out / "table.csv")
    assert (rebuilt["tiny"], rebuilt["student"]) == (original["tiny"], original["student"])
    assert not (elsewhere.work / "runs").exists()


@pytest.mark.parametrize("change", ["label", "photo", "config"])
def test_a_change_ends_the_reuse(elsewhere, change, capsys):
    if change == "label":
        next(elsewhere.data.glob("labels/train/*")).write_text("0 0.5 0.5 0.2 0.2\n")
    if change == "photo":
        Image.new("RGB", (96, 72)).save(next(elsewhere.data.glob("images/test/*")))
    options = ["--cfg-options", "optimizer.lr=0.0005"] if change == "config" else []
    assert elsewhere.rebuild("--no-train", *options)["tiny"]["Status"] == "not run"
    assert ("optimizer.lr was 0.01 and is 0.0005" in capsys.readouterr().out) == (change == "config")


def test_a_result_of_other_code_is_marked_or_trained_again(done, elsewhere, monkeypatch, capsys):
    trained = []
    monkeypatch.setattr("insulator.benchmark.command.execute", lambda runs, jobs: trained.extend(runs) or {})
    monkeypatch.setattr("insulator.benchmark.plan.code_of", lambda *given: code_of(*given) | {"mmyolo": "9.9"})
    row = elsewhere.rebuild("--rows", "tiny", "--keep-older")["tiny"]
    assert row == read(done.out / "table.csv")["tiny"] | {"Status": "older code", "Code": "older"}
    table = (elsewhere.work / "tables/mine-moved/table.md").read_text()
    assert ("| tiny (older code) " in table, "tiny: its code differs in mmyolo." in table, trained) == (True, True, [])
    elsewhere.rebuild("--rows", "tiny", "--no-report")
    assert "is not reused: its code differs in mmyolo" in capsys.readouterr().out
    assert [(done.work / "runs" / run.name).exists() for run in trained] == [False]  # nor is its checkpoint resumed


def test_published_results_serve_unless_another_folder_is_named(elsewhere, tmp_path, monkeypatch):
    monkeypatch.setattr("insulator.benchmark.command.PUBLISHED", (elsewhere.work / "results").rename(tmp_path / "ours"))
    monkeypatch.setattr("insulator.benchmark.command.draw_figures", lambda *given: [])
    assert elsewhere.rebuild("--rows", "tiny")["tiny"]["Status"] == "done"
    assert not (elsewhere.work / "runs").exists()
    assert elsewhere.rebuild("--no-train", "--results", tmp_path / "mine")["tiny"]["Status"] == "not run"


def test_a_result_of_format_1_gives_the_table_that_it_gave(tmp_path, monkeypatch):
    """Commit 0107fdc wrote the result and `table.csv`, from the config and the drawn squares beside them."""
    monkeypatch.setattr("insulator.benchmark.command.cost_of", lambda *given: {})
    folder = Path(__file__).parents[1] / "released" / "benchmark"
    options = ["--no-train", "--results", folder, "--work-dir", tmp_path]
    assert benchmark(folder, folder / "squares", *options) == 0
    then, now = read(folder / "table.csv")["tiny"], read(tmp_path / "tables/mine-squares/table.csv")["tiny"]
    costs = ("Parameters", "GFLOPs", "Weights", "Latency", "FPS", "Timed with")
    assert now == {key: then[key] for key in then if key not in costs} | {"Status": "older code", "Code": "older"}
    assert len(list(tmp_path.glob("tables/mine-squares/*.png"))) == 4


def test_a_newer_or_damaged_result_is_refused(elsewhere, capsys):
    student, tiny = sorted((elsewhere.work / "results").iterdir())
    np.savez(tiny, facts=np.array(json.dumps({"version": 99}).encode()))
    student.write_bytes(student.read_bytes()[:200])
    assert elsewhere.rebuild("--no-train")["tiny"]["Status"] == "failed"
    error = capsys.readouterr().err
    assert f"{tiny}: result format 99 needs a newer version" in error
    assert f"{student}: damaged" in error
