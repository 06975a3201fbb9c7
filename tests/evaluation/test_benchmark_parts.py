from dataclasses import replace
from pathlib import Path

import pytest
from mmengine import Config

from insulator.benchmark.cost import cost_of
from insulator.benchmark.identity import settings
from insulator.benchmark.outcome import Outcome, tabulate
from insulator.benchmark.plan import Run
from insulator.benchmark.provenance import schedule
from insulator.benchmark.result import Result
from insulator.benchmark.scheduler import devices, missing
from insulator.benchmark.sections import sections
from insulator.benchmark.table import Row, Table, load_table, packaged_tables
from insulator.config.load import CONFIGS, load_config, teacher_config
from insulator.core.errors import InsulatorError
from insulator.evaluation.scored import Scored


def planned(key, folder=Path(), teacher=None):
    config = Config(dict(image_size=64, seed=0))
    return Run(key, config, None, "data", folder / key, folder / f"{key}.npz", teacher)


@pytest.fixture
def outcome(photos):
    """A row that, with each of its seeds, finds the one box of so many of 100 photos."""

    def make(name, *counts, epochs=1, leaky=False):
        facts = dict.fromkeys(("schedule", "pretraining", "hardware", "commit", "split", "thresholds_from"), "")
        facts |= {"leaky": leaky, "notes": [], "history": [{}] * epochs}
        results = {}
        for seed, count in enumerate(counts):
            pair = photos(*[([(0, 0, 0)], [(0, 0, 0, 0.9)] * (index < count)) for index in range(100)])
            scored = Scored(*pair, ("a",), {"a": 0.5})
            results[planned(f"{count}{seed}")] = Result(scored, facts)
        return Outcome(Row(name, Path("x.py"), "base", {}, ""), runs=list(results), results=results)

    return make


def test_a_gain_is_paired_so_it_shows_where_the_rows_own_intervals_overlap(outcome):
    base, slight, clear, worse = tabulate([outcome("base", 50), outcome("a", 51), outcome("b", 58), outcome("c", 42)])
    assert [row["Verdict"] for row in (slight, clear, worse)] == ["within noise", "better", "worse"]
    assert clear["Gain"] == pytest.approx(800 / 101)
    assert clear["mAP50 low"] < base["mAP50 high"]


def test_seeds_that_disagree_make_the_same_gain_noise(outcome):
    _, row = tabulate([outcome("base", 50, 50, 50), outcome("a", 43, 58, 73)])
    assert (row["Gain"], row["SD over seeds"]) == pytest.approx((800 / 101, 1500 / 101), abs=0.5)
    assert row["Verdict"] == "within noise"


@pytest.mark.parametrize(("counts", "warned"), [((50,), True), ((50, 51), False)])
def test_a_row_with_one_seed_beside_rows_with_several_is_pointed_out(outcome, counts, warned):
    rows = [outcome("base", 50, 52), outcome("a", *counts)]
    notes = sections(Table("t", "T", (), (), ""), rows, tabulate(rows), "data")[0].notes
    assert any("one seed" in note for note in notes) == warned


def test_no_gain_is_given_across_schedules(outcome):
    _, row = tabulate([outcome("base", 50), outcome("a", 90, epochs=2)])
    assert (row["Verdict"], "Gain" in row) == ("not comparable", False)


def test_leaky_rows_are_marked_and_the_papers_figure_stands_beside_ours(outcome):
    rows = [outcome("base", 50, leaky=True), outcome("a")]
    rows[1].row = replace(rows[1].row, paper={"mAP50 (SFID)": 89.65})
    accuracy, by_class, *_ = sections(Table("t", "T", (), ("mAP50 (SFID)",), ""), rows, tabulate(rows), "data")
    assert by_class.rows()[2] == ("a", "not run")
    assert [row[:3] for row in accuracy.rows()][::2] == [
        ["Row", "mAP50", "Paper: mAP50 (SFID)"],
        ("a", "not run", "89.65"),
    ]
    assert accuracy.columns["Row"][0] == "base (leaky)"


def test_a_teacher_is_trained_again_only_if_a_student_needs_its_missing_weights(tmp_path):
    teacher = planned("a", tmp_path)
    student = planned("b", tmp_path, teacher=teacher)
    teacher.result.touch()
    assert missing([student, teacher]) == [teacher, student]
    student.result.touch()
    assert missing([student, teacher]) == []


def test_each_visible_gpu_is_a_device(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    assert devices() == [{"CUDA_VISIBLE_DEVICES": "5"}, {"CUDA_VISIBLE_DEVICES": "3"}]


def test_weights_count_by_content(tmp_path):
    for name, content in {"a.pth": "one", "b.pth": "one", "c.pth": "two"}.items():
        (tmp_path / name).write_text(content)
    a, b, c = (settings(Config(dict(model=dict(weights=str(path))))) for path in sorted(tmp_path.iterdir()))
    assert a == b != c


def test_the_packaged_tables_hold_every_ablation_and_baseline_on_one_schedule():
    configs = {row.config for name in packaged_tables() if name != "headline" for row in load_table(name).rows}
    assert configs == {CONFIGS / "yolov5s.py", *CONFIGS.glob("ablations/*.py"), *CONFIGS.glob("baselines/*.py")}
    assert len({(config.epochs, config.image_size) for config in map(load_config, configs)}) == 1


def test_ml_yolov5_learns_from_the_m_yolov5m_row():
    teacher = teacher_config(load_config("ablations/ml_yolov5"))
    assert settings(teacher) == settings(load_config("ablations/m_yolov5m"))


def test_a_schedule_says_when_training_saw_crops():
    whole, cropped = (load_config("yolov5s", {"augment.crop": share}) for share in (1.0, 0.7))
    assert schedule(whole, 9).startswith("9 epochs, 640 px, batch 16")
    assert schedule(cropped, 9).startswith("9 epochs, 640 px in crops of 448, batch 16")


def test_a_rows_latency_is_its_fastest_turn_and_is_measured_once(tmp_path, monkeypatch):
    readings, config = iter([120.0, 50.0]), load_config("demo")
    monkeypatch.setattr("insulator.benchmark.cost.network_ms", lambda network, size: next(readings))
    costs = [cost_of(config, "cpu", tmp_path, turn) for turn in (0, 0, 1, 0, 1)]
    assert [cost["Latency"] for cost in costs] == [120, 120, 50, 50, 50]
    assert costs[-1]["FPS"] == 20


def test_a_row_names_a_packaged_config_as_train_does_and_the_users_own_file_comes_first(tmp_path):
    (tmp_path / "mine.py").write_text("rows = ['yolov7_tiny', 'mfpn.py', 'dsc']")
    (tmp_path / "dsc.py").touch()
    found = [row.config for row in load_table(tmp_path / "mine.py").rows]
    assert found == [CONFIGS / "baselines/yolov7_tiny.py", CONFIGS / "ablations/mfpn.py", tmp_path / "dsc.py"]


def test_a_table_saved_by_notepad_reads_the_same(tmp_path):
    (tmp_path / "mine.py").write_text("title = 'é'\nrows = ['yolov5s']\n", encoding="utf-8-sig", newline="\r\n")
    table = load_table(tmp_path / "mine.py")
    assert (table.title, [row.config for row in table.rows]) == ("é", [CONFIGS / "yolov5s.py"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rows = [", "SyntaxError"),
        ("title = 'x'", "`rows` is missing"),
        ("rows = 'yolov5s.py'", "must be a list"),
        ("rows = ['yolov5s', 'nothing']", "row 2: no config nothing.py"),
        ("rows = ['yolov5s', 'yolov5s.py']", "two rows are named 'yolov5s'"),
        ("rows = [dict(config='yolov5s', nmae='x')]", "unknown key `nmae`"),
        ("rows = [dict(config='yolov5s', versus='x')]", "not the name of a row above"),
        ("rows = [dict(config='yolov5s', paper=[1.0])]", "each of the 0 `paper_columns`"),
    ],
)
def test_a_wrong_table_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "wrong.py").write_text(text)
    with pytest.raises(InsulatorError, match=rf"wrong\.py.*{message}"):
        load_table(tmp_path / "wrong.py")
