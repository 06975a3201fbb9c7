"""Which changes make a benchmark's run another run, and that the published results are found and shown."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from mmengine import Config

import insulator
from insulator.benchmark.command import Options, fill_tables
from insulator.benchmark.identity import Data, differences, file_digest, own_files, settings
from insulator.benchmark.plan import PUBLISHED
from insulator.benchmark.result import read_facts
from insulator.benchmark.table import PROTOCOLS
from insulator.config.load import load_config
from insulator.datasets.record import Dataset, Record

OWN = '''"""A layer."""
import yaml
from own_parts import scales

def twice(x):
    return scales.SCALE * x
'''


@pytest.fixture
def own(tmp_path, monkeypatch):
    (tmp_path / "own_parts").mkdir()
    (tmp_path / "own_parts/scales.py").write_text("from .base import BASE\nSCALE = 2 * BASE\n")
    (tmp_path / "own_parts/base.py").write_text("BASE = 1\n")
    (tmp_path / "own_parts/unused.py").write_text("UNUSED = 1\n")
    (tmp_path / "own_layers.py").write_text(OWN)
    monkeypatch.syspath_prepend(tmp_path)
    yield Config(dict(custom_imports=dict(imports=["own_layers"])))
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


@pytest.mark.parametrize(
    ("file", "old", "new", "counts"),
    [
        ("own_layers.py", "scales.SCALE * x", "(\n scales.SCALE*x  # a comment\n)", False),
        ("own_layers.py", "SCALE * x", "SCALE + x", True),
        ("own_parts/base.py", "1", "3", True),
        ("own_parts/unused.py", "1", "2", False),
    ],
)
def test_a_users_modules_count_as_far_as_they_are_imported(own, tmp_path, file, old, new, counts):
    before = own_files(own)
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    assert (own_files(own) != before) == counts
    assert set(before) == {"own_layers", "own_parts.scales", "own_parts.base"}


def test_a_class_that_is_named_by_its_path_counts_and_a_librarys_does_not(own):
    model = dict(type="mmdet.RetinaNet", neck=[dict(type="own_parts.base.Neck"), dict(type="torch.nn.Identity")])
    assert set(own_files(Config(dict(model=model)))) == {"own_parts.base"}


def test_shipped_weights_count_by_content():
    shipped = Path(insulator.__file__).with_name("weights") / "insulator_rt.pth"
    assert own_files(Config(dict(load_from="insulator_rt"))) == {shipped.name: file_digest(shipped)}


def test_other_weights_count_by_content(tmp_path):
    for name, content in {"a.pth": "one", "b.pth": "one", "c.pth": "two"}.items():
        (tmp_path / name).write_text(content)
    a, b, c = (settings(dict(model=dict(weights=str(path)))) for path in sorted(tmp_path.iterdir()))
    assert a == b != c


@pytest.mark.parametrize(
    ("changes", "counts"),
    [
        ({"augment.flip": 0.5, "inference.enhancement": None, "data.rename": {"a": "b"}, "cache_gb": 1.0}, False),
        ({"augment.flip": 0.0}, True),
        ({"ema_window": None}, True),
        ({"inference.enhancement": {}}, True),
        ({"model.backbone.act_cfg": None}, True),
    ],
)
def test_a_setting_counts_if_it_changes_the_run(changes, counts):
    assert (settings(load_config("yolov5s", changes)) != settings(load_config("yolov5s"))) == counts


def test_a_stored_result_outlives_a_new_setting_but_not_a_new_default(monkeypatch):
    stored, config = settings(load_config("yolov5s")), load_config("yolov5s").to_dict()
    defaults = {"windows": None, "workers": 2, "ema_window": 0.2}
    monkeypatch.setattr("insulator.benchmark.identity._defaults", lambda: defaults)
    assert differences(settings(stored), settings(config | defaults)) == {"ema_window": (0.05, 0.2)}


def data(name="a.jpg", size=(8, 6), shift=0.0, label=0):
    record = Record(Path(name), *size, np.float32([[0, 1, 5, 6]]) - shift, np.int64([label]))
    return Data.of(Dataset(("a", "b"), {"train": [record]}), "data")


def test_the_digits_of_a_label_file_do_not_count_and_a_copy_at_another_size_is_kin(monkeypatch):
    monkeypatch.setattr("insulator.benchmark.identity.file_digest", lambda path: "")
    assert data().key == data(shift=0.0003).key != data(shift=0.1).key
    assert data().kin == data("normal_a.png", size=(16, 12)).kin
    assert data().kin not in (data("fogged_a.jpg").kin, data(size=(8, 4)).kin, data(label=1).kin)


@pytest.mark.slow
def test_every_published_result_belongs_to_a_packaged_row():
    shown = set()
    for protocol in PROTOCOLS:
        for sheet in fill_tables(["all"], Options(protocol=protocol, results=PUBLISHED, report=False)):
            assert [each.failure for each in sheet.outcomes if each.failure] == []
            shown |= {run.result for each in sheet.outcomes for run in each.results}
    assert shown == set(PUBLISHED.glob("*.npz")), "a packaged config has changed: train that row again"
    for path in shown:
        facts = read_facts(path)
        assert "/" not in repr(facts).replace("://", "").replace("images/s", ""), f"{path} names a path"
        assert "dirty" not in facts["commit"]


@pytest.mark.slow
def test_the_page_of_results_is_current():
    publish = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "publish.py"))
    text = publish["PAGE"].read_text("utf-8")
    assert publish["GENERATED"].search(text)
    assert publish["page"](text) == text, "run python benchmarks/publish.py"
