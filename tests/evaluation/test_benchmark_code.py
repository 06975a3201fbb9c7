"""Which edits make a benchmark's result one of other code."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import insulator
from insulator.benchmark.cost import cost_of
from insulator.benchmark.identity import data_digest, file_digest
from insulator.benchmark.plan import code_of_run
from insulator.benchmark.source import parse
from insulator.config.load import load_config
from insulator.datasets.record import Dataset, Record

PACKAGE = Path(insulator.__file__).parent
OWN = '''"""A layer."""
from own_parts.scales import SCALE

def twice(x: int):
    if x < 0:
        raise ValueError("negative")
    return SCALE * x
'''


@pytest.fixture
def edit(monkeypatch):
    """Change what the benchmark reads of a file, and not the file."""

    def change(start, new):
        def edited(text, package):
            return parse(text.replace(start.encode(), new.encode()), package)

        assert any(start in path.read_text("utf-8") for path in PACKAGE.rglob("*.py"))
        monkeypatch.setattr("insulator.benchmark.code.parse", edited)

    return change


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_parts").mkdir()
    (tmp_path / "own_parts/scales.py").write_text("import yaml\nSCALE = yaml.safe_load('2')\nUNUSED = 1\n")
    (tmp_path / "own_layers.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    yield load_config("yolov5s", {"custom_imports": dict(imports=["own_layers"])})
    for name in ("own_layers", "own_parts", "own_parts.scales"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    ("start", "changed"),
    [
        ("class WeightedBiFPN(", {"insulator_yolo_sfid"}),
        ("class CIoUNWDLoss(", {"yolov5s", "insulator_yolo_sfid"}),
        ("class WeightAverageHook(", {"yolov5s", "insulator_yolo_sfid"}),  # known only by its name
        ("def draw_figures(", set()),
    ],
)
def test_an_edit_bears_only_on_the_rows_that_reach_it(edit, start, changed):
    configs = {name: load_config(name) for name in ("yolov5s", "insulator_yolo_sfid")}
    before = {name: code_of_run(config) for name, config in configs.items()}
    edit(start, f"@edited\n{start}")
    assert {name for name, config in configs.items() if code_of_run(config) != before[name]} == changed


def test_a_row_follows_the_repairs_and_versions_of_the_libraries_that_it_uses():
    plain, pretrained = code_of_run(load_config("yolov5s")), code_of_run(load_config("insulator_rt"))
    assert {"insulator.compat.bf16", "insulator.compat.ops", "mmyolo", "torch"} <= set(plain)
    assert ("timm" in plain, "timm" in pretrained, "yaml" in plain) == (False, True, False)


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("own_layers.py", "SCALE * x", "(\n SCALE*x  # a comment\n)", False),
        ("own_layers.py", "A layer.", "Another layer.", False),
        ("own_layers.py", "x: int", "x: float", False),
        ("own_layers.py", '"negative"', '"under zero"', False),
        ("own_layers.py", "SCALE * x", "SCALE + x", True),
        ("own_layers.py", "x < 0", "x < 0.0", True),
        ("own_parts/scales.py", "'2'", "'3'", True),
        ("own_parts/scales.py", "UNUSED = 1", "UNUSED = 2", False),
        ("own_parts/scales.py", "UNUSED = 1", "yaml.patched = 1", True),
    ],
)
def test_a_users_module_counts_by_what_it_does(own, tmp_path, file, old, new, counts):
    before = code_of_run(own)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert (code_of_run(own) != before) == counts
    assert before["yaml"] == sys.modules["yaml"].__version__


def test_shipped_weights_count_by_content():
    shipped = PACKAGE / "weights" / "insulator_rt.pth"
    assert code_of_run(load_config("insulator_rt_finetune"))[shipped.name] == file_digest(shipped)


def test_a_size_and_latency_follow_the_networks_code_but_not_trainings(edit, tmp_path, monkeypatch):
    readings, config = iter([10.0, 20.0]), load_config("demo")
    monkeypatch.setattr("insulator.benchmark.cost._measure", lambda *given: ({}, next(readings)))
    latencies = [cost_of(config, "cpu", tmp_path, 0)["Latency"]]
    for start in ("class WeightAverageHook(", f"class {config.model.bbox_head.type}("):
        edit(start, f"@edited\n{start}")
        latencies.append(cost_of(config, "cpu", tmp_path, 0)["Latency"])
    assert latencies == [10, 10, 20]


def test_the_digits_of_a_label_file_do_not_count():
    record = Record(Path(__file__), 9, 9, np.float32([[0, 1, 5, 6]]), np.int64([0]))
    same, near, other = (
        data_digest(Dataset(("a",), {"train": [replace(record, boxes=record.boxes - shift)]}))
        for shift in (0, 0.0003, 0.1)
    )
    assert same == near != other
