"""A run's config.py, as today's code writes it and as the commits that name the files in `released/runs/` did."""

import shutil
from pathlib import Path

import pytest
from mmengine import Config

from insulator import apis
from insulator.config import load_config
from insulator.config.data import dataset_of
from insulator.config.expand import resolve
from insulator.core.errors import InsulatorError

RELEASED = Path(__file__).parents[1] / "released"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, scenes):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("insulator.evaluation.timing._MOST_CALLS", 1)
    shutil.copytree(scenes, "scenes")


@pytest.fixture
def record(tiny):
    config = load_config(tiny, {"data_root": "scenes"})
    resolve(config, dataset_of(config), Path("run")).dump("config.py")
    return Path("config.py")


def test_it_holds_the_settings_that_it_was_derived_from(record, tiny):
    assert load_config(record).to_dict() == load_config(tiny, {"data_root": "scenes", "work_dir": "run"}).to_dict()


def test_all_is_derived_anew_for_a_child_and_its_flags(record, child):
    config = load_config(child("image_size = 96", base=record.absolute()), {"data.rename.broken": None, "epochs": 40})
    resolved = resolve(config, dataset_of(config))
    assert (resolved.model.bbox_head.num_classes, resolved.model.data_preprocessor.size) == (1, 96)
    assert resolved.param_scheduler[-1].end == 80


def test_an_edit_counts_or_is_refused(record):
    text = record.read_text("utf-8")
    record.write_text(text.replace(" epochs=4", " epochs=9").replace("'run'", "'other'") + "seed = 5\n", "utf-8")
    config = load_config(record)
    assert (config.epochs, config.work_dir, config.seed) == (9, "other", 5)
    record.write_text(text.replace("'scenes'", "'moved'"), "utf-8")
    assert load_config(record).data_root == "moved"
    record.write_text(text.replace("max_epochs=4", "max_epochs=9"), "utf-8")
    with pytest.raises(InsulatorError, match=r"train_cfg was edited.* make the change in `settings`"):
        load_config(record)


@pytest.mark.parametrize("commit", ["0107fdc", "abd213d"])
def test_an_earlier_one_gives_the_same_model_and_recipe(commit):
    then = Config.fromfile(RELEASED / "runs" / f"{commit}.py")
    config = load_config(then.filename)
    now = resolve(config, dataset_of(config))
    for key in ("optim_wrapper", "param_scheduler", "randomness"):
        assert now[key] == then[key]
    assert now.model == then.model | dict(_scope_="mmyolo")
    assert now.train_dataloader.collate_fn == then.train_dataloader.collate_fn


@pytest.mark.slow
def test_an_earlier_one_tests_its_checkpoint():
    own = apis.test(RELEASED / "best.pth", RELEASED / "config.py", {"data_root": "scenes"})
    assert apis.test(RELEASED / "best.pth", RELEASED / "runs" / "0107fdc.py")["metrics"] == own["metrics"]


def test_an_earlier_one_trains_again(train, unbroken):
    train(Path("again"), config=RELEASED / "runs" / "abd213d.py").assert_equals(unbroken)
