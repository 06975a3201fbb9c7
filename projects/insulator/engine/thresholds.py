"""The thresholds that validation during training cannot choose: those that a run inherits, and each preset's.

That validation makes one pass, because an untrained model sees strings everywhere and would revisit them all.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.datasets.record import Dataset
from insulator.engine.checkpoint import describe, read_checkpoint, thresholds_in, write_checkpoint
from insulator.engine.loading import load_trained
from insulator.evaluation.detect import detect_all
from insulator.evaluation.thresholds import choose_thresholds

LEAST_BOXES, LEAST_PHOTOS = 30, 10  # in validation, to replace a threshold that a class came with


def kept_thresholds(config: Config, dataset: Dataset, start: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The changes to `config` that keep those thresholds of the checkpoint `start` that validation says little about.

    Also returns notes on those, and on the classes that validation knows nothing of.
    """
    head = (config.model.get("bbox_head") or {}).get("type")
    same_scores = "model" not in start or (start["model"].get("bbox_head") or {}).get("type") == head
    stored, stated = thresholds_in(start) if same_scores else {}, config.inference.get("thresholds") or {}
    notes, kept, settings = [], [], {}
    for label, name in enumerate(dataset.classes):
        counts = [count for record in dataset.splits["val"] if (count := int((record.labels == label).sum()))]
        if name in stated or (sum(counts) >= LEAST_BOXES and len(counts) >= LEAST_PHOTOS):
            continue
        if name in stored.get("default", ()):
            kept.append(name)
            notes.append(
                f"{name} keeps its threshold of {stored['default'][name]:g} from {config.load_from}: validation has "
                f"{sum(counts)} of its boxes on {len(counts)} photos, and needs {LEAST_BOXES} on {LEAST_PHOTOS}"
            )
        elif not counts and dataset.splits["val"]:
            notes.append(f"no validation photo has a box of {name}, so it gets no score and the default threshold")
    if kept:
        for preset, changes in {**(config.get("presets") or {}), "default": config.inference}.items():
            theirs = stored.get(preset) or stored["default"]
            own = (changes or {}).get("thresholds", stated) or {}
            section = "inference" if preset == "default" else f"presets.{preset}"
            settings[f"{section}.thresholds"] = {name: theirs[name] for name in kept if name in theirs} | own
    return settings, notes


def calibrate(config: Config, resolved: Config, dataset: Dataset, path: Path) -> None:
    """Choose each preset's thresholds on the validation photos, and store them in the checkpoint."""
    records, classes, saving = dataset.splits["val"], dataset.classes, resolved.to_dict()["default_hooks"]["checkpoint"]
    if not records or not (saving["presets"] or saving["spec"]["stages"]):
        return
    trained, checkpoint = load_trained(config, path), read_checkpoint(path)
    presets = {"default": saving["spec"], **saving["presets"]}
    for name, spec in presets.items():
        found = detect_all(trained.detector(name), records, classes)
        spec["thresholds"] = choose_thresholds(records, found, classes) | spec["thresholds"]
    checkpoint["meta"] |= describe(resolved, presets)
    write_checkpoint(path, **checkpoint)
