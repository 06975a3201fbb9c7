from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from mmengine import Config

from insulator.benchmark.command import Options, fill_tables
from insulator.benchmark.cost import Costs, seconds_to_train
from insulator.benchmark.identity import Data, differences, settings
from insulator.benchmark.outcome import Outcome, tabulate
from insulator.benchmark.plan import FINISHED, Run, missing
from insulator.benchmark.report import sections
from insulator.benchmark.result import Result, load_result, save_result
from insulator.benchmark.scheduler import devices
from insulator.benchmark.table import PROTOCOLS, Row, Table, load_table, packaged_tables
from insulator.benchmark.worker import _recording, pretraining, schedule
from insulator.config.load import CONFIGS, load_config, teacher_config
from insulator.core.errors import InsulatorError
from insulator.evaluation.scored import Scored


def planned(key, folder=Path(), teacher=None, data="data"):
    config = Config(dict(image_size=64, seed=0))
    return Run(key, config, Data(data, data, data), folder / key, folder / f"{key}.npz", teacher=teacher)


def compared(base, *others):
    for other in others:
        other.versus = base
    return tabulate([base, *others])


@pytest.fixture
def outcome(photos):
    """A row that, with each of its seeds, finds the one box of so many of 100 photos."""

    def make(name, *counts, leaky=False, data="data", **config):
        facts = {"leaky": leaky, "notes": [], "history": [{"seconds": 60}], "split": "test", "thresholds_from": ""}
        results = {}
        for seed, count in enumerate(counts):
            pair = photos(*[([(0, 0, 0)], [(0, 0, 0, 0.9)] * (index < count)) for index in range(100)])
            results[planned(f"{count}{seed}", data=data)] = Result(
                Scored(*pair, ("a",), {"a": 0.5}).tally, None, [], facts
            )
        return Outcome(Row(name, Path("x.py")), config=Config(config), runs=list(results), results=results)

    return make


def test_a_gain_is_paired_so_it_shows_where_the_rows_own_intervals_overlap(outcome):
    base, slight, clear, worse = compared(outcome("base", 50), outcome("a", 51), outcome("b", 58), outcome("c", 42))
    assert [row["Verdict"] for row in (slight, clear, worse)] == ["within noise", "better", "worse"]
    assert clear["Gain"] == pytest.approx(800 / 101)
    assert clear["mAP50 low"] < base["mAP50 high"]


def test_seeds_that_disagree_make_the_same_gain_noise(outcome):
    _, row = compared(outcome("base", 50, 50, 50), outcome("a", 43, 58, 73))
    assert (row["Gain"], row["SD over seeds"]) == pytest.approx((800 / 101, 1500 / 101), abs=0.5)
    assert row["Verdict"] == "within noise"


@pytest.mark.parametrize(("counts", "warned"), [((50,), True), ((50, 51), False)])
def test_a_row_with_one_seed_beside_rows_with_several_is_pointed_out(outcome, counts, warned):
    rows = [outcome("base", 50, 52), outcome("a", *counts)]
    notes = sections(Table("t"), rows, tabulate(rows), "data")["main"].notes
    assert any("one seed" in note for note in notes) == warned


def test_no_gain_is_given_across_datasets(outcome):
    _, row = compared(outcome("base", 50), outcome("a", 90, data="other"))
    assert (row["Verdict"], "Gain" in row) == ("not comparable", False)


def test_a_gain_names_every_setting_that_differs_and_its_verdict_says_if_the_recipe_does(outcome):
    base = outcome("base", 50, model=dict(neck="A"))
    module, recipe = outcome("a", 90, model=dict(neck="B")), outcome("b", 90, model=dict(neck="B"), augment=dict(hue=0))
    figures = compared(base, module, recipe)
    assert [row["Verdict"] for row in figures[1:]] == ["better", "better, on another recipe"]
    assert sections(Table("t"), [base, module, recipe], figures, "data")["gains"].notes[1:] == [
        "a differs from base in these settings: model.neck is B, not A.",
        "b differs from base in these settings: model.neck is B, not A; augment.hue is 0, not 0.015.",
    ]


def test_a_table_has_its_papers_columns_in_their_order_with_ticks_and_marks(outcome):
    rows = [outcome("base", 50, leaky=True), outcome("a")]
    rows[1].row = replace(rows[1].row, paper={"mAP50 (SFID)": 89.65}, modules=("SE",))
    table = Table("t", paper_columns=("mAP50 (SFID)", "mAP50 (IDID)", "P (IDID)", "FPS"))
    assert sections(table, rows, tabulate(rows), "sfid")["main"].rows() == [
        ["Row", "SE", "mAP50", "Paper: mAP50 (SFID)", "Paper: FPS", "P", "R", "F1"],
        ("base (leaky)", "", "50.5 [40.6, 60.4]", "", "", "100.0", "50.0", "66.7"),
        ("a", "✓", "not run", "89.65", "", "", "", ""),
    ]


def test_a_saved_result_gives_the_same_figures_with_no_dataset_and_drops_only_what_changes_none(photos, tmp_path):
    hit, miss = (0, 0, 0), (0, 50, 50)
    pair = photos(
        ([hit], [(*hit, 0.3), (*miss, 0.4), (*miss, 0.1)]), ([hit, (1, 9, 9)], [(*hit, 0.9), (1, 70, 0, 0.6)])
    )
    scored = Scored(*pair, ("a", "b"), {"a": 0.5, "b": 0.5})
    save_result(scored, replace(scored, found=[each[:0] for each in scored.found]), {}, tmp_path / "a.npz")
    clear, fog, found, _ = load_result(tmp_path / "a.npz")
    assert (clear.metrics, clear.confusion.tolist()) == (scored.metrics, scored.confusion.tolist())
    assert clear.resampled["mAP50"].tolist() == scored.resampled["mAP50"].tolist()
    assert clear.matches["a"].scores.tolist() == pytest.approx([0.9, 0.4, 0.3])
    assert (fog.metrics["mAP50"], [len(each) for each in found]) == (0, [0, 2])


def test_a_teacher_is_trained_again_only_if_a_student_needs_its_missing_weights(tmp_path):
    teacher = planned("a", tmp_path)
    student = planned("b", tmp_path, teacher=teacher)
    teacher.target.touch()
    assert missing([student, teacher]) == [teacher, student]
    student.target.touch()
    assert missing([student, teacher]) == []


def test_a_run_that_is_trained_again_keeps_its_result_and_is_wanted_until_it_ends(tmp_path):
    run = planned("a", tmp_path)
    run.target.touch()
    run.restart()
    assert (missing([run]), run.result) == ([run], run.target)
    (run.work_dir / FINISHED).touch()
    assert missing([run]) == []


def test_processor_time_and_commits_add_up_over_an_interruption(tmp_path, monkeypatch):
    (work_dir := tmp_path / "run").mkdir()
    for commit, (start, end) in {"aaa": (5, 25), "bbb": (3, 10)}.items():
        monkeypatch.setattr("time.process_time", lambda start=start: start)
        with _recording(work_dir, commit) as record:
            monkeypatch.setattr("time.process_time", lambda end=end: end)
            (work_dir / "last.pth").touch()
    assert record == {"commits": ["aaa", "bbb"], "processor_seconds": 27}


def test_each_visible_gpu_is_a_device(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    assert devices() == [{"CUDA_VISIBLE_DEVICES": "5"}, {"CUDA_VISIBLE_DEVICES": "3"}]


def test_the_papers_tables_hold_every_ablation_and_baseline_and_so_does_the_table_of_all():
    configs = {row.config for name in packaged_tables() if name[-1].isdigit() for row in load_table(name).rows}
    assert configs == {CONFIGS / "yolov5s.py", *CONFIGS.glob("ablations/*.py"), *CONFIGS.glob("baselines/*.py")}
    assert {row.config for row in load_table("all").rows} == {*configs, CONFIGS / "insulator_rt_crops.py"}


def test_the_short_protocol_shortens_the_yolos_and_leaves_each_family_its_start():
    yolo, retinanet = load_config("yolov5s"), load_config("retinanet")
    short = [PROTOCOLS["short"].overrides(config) for config in (yolo, retinanet)]
    assert short == [dict(image_size=320, epochs=60), dict(image_size=320, epochs=12)]
    assert (pretraining(yolo), pretraining(retinanet)) == ("none", "resnet50.tv_in1k")
    assert PROTOCOLS["full"].overrides(yolo) == {}


@pytest.mark.parametrize(
    ("row", "paper"), [("insulator_yolo", "insulator_yolo_sfid"), ("ml_yolov5", "ml_yolov5_cplid")]
)
def test_on_its_papers_recipe_a_row_is_the_papers_config(row, paper, tmp_path):
    (tmp_path / "mine.py").write_text(f"_base_ = 'insulator::tables/_base_/{row}.py'\nrows = ['{row}']")
    (sheet,) = fill_tables([tmp_path / "mine.py"], Options(paper_recipe=True, report=False, results=tmp_path))
    assert differences(settings(sheet.outcomes[0].config), settings(load_config(paper))) == {}


def test_a_table_adds_its_rows_to_those_of_its_base(tmp_path):
    (tmp_path / "mine.py").write_text("_base_ = 'insulator::tables/ml_yolov5_2.py'\nrows = ['dsc']")
    table, paper = load_table(tmp_path / "mine.py"), load_table("ml_yolov5_2")
    assert replace(table, name=paper.name, rows=table.rows[:-1]) == paper
    assert (table.rows[-1].name, table.baseline, table.paper_recipe["image_size"]) == ("dsc", "YOLOv5s", 480)


def test_an_added_row_is_compared_with_the_nearest_row_that_it_inherits_from(tmp_path):
    (tmp_path / "parent.py").write_text("_base_ = 'insulator::ablations/ghostnetv2_se.py'")
    (tmp_path / "mine.py").write_text("_base_ = 'parent.py'")
    (tmp_path / "broken.py").write_text("_base_ = 'nothing.py'")
    table = load_table("insulator_yolo_4")
    added = [table.with_row(str(name)).rows[-1] for name in (tmp_path / "mine.py", tmp_path / "broken.py", "ssd")]
    assert [row.versus for row in added] == ["with SE", None, None]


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
    latencies = []
    for turn in (0, 0, 1, 0, 1):
        if (costs := Costs([tmp_path], "cpu")).is_due(config, turn):
            costs.measure(config)
        latencies.append(costs.of(config)["Latency"])
    assert latencies == [120, 120, 50, 50, 50]
    assert Costs([tmp_path / "new", tmp_path], None).of(config)["FPS"] == 20


def test_the_estimate_is_for_the_photos_that_are_still_to_be_shown(monkeypatch):
    config = load_config("yolov5s", {"image_size": 64, "epochs": 10, "model.backbone.widen_factor": 0.125})
    ticks = iter([0.0, 100.0, 101.0])  # a step of two images takes a second
    monkeypatch.setattr("insulator.benchmark.cost.time", SimpleNamespace(perf_counter=lambda: next(ticks)))
    assert seconds_to_train(config, photos=30, epochs_done=4) == 90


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
        ("rows = [dict(config='yolov5s', versus='x')]", "not the name of a row"),
        ("_base_ = 'nothing'", "no such table"),
        ("rows = [dict(config='yolov5s', modules='SE')]", "must be a list of names"),
        ("rows = [dict(config='yolov5s', paper=[1.0])]", "each of the 0 `paper_columns`"),
    ],
)
def test_a_wrong_table_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "wrong.py").write_text(text)
    with pytest.raises(InsulatorError, match=rf"wrong\.py.*{message}"):
        load_table(tmp_path / "wrong.py")
