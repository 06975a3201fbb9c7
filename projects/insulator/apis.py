"""What a program calls. Importing this, and running an exported model, needs no torch.

A `config` is a file, the name of a packaged one, or what `load_config` returned. `overrides` has dotted keys, as
`--cfg-options` does. A mistake raises `InsulatorError`.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from insulator.core.errors import InsulatorError
from insulator.inference.exported import SHIPPED, SHIPPED_PRESETS, ExportedDetector, load_exported

if TYPE_CHECKING:
    from mmengine import Config

    from insulator.engine.loading import TorchDetector

__all__ = ["export", "load_detector", "test", "train"]

type Overrides = Mapping[str, Any] | None


def load_detector(
    model: str | Path | None = None,
    preset: str = "default",
    *,
    config: Config | str | Path | None = None,
    runtime: str = "auto",
    callers: int = 1,
) -> ExportedDetector | TorchDetector:
    """`model` is a .pth from training, an export, or by default the shipped model. Threads may share the result.

    A .pth needs its `config` only if it has format 1 or a module of your own. `runtime` and `callers`, the number of
    threads that will call at once, are for exports.
    """
    if config is None and str(model) != "insulator_rt" and Path(model or "").suffix.lower() != ".pth":
        return load_exported(model or SHIPPED, preset, runtime=runtime, callers=callers)
    if runtime not in ("auto", "pytorch"):
        raise InsulatorError(f"{model} runs on PyTorch, not on {runtime}: `insulator export` converts it")
    loaded = _checked(model or "insulator_rt", config, None)
    from insulator.engine.loading import load_trained

    return load_trained(loaded, model or "insulator_rt").detector(preset)


def train(
    config: Config | str | Path,
    overrides: Overrides = None,
    *,
    work_dir: str | Path | None = None,
    resume: bool = False,
) -> Path:
    """Returns the work directory, which holds best.pth."""
    from insulator.config.data import dataset_of
    from insulator.config.locate import find_checkpoint

    loaded = _loaded(config, overrides)
    if loaded.load_from:
        find_checkpoint(loaded.load_from)
    dataset = dataset_of(loaded)  # so that a wrong path is reported before the slow imports
    from insulator.engine import training

    return training.train(loaded, Path(work_dir) if work_dir else None, resume=resume, dataset=dataset)


def test(
    checkpoint: str | Path, config: Config | str | Path | None = None, overrides: Overrides = None, **options: Any
) -> dict[str, Any]:
    """Score a .pth or an export, and return what metrics.json holds. `options` are those of `run_test`."""
    loaded = _checked(checkpoint, config, overrides)
    from insulator.engine.testing import run_test

    return run_test(loaded, checkpoint, overrides=overrides, **options)


test.__test__ = False  # type: ignore[attr-defined]  # for pytest, in a file that imports it


def export(
    checkpoint: str | Path,
    config: Config | str | Path | None = None,
    overrides: Overrides = None,
    *,
    out: str | Path | None = None,
    precisions: Sequence[str] = ("fp32", "int8"),
    formats: Sequence[str] = ("onnx", "openvino"),
    views: int | None = None,
    inputs: int | None = None,
    log: Callable[[str], None] = print,
) -> list[Path]:
    """Write a .pth as ONNX and OpenVINO files, at `out` without an extension or beside it, and return their paths.

    `views` caps the drift check, and `inputs` sets how many inputs calibrate INT8. Fewer are faster, and less sure.
    """
    loaded = _checked(checkpoint, config, overrides)
    from insulator.config.data import dataset_of
    from insulator.deploy.export import export
    from insulator.engine.loading import load_trained

    trained = load_trained(loaded, checkpoint, overrides)
    for note in trained.notes:
        log(f"note: {note}")
    stem = Path(out) if out else trained.path.with_suffix("")
    written = export(
        trained.model,
        trained.presets,
        dataset_of(trained.config),
        stem / trained.path.stem if stem.is_dir() else stem,
        precisions=precisions,
        formats=formats,
        views=views,
        inputs=inputs,
        provenance=trained.provenance,
        log=log,
    )
    return [each.path for each in written]


def _loaded(config: Config | str | Path, overrides: Overrides) -> Config:
    from insulator.config.load import load_config

    if isinstance(config, str | Path):
        return load_config(config, overrides)
    if overrides:
        raise InsulatorError("overrides are for a config's name or file: give them to load_config instead")
    return config


def _checked(checkpoint: str | Path, config: Config | str | Path | None, overrides: Overrides) -> Config | None:
    """The config, once the mistakes that need no torch are ruled out."""
    from insulator.compat.configs import listed
    from insulator.config.locate import find_checkpoint
    from insulator.datasets.source import Source

    loaded = None if config is None else _loaded(config, overrides)
    if str(checkpoint) not in SHIPPED_PRESETS:
        find_checkpoint(checkpoint)
    for root in map(str, listed((overrides or {}).get("data_root"))):
        if not Path(root).exists():
            Source(root).load()  # for its message
    return loaded
