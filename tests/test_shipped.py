"""The weights in the package, as users meet them."""

import json
import shutil
import subprocess
import sys

import pytest

from insulator.cli.main import main
from insulator.config.load import load_config
from insulator.datasets.leaks.fingerprints import among
from insulator.datasets.load import load_dataset
from insulator.datasets.synthetic import write_scenes
from insulator.engine.checkpoint import read_checkpoint, write_checkpoint
from insulator.engine.loading import load_trained
from insulator.inference.exported import SHIPPED, load_exported


def test_the_export_and_the_checkpoint_are_run_alike():
    alone, configured = (load_trained(config, "insulator_rt") for config in (None, load_config("insulator_rt")))
    assert (alone.presets, configured.notes) == (configured.presets, ())
    assert load_exported(SHIPPED).description["fingerprints"] == alone.provenance["fingerprints"]
    for preset, spec in alone.presets.items():
        exported = load_exported(SHIPPED, preset).spec
        assert json.dumps(exported.to_dict(), sort_keys=True) == json.dumps(spec.to_dict(), sort_keys=True)
        assert set(spec.thresholds) == {"insulator", "broken", "flashover"}
    assert sum(path.stat().st_size for path in SHIPPED.parent.iterdir()) < 40e6


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "least"), [("default", 77.5), ("fast", 65)])
def test_inspect_finds_real_defects(preset, least, shared, tmp_path):
    """The first network was trained on these photos, so this guards the stages, and is no measure of accuracy.

    Without its examiner, `default` scores 76.
    """
    data, weakest = shared / "data/idid", ["--score", "0.05"] * (preset == "default")
    shutil.copytree(data / "images/val", tmp_path / "card")
    assert main(["inspect", str(tmp_path / "card"), "--out", str(tmp_path / "out"), "--preset", preset, *weakest]) == 0
    score = [sys.executable, shared / "bench/score.py", data, "val", tmp_path / "out/detections.json"]
    assert json.loads(subprocess.check_output(score))["mAP50"] > least


@pytest.mark.slow
def test_a_real_towers_missing_discs_are_listed_once_with_their_places(shared, tmp_path):
    assert main(["inspect", str(shared / "data/field/towers/photos"), "--out", str(tmp_path)]) == 0
    defects = json.loads((tmp_path / "defects.json").read_text())["defects"]
    assert sorted((each["disc"], each["discs"]) for each in defects if len(each["sightings"]) > 2) == [(6, 13), (7, 13)]


@pytest.mark.parametrize("name", ["idid", "cplid"])
def test_the_model_knows_its_training_photos_and_no_test_photo(name, shared):
    splits, stored = load_dataset(shared / "data" / name).splits, load_exported(SHIPPED).description["fingerprints"]
    assert all(among(splits["train"][:20] + splits["val"][:20], stored))
    assert not any(among(splits["test"], stored))


def test_fine_tuning_starts_from_the_shipped_weights(tmp_path):
    data = write_scenes(tmp_path / "data", counts={"train": 4, "val": 1})
    options = ["--data", data, "--size", 64, "--epochs", 1, "--batch-size", 4, "--work-dir", tmp_path / "run"]
    assert main(["train", "insulator_rt_finetune", *map(str, options)]) == 0
    name = "bbox_head.head_module.classes.0.1.weight"
    before, after = (
        read_checkpoint(path) for path in (SHIPPED.with_name("insulator_rt.pth"), tmp_path / "run/best.pth")
    )
    assert after["meta"]["classes"] == ["insulator", "broken"]
    assert 0 < (after["state_dict"][name] - before["state_dict"][name][:2]).abs().max() < 0.01


def test_a_checkpoint_whose_fast_was_one_pass_keeps_it(tmp_path):
    checkpoint = read_checkpoint(SHIPPED.with_name("insulator_rt.pth"))
    checkpoint["meta"]["presets"]["fast"].update(size=608, stages=[])
    write_checkpoint(tmp_path / "earlier.pth", **checkpoint)
    fast = load_trained(load_config("insulator_rt"), tmp_path / "earlier.pth").presets["fast"]
    assert (fast.size, fast.stages) == (608, ())
