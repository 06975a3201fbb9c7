"""Thresholds for the ways of running a model that validation during training does not use.

That validation makes one pass, because an untrained model sees strings everywhere and would revisit them all.
"""

from pathlib import Path

from mmengine import Config

from insulator.config.data import spec_of
from insulator.datasets.record import Dataset
from insulator.engine.checkpoint import read_checkpoint, write_checkpoint
from insulator.engine.loading import load_trained
from insulator.evaluation.detect import detect_all
from insulator.evaluation.thresholds import choose_thresholds


def calibrate(config: Config, dataset: Dataset, path: Path) -> None:
    """Choose each preset's thresholds on the validation photos, and store them in the checkpoint."""
    records, classes = dataset.splits["val"], dataset.classes
    if not records or not (config.get("presets") or spec_of(config, classes).second_pass):
        return
    trained, checkpoint = load_trained(config, path), read_checkpoint(path)
    for preset in trained.presets:
        found = detect_all(trained.detector(preset), records, classes)
        thresholds = choose_thresholds(records, found, classes)
        checkpoint["meta"]["thresholds"][preset] = {name: float(value) for name, value in thresholds.items()}
    write_checkpoint(path, **checkpoint)
