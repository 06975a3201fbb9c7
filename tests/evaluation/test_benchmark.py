"""One small table is really trained. The tests then read, move and rebuild it."""

import csv
import json
import shutil
from contextlib import redirect_stdout
from importlib.metadata import version
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from insulator.benchmark.result import load_result
from insulator.benchmark.worker import train_and_test
from insulator.cli.main import main
from insulator.config.load import CONFIGS, load_config
from insulator.datasets.synthetic import write_scenes
from insulator.inference.boxes import Detections

pytestmark = pytest.mark.slow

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
    "variant.py": '_base_ = "tiny.py"\naugment = dict(hue=0.0)',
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
        with redirect_stdout(StringIO()) as printed:
            status = benchmark(folder, data, "--work-dir", folder / "work", "--rows", "broken", "student", "--jobs", 2)
    out = folder / "work" / "tables" / "mine-scenes"
    return SimpleNamespace(
        folder=folder, data=data, work=folder / "work", status=status, out=out, printed=printed.getvalue()
    )


@pytest.fixture
def elsewhere(done, tmp_path, monkeypatch):
    """Rebuild from a copy of the results, with no checkpoint and with the data under another path."""
    data, trained = shutil.copytree(done.data, tmp_path / "moved"), []
    shutil.copytree(done.work / "results", tmp_path / "work" / "results")
    monkeypatch.setattr("insulator.benchmark.report.draw_plots", lambda *given: [])
    monkeypatch.setattr("insulator.benchmark.command.seconds_to_train", lambda *given: 0)
    monkeypatch.setattr("insulator.benchmark.command.execute", lambda runs, jobs: trained.extend(runs) or {})

    def rebuild(*options):
        benchmark(done.folder, data, "--work-dir", tmp_path / "work", *options)
        return read(tmp_path / "work" / "tables" / "mine-moved" / "table.csv")

    return SimpleNamespace(rebuild=rebuild, data=data, work=tmp_path / "work", trained=trained)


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
    assert (f"torch {version('torch')}" in row["Versions"], float(row["Minutes"]) > 0) == (True, True)


def test_the_command_says_how_long_training_will_take_and_how_far_timing_is(done):
    assert done.printed.index("In all about") < done.printed.index("training; its log")
    assert "Measuring tiny: row 1 of 5, turn 2" in done.printed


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
    assert elsewhere.trained == []


def test_a_table_and_its_plots_need_no_dataset(done, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda figure, path, **options: path.touch())
    assert main(["benchmark", str(done.folder / "mine.py"), "--work-dir", str(done.work), "--out", str(tmp_path)]) == 1
    rebuilt, original = read(tmp_path / "mine-scenes/table.csv"), read(done.out / "table.csv")
    assert (rebuilt["student"], "Gain in fog low" in rebuilt["student"]) == (original["student"], True)
    assert len(list(tmp_path.glob("mine-scenes/*.png"))) == 4


def test_the_fog_is_that_of_the_fog_command(done, tmp_path, monkeypatch):
    def find_every_box(detector, records, classes):
        shown.extend(record.path.read_bytes() for record in records)
        return [Detections(each.boxes, np.ones(len(each.boxes), "f4"), each.labels) for each in records]

    shown, config = [], load_config(done.folder / "tiny.py", {"data_root": str(done.data)})
    monkeypatch.setattr("insulator.benchmark.worker.train", lambda *given, **options: None)
    monkeypatch.setattr("insulator.benchmark.worker.detect_all", find_every_box)
    run = shutil.copytree(next(done.work.glob("runs/tiny-*/")), tmp_path / "run")
    train_and_test(config, run, tmp_path / "tiny.npz", {"commit": ""})
    assert main(["data", "fog", str(done.data), "--out", str(tmp_path / "fog")]) == 0
    assert shown == [path.read_bytes() for path in sorted(tmp_path.glob("fog/images/test/*"))]
    clear, fog, *_ = load_result(tmp_path / "tiny.npz")
    assert clear.metrics["mAP50"] < fog.metrics["mAP50"] == 100


def test_a_config_of_ones_own_joins_the_table_with_a_warning_of_its_recipe(done, elsewhere, capsys):
    rows = elsewhere.rebuild("--rows", done.folder / "variant.py")
    assert (list(rows)[-1], [run.config.augment.hue for run in elsewhere.trained]) == ("variant", [0])
    assert "variant is trained on another recipe than tiny: augment.hue is 0.0, not 0.015" in capsys.readouterr().out


def test_retraining_goes_on_until_it_has_ended(elsewhere):
    elsewhere.rebuild("--rows", "tiny", "--retrain")
    assert elsewhere.rebuild("--rows", "tiny")["tiny"]["Status"] == "done"
    assert [run.target for run in elsewhere.trained] == 2 * [*elsewhere.work.glob("results/tiny-*")]


@pytest.mark.parametrize("change", ["label", "photo", "config"])
def test_a_change_ends_the_reuse(elsewhere, change, capsys):
    if change == "label":
        next(elsewhere.data.glob("labels/train/*")).write_text("0 0.5 0.5 0.2 0.2\n")
    if change == "photo":
        Image.new("RGB", (96, 72)).save(next(elsewhere.data.glob("images/test/*")))
    options = ["--cfg-options", "optimizer.lr=0.0005"] if change == "config" else []
    assert elsewhere.rebuild("--no-train", *options)["tiny"]["Status"] == "not run"
    assert ("optimizer.lr was 0.01 and is 0.0005" in capsys.readouterr().out) == (change == "config")


def test_a_result_from_before_a_change_of_ones_own_modules_is_marked_or_trained_again(elsewhere, monkeypatch, capsys):
    monkeypatch.setattr("insulator.benchmark.plan.own_files", lambda config: {"my_parts": "edited"})
    assert elsewhere.rebuild("--rows", "tiny", "--keep-older")["tiny"]["Status"] == "older code"
    assert "| tiny (older code) " in (elsewhere.work / "tables/mine-moved/table.md").read_text()
    assert elsewhere.trained == []
    elsewhere.rebuild("--rows", "tiny", "--no-report")
    assert "is not reused: your own modules or weights differ" in capsys.readouterr().out
    assert [run.target.exists() for run in elsewhere.trained] == [False]  # so the older result is kept


def test_published_results_serve_on_any_copy_of_their_data_unless_another_folder_is_named(
    done, elsewhere, tmp_path, monkeypatch
):
    published = (elsewhere.work / "results").rename(tmp_path / "ours")
    for module in ("command", "plan"):
        monkeypatch.setattr(f"insulator.benchmark.{module}.PUBLISHED", published)
    assert elsewhere.rebuild("--rows", "tiny")["tiny"]["Status"] == "done"
    for path in elsewhere.data.glob("images/*/*"):
        with Image.open(path) as photo:
            larger = photo.resize((192, 144))
        larger.save(path)
    row = elsewhere.rebuild("--rows", "tiny")["tiny"]
    assert (row, elsewhere.trained) == (read(done.out / "table.csv")["tiny"] | {"Status": "our copy"}, [])
    assert elsewhere.rebuild("--no-train", "--results", tmp_path / "mine")["tiny"]["Status"] == "not run"
    elsewhere.rebuild("--rows", done.folder / "variant.py")  # its baseline must see the same photos
    assert [run.name.partition("-")[0] for run in elsewhere.trained] == ["variant", "tiny"]
    (target := elsewhere.trained[1].target).parent.mkdir(exist_ok=True)
    next(published.glob("tiny-*")).copy(target)  # as if it had been trained
    rows = elsewhere.rebuild("--no-train")
    assert (rows["tiny"]["Status"], rows["student"]["Status"]) == ("done", "our copy")
    assert rows["student"]["Verdict"] == "not comparable"


@pytest.mark.parametrize(("form", "epochs"), [(1, 40), (2, 30)])
def test_an_earlier_format_is_reused_and_gives_the_table_that_it_gave(form, epochs, tmp_path, monkeypatch):
    """Commits 0107fdc and abd213d each wrote a result and a CSV, from the config and the drawn squares beside them."""
    monkeypatch.setattr("insulator.benchmark.command._measure", lambda *given: None)
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *given, **options: None)
    folder = Path(__file__).parents[1] / "released" / "benchmark"
    assert benchmark(folder, folder / "squares", "--epochs", epochs, "--results", folder, "--work-dir", tmp_path) == 0
    then, now = read(folder / f"table-{form}.csv")["tiny"], read(tmp_path / "tables/mine-squares/table.csv")["tiny"]
    assert then.keys() - now.keys() <= {
        "Size",
        "Parameters",
        "GFLOPs",
        "Weights",
        "Latency",
        "FPS",
        "Timed with",
        "Code",
    }
    assert {key: now[key] for key in then if key in now} == {key: then[key] for key in then if key in now}
    assert (tmp_path / "tables/mine-squares/detections.jpg").exists()
    assert not (tmp_path / "runs").exists()


def test_a_newer_or_damaged_result_is_refused(elsewhere, capsys):
    student, tiny = sorted(elsewhere.work.glob("results/*.npz"))
    np.savez(tiny, facts=np.array(json.dumps({"version": 99}).encode()))
    student.write_bytes(student.read_bytes()[:200])
    assert elsewhere.rebuild("--no-train")["tiny"]["Status"] == "failed"
    error = capsys.readouterr().err
    assert f"{tiny}: result format 99 needs a newer version" in error
    assert f"{student}: damaged" in error
