"""A run's config.py. MMEngine reads its derived keys, and we read `settings`, from which they were derived."""

import zlib
from pathlib import Path
from typing import Any

from insulator.compat.configs import listed
from insulator.config.data import settings_from
from insulator.config.values import ABSENT, Values, nested, overlay, value_at, without
from insulator.core.errors import InsulatorError

_OF_ONE_START = ("resume", "launcher", "experiment_name")
_FOR_BOTH = ("work_dir", "import_paths")  # these mean the same to MMEngine and to us, so they may be edited


def is_record(values: Values) -> bool:
    return value_at(values, "default_hooks.checkpoint.type") == "RunCheckpointHook"


def as_record(derived: Values, settings: Values) -> Values:
    record = derived | dict(settings=without(settings, *_OF_ONE_START))
    return record | dict(checksums=_checksums(record))


def settings_of_record(record: Values, path: Path) -> tuple[Values, Values]:
    """The run's settings, and those that stand beside them in the file."""
    if "settings" not in record:
        return _earlier_settings(record), {}
    then, now = record.get("checksums") or {}, _checksums(record)
    edited = [key for key in then if now.get(key) != then[key]]
    if edited and "settings" not in edited:  # both change when a path is replaced throughout the file
        raise InsulatorError(
            f"{path}: {edited[0]} was edited, but is derived anew from `settings`, so that would do nothing: "
            "make the change in `settings` too"
        )
    return record["settings"], without(record, "settings", "checksums", *_OF_ONE_START, *then)


def _checksums(record: Values) -> dict[str, int]:
    parts = without(record, *_OF_ONE_START, *_FOR_BOTH, "train_dataloader.dataset.cache_dir")
    return {key: _checksum(value) for key, value in parts.items()}


def _checksum(value: Any) -> int:
    """Of what the file shows, so that it is the same before writing and after reading."""
    if isinstance(value, dict):
        value = sorted((str(key), _checksum(item)) for key, item in value.items())
    elif isinstance(value, list | tuple):
        value = list(map(_checksum, value))
    return zlib.crc32(str(value).encode(errors="replace"))


def _earlier_settings(record: Values) -> Values:
    """The migration of a config.py that has no `settings`. It knows only what those releases wrote."""
    saving, loader = record["default_hooks"]["checkpoint"], record["train_dataloader"]
    window = [hook["window"] for hook in record["custom_hooks"] if hook["type"] == "WeightAverageHook"]
    ours = ("ProgressHook", "SharedBuffersHook", "WeightAverageHook", "DetectionMetric")
    derived = {
        "": "val_cfg test_cfg launcher model_wrapper_cfg experiment_name resume default_scope optim_wrapper.type",
        "default_hooks.checkpoint.": "type resume size_from_flag spec presets load_from",
        "model.data_preprocessor.": "type size padded_targets",
        "train_cfg.": "type graph compile",
        "train_dataloader.": "sampler collate_fn",
        "train_dataloader.dataset.": "type source spec synthetic cache_gb cache_dir threads",
        "val_dataloader.": "dataset",
        "test_dataloader.": "dataset",
    }
    moved = {
        "inference.thresholds": saving["spec"]["thresholds"],
        "synthetic": loader["dataset"].get("synthetic"),
        "load_from": saving.get("load_from"),
        "ema_window": window[0] if window else None,
        "schedule.written_for": record["train_cfg"]["max_epochs"],
        "cache_gb": loader["dataset"].get("cache_gb", ABSENT),
        "augment": value_at(loader, "collate_fn.augment", ABSENT),
        "compile": record["train_cfg"]["compile"],
    }
    parts = {
        key: [part for part in listed(record.get(key)) if part.get("type") not in ours]
        for key in ("custom_hooks", "val_evaluator", "test_evaluator")
    }
    described = settings_from({"default": saving["spec"], **saving.get("presets", {})}, loader["dataset"]["source"])
    rest = without(record, *(section + key for section, keys in derived.items() for key in keys.split()))
    return overlay(overlay(described, nested(moved)), rest | parts)
