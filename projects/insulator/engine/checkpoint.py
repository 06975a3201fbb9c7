"""The checkpoint format: tensors and plain values only, so that opening one never runs code."""

import io
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import Config
from torch import Tensor, nn

from insulator import __version__
from insulator.config.load import without_pretraining
from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.datasets.source import Source
from insulator.inference.spec import ModelSpec

FORMAT_VERSION = 3  # version 1 needs its config, and version 2 names no stages


def describe(resolved: Config, presets: Mapping[str, Any]) -> dict[str, Any]:
    """What a checkpoint says of itself. `presets` holds each `ModelSpec` as a dict."""
    source, classes = resolved.to_dict()["train_dataloader"]["dataset"]["source"], presets["default"]["classes"]
    return as_plain(
        dict(
            format_version=FORMAT_VERSION,
            release=__version__,
            classes=list(classes),
            dataset_meta=dict(classes=tuple(classes)),  # where MMDetection looks
            model=without_pretraining(resolved.to_dict()["model"]),
            presets=presets,
            data={**source, "root": [str(Path(root).expanduser().absolute()) for root in Source(**source).roots]},
        )
    )


def thresholds_in(meta: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """By preset and class."""
    if "presets" in meta:
        return {name: spec["thresholds"] for name, spec in meta["presets"].items()}
    return meta.get("thresholds", {})


def as_plain(value: Any) -> Any:
    """A config may hold any object, and one such would make the checkpoint unsafe to open."""
    if isinstance(value, Mapping):
        return {key: as_plain(item) for key, item in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return (tuple if isinstance(value, tuple) else list)(map(as_plain, value))
    return value if value is None or type(value) in (bool, int, float, str) else getattr(value, "__name__", str(value))


def write_checkpoint(path: Path, *, state_dict: dict[str, Tensor], meta: dict[str, Any], **more: Any) -> None:
    content = io.BytesIO()  # torch's own writer would report a full disk as an internal error
    torch.save({"state_dict": state_dict, "meta": {"format_version": FORMAT_VERSION, **meta}, **more}, content)
    with replacing(path) as stream:
        stream.write(content.getbuffer())


def in_bytes(weights: Mapping[str, Tensor]) -> dict[str, Any]:
    """A checkpoint's "state_dict" and "scales" for matrices that are kept in 8 bits, with a scale for each row."""
    scales = {name: each.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127 for name, each in weights.items()}
    return dict(
        state_dict={name: (weights[name] / scales[name]).round().to(torch.int8) for name in scales}, scales=scales
    )


class _Inert:
    """Stands for the objects in MMEngine's training log, none of which we read."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __setstate__(self, state: Any) -> None:
        pass


def _stand_ins() -> list[Any]:
    arrays = [f"numpy.{core}.multiarray.{name}" for core in ("core", "_core") for name in ("_reconstruct", "scalar")]
    log = ["mmengine.logging.history_buffer.HistoryBuffer", "builtins.getattr", "numpy.ndarray", "numpy.dtype"]
    # torch keeps one name for each object, so each name gets a class of its own.
    inert = [(type("_Inert", (_Inert,), {}), name) for name in (*arrays, *log)]
    return [*inert, (dict, "mmengine.config.config.ConfigDict")]


def read_weights(path: Path) -> dict[str, Any]:
    """Ours, MMEngine's, or a bare state dict. The result has a "state_dict" and a "meta"."""
    try:
        with torch.serialization.safe_globals(_stand_ins()):
            content = torch.load(path, map_location="cpu", weights_only=True)
    except PermissionError:
        raise
    except Exception as error:  # stray bytes can fail the unpickler in any way
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):  # it names a class or a function
            raise InsulatorError(f"{path} holds Python objects, which are unsafe to load") from error
        with path.open("rb") as file:
            if file.read(2) == pickle.PROTO + b"\x02":
                raise InsulatorError(
                    f"{path} is a bare pickle, as torch wrote before 1.6, which is unsafe to load: if you trust it, "
                    "open it with torch.load(..., weights_only=False) and write it again with torch.save"
                ) from error
        raise InsulatorError(f"{path} is damaged or is no checkpoint") from error
    content = content if isinstance(content, dict) else {}
    meta = content["meta"] if isinstance(content.get("meta"), dict) else {}
    if not isinstance(meta.get("format_version"), int):
        weights = content.get("state_dict", content)
        named = weights.items() if isinstance(weights, dict) else ()
        tensors = {str(name).removeprefix("module."): value for name, value in named if torch.is_tensor(value)}
        about = meta["dataset_meta"] if isinstance(meta.get("dataset_meta"), dict) else meta
        classes = about.get("classes") or about.get("CLASSES")
        return {"state_dict": tensors, "meta": {"classes": list(classes) if isinstance(classes, list | tuple) else []}}
    if meta["format_version"] > FORMAT_VERSION:
        raise InsulatorError(f"{path} has format {meta['format_version']}, which needs a newer release of insulator")
    if "classes" not in meta or "state_dict" not in content:
        raise InsulatorError(f"{path} is damaged: it has no classes or no weights")
    for name, scale in content.pop("scales", {}).items():
        content["state_dict"][name] = content["state_dict"][name] * scale
    if "presets" in meta:
        try:
            meta["presets"] = {name: ModelSpec.from_dict(spec).to_dict() for name, spec in meta["presets"].items()}
        except ValueError as error:
            raise InsulatorError(f"{path} is damaged: its description cannot be read ({error})") from error
    return content


def read_checkpoint(path: Path) -> dict[str, Any]:
    content = read_weights(path)
    if "format_version" not in content["meta"]:
        raise InsulatorError(f"{path} was not written by `insulator train`: --load-from can start a run from it")
    return content


def load_weights(model: nn.Module, weights: dict[str, Tensor], path: Path) -> None:
    own = model.state_dict()
    misfits = [
        name
        for name in own | weights
        if name not in own or name not in weights or own[name].shape != weights[name].shape
    ]
    if misfits:
        raise InsulatorError(f"{path} is not the config's model: {len(misfits)} weights differ, such as {misfits[0]}")
    model.load_state_dict(weights)
