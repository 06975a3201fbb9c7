"""The checkpoint format: tensors and plain values only, so that opening one never runs code."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing

FORMAT_VERSION = 1
SHIPPED = Path(__file__).resolve().parents[1] / "weights"


def write_checkpoint(path: Path, *, state_dict: dict[str, Tensor], meta: dict[str, Any], **more: Any) -> None:
    content = io.BytesIO()  # torch's own writer would report a full disk as an internal error
    torch.save({"state_dict": state_dict, "meta": {"format_version": FORMAT_VERSION, **meta}, **more}, content)
    with replacing(path) as stream:
        stream.write(content.getbuffer())


def find_checkpoint(name: str | Path) -> Path:
    """A file, or the name of shipped weights such as "insulator_rt"."""
    for path in (Path(name), SHIPPED / f"{name}.pth"):
        if path.is_file():
            return path
    raise InsulatorError(f"{name}: no such checkpoint")


def read_checkpoint(path: Path) -> dict[str, Any]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InsulatorError(f"{path} is no checkpoint, or holds Python objects, which are unsafe to load") from error
    except PermissionError:
        raise
    except Exception as error:  # stray bytes can fail the unpickler in any way
        raise InsulatorError(f"{path} is damaged or is no checkpoint") from error
    meta = content.get("meta") if isinstance(content, dict) else None
    if not isinstance(meta, dict) or not isinstance(meta.get("format_version"), int):
        raise InsulatorError(f"{path} was not written by `insulator train`")
    if meta["format_version"] > FORMAT_VERSION:
        raise InsulatorError(f"{path} has format {meta['format_version']}, which needs a newer release of insulator")
    if "classes" not in meta or "state_dict" not in content:
        raise InsulatorError(f"{path} is damaged: it has no classes or no weights")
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
