"""Scoring a checkpoint or an export on a split, through the same detector that inspection runs."""

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mmengine import Config
from torch import nn

from insulator.config.data import dataset_of, source_of
from insulator.config.load import flags_of, stored_config
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.datasets.leaks.fingerprints import among
from insulator.datasets.record import Dataset
from insulator.engine.device import hardware
from insulator.engine.loading import build_model, build_stored, load_trained
from insulator.evaluation.console import print_report
from insulator.evaluation.detect import score_split, split_to_score
from insulator.evaluation.outputs import PICTURE_SUFFIX, keep_out_of_dataset, spread, write_found, write_pictures
from insulator.evaluation.plots import plot_confusion, plot_precision_recall
from insulator.evaluation.timing import network_ms, photo_ms
from insulator.inference.detector import Detector
from insulator.inference.exported import SHIPPED_PRESETS, SUFFIXES, load_exported
from insulator.models.size import measure, weights_mb

FORMAT_VERSION = 1
_EXAMPLES = 16  # pictures, unless all are asked for


class _Model(NamedTuple):
    path: Path
    detector: Detector
    module: nn.Module  # for counting parameters and FLOPs
    weights_mb: float
    runtime: str
    hardware: str
    config: Config
    fingerprints: str
    notes: tuple[str, ...] = ()


def run_test(
    config: Config | None,
    checkpoint: str | Path,
    *,
    split: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    preset: str = "default",
    out: Path | None = None,
    show_dir: Path | None = None,
    work_dir: Path | None = None,
) -> dict[str, Any]:
    """Print the results, write them with their plots and pictures, and return what metrics.json holds.

    With no `config`, the model's own description serves, changed by `overrides`.
    """
    model = _load(config, checkpoint, preset, (overrides or {}) if config is None else flags_of(config))
    dataset, source = dataset_of(model.config), source_of(model.config)
    roots = [Path(root) for root in source.roots]
    chosen = split_to_score(dataset, split)
    if chosen != "train":
        dataset = _unseen(dataset, chosen, model.fingerprints, keep=source.keep_split)
    work_dir = work_dir or _default_work_dir(model, preset, roots, chosen)
    keep_out_of_dataset(roots, work_dir=work_dir, out=out, show_dir=show_dir)
    if out and (out.is_dir() or out.suffix.lower() != ".json"):
        raise InsulatorError(f"--out {out}: give the name of a .json file")
    work_dir.mkdir(parents=True, exist_ok=True)

    scored, thresholds_from, notes = score_split(model.detector, dataset, chosen)
    if out:
        write_found(scored, out)
    spec = model.detector.spec
    whole_ms = photo_ms(model.detector, scored.records, min(scored.thresholds[name] for name in spec.classes))
    report = {
        "version": FORMAT_VERSION,
        "model": str(model.path),
        "data": [str(root) for root in roots],
        "split": chosen,
        "size": spec.size,
        "leaky": dataset.leaky,
        "thresholds_from": thresholds_from,
        **scored.summary(),
        "cost": {
            **measure(model.module, spec.size)._asdict(),
            "weights_mb": model.weights_mb,
            "network_ms": network_ms(model.detector.network, spec.size),
            "photo_ms": whole_ms,
            "fps": 1000 / whole_ms,
            "runtime": model.runtime,
            "hardware": model.hardware,
        },
        "notes": [*model.notes, *dataset.notes, *notes],
    }
    with replacing(work_dir / "metrics.json") as stream:
        stream.write(json.dumps(report, indent=2).encode())
    print_report(report)

    name = Path(model.config.filename or model.path).stem + (" (leaky split)" if dataset.leaky else "")
    plot_precision_recall({name: scored}, work_dir / "pr_curves.png")
    plot_confusion({name: scored}, work_dir / "confusion.png")
    for stale in (work_dir / "pictures").rglob(f"*{PICTURE_SUFFIX}"):
        stale.unlink()
    pictures, photos = show_dir or work_dir / "pictures", len(scored.records)
    write_pictures(scored, spread(photos, photos if show_dir else _EXAMPLES), pictures)
    print(f"\nmetrics.json and plots: {work_dir}\npictures (labels in white): {pictures}")
    return report


def _unseen(dataset: Dataset, split: str, fingerprints: str, *, keep: bool) -> Dataset:
    """`dataset` without the photos of `split` that the model was trained on, or with `keep`, marked as leaky."""
    records = dataset.splits[split]
    unseen = [record for record, seen in zip(records, among(records, fingerprints), strict=True) if not seen]
    if len(unseen) == len(records):
        return dataset
    fact = f"the model was trained on {len(records) - len(unseen):,} of the {len(records):,} {split} photos"
    if keep:
        return replace(dataset, leaky=True, notes=(*dataset.notes, f"{fact}, which were kept, so scores are inflated"))
    if not any(len(record.labels) for record in unseen):
        raise InsulatorError(f"{fact}, which leaves no box to score: data.keep_split=True scores them all the same")
    note = f"{fact}, or on copies of them, so those were left out; data.keep_split=True keeps them"
    return replace(dataset, splits={**dataset.splits, split: unseen}, notes=(*dataset.notes, note))


def _load(config: Config | None, checkpoint: str | Path, preset: str, overrides: Mapping[str, Any]) -> _Model:
    if str(checkpoint) not in SHIPPED_PRESETS and Path(checkpoint).suffix.lower() not in SUFFIXES:
        trained = load_trained(config, checkpoint, overrides)
        device = next(trained.model.parameters()).device.type
        return _Model(
            trained.path,
            trained.detector(preset),
            trained.model,
            weights_mb(trained.model),
            "PyTorch",
            hardware(device),
            trained.config,
            trained.provenance["fingerprints"],
            trained.notes,
        )
    export, size = load_exported(checkpoint, preset), overrides.get("image_size")
    if unused := [key for key in overrides if key.partition(".")[0] in ("inference", "presets")]:
        raise InsulatorError(f"{unused[0]} would do nothing: an export carries its own, so export it again with that")
    if size and size != export.spec.size and export.spec.square:
        raise InsulatorError(f"{export.path} was exported for {export.spec.size} px only, not for --size {size}")
    if config is not None:
        module = build_model(config, len(export.spec.classes))
    elif "model" in export.description:
        config = stored_config(export.description, overrides)
        module = build_stored(export.description["model"], export.path)
    else:
        raise InsulatorError(f"{export.path} is an earlier export, which does not describe its model: give its config")
    return _Model(
        export.path,
        Detector(export.network, replace(export.spec, size=size or export.spec.size), export.examiner),
        module,
        sum(file.stat().st_size for file in export.files) / 1e6,
        export.runtime,
        hardware("cuda" if export.runtime.endswith("gpu") else "cpu"),
        config,
        export.description.get("fingerprints", ""),
    )


def _default_work_dir(model: _Model, preset: str, roots: list[Path], split: str) -> Path:
    data = "+".join(root.resolve().name for root in roots)
    parts = [model.path.resolve().parent.name, model.path.name, preset, data, split, str(model.detector.spec.size)]
    return Path("work_dirs", "test", "-".join(part for part in parts if part != "default"))
