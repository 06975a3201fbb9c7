"""What makes two runs the same: the values in their configs and the content of their data, and no path."""

import hashlib
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from mmengine import Config

from insulator.datasets.record import Dataset

_NO_BEARING = ("data_root", "work_dir", "cache_gb", "compile", "cuda_graph", "log_level", "tensorboard")
_WEIGHTS = (".pth", ".pt", ".bin", ".safetensors", ".npz")


def digest(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=repr).encode()).hexdigest()[:16]


def settings(config: Config) -> dict[str, Any]:
    """The values that bear on a result. A file of weights stands as the hash of its content."""
    values = config.to_dict()
    return _portable({key: values[key] for key in values if key not in _NO_BEARING and values[key] is not None})


def data_digest(dataset: Dataset, *, rounded: bool = True) -> str:
    """Of the classes, and of each split's photos and labels in their order.

    Boxes are rounded to 0.01 px, so that a label file's number of digits does not count. Format 1 did not round.
    """
    content: dict[str, Any] = {}
    with ThreadPoolExecutor(4) as pool:
        for split, records in dataset.splits.items():
            photos = pool.map(file_digest, [record.path for record in records])
            content[split] = [
                (photo, (_hundredths(record.boxes) if rounded else record.boxes).tolist(), record.labels.tolist())
                for photo, record in zip(photos, records, strict=True)
            ]
    return digest([dataset.classes, content])


def _hundredths(boxes: np.ndarray) -> np.ndarray:
    return np.rint(100 * boxes).astype(int)


def _portable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _portable(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(each) for each in value]
    if isinstance(value, str) and value.endswith(_WEIGHTS) and Path(value).is_file():
        return f"sha256:{file_digest(Path(value))}"
    return value


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
