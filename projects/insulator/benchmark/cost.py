"""A config's size and latency. They need no training, so they are measured on the machine that writes the table."""

import ctypes
import json
import platform
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from torch import nn

from insulator.benchmark.code import code_of
from insulator.benchmark.identity import digest, settings
from insulator.benchmark.source import Target
from insulator.core.files import replacing
from insulator.engine.device import hardware
from insulator.engine.loading import build_model
from insulator.evaluation.timing import network_ms
from insulator.models.network import as_network
from insulator.models.size import measure, weights_mb

CLASSES = 4  # ML-YOLOv5's tables count with four, and one number serves every dataset's table
TURNS = 2  # some way apart, so that a moment's other work on the machine does not become a row's latency
_FORMAT_VERSION = 2
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def cost_of(config: Config, device: str, cache: Path, turn: int) -> dict[str, Any]:
    """Call it for every row with `turn` 0, then for every row with 1, up to `TURNS`. The fastest turn counts."""
    threads = f" ({torch.get_num_threads()} in use)" if device == "cpu" else ""
    machine = f"PyTorch {torch.__version__} on {hardware(device)}{threads}"
    network = {key: value for key, value in settings(config).items() if key in ("model", "custom_imports")}
    code = code_of(Target(__name__, "_measure"), network)
    path = cache / f"{digest([_FORMAT_VERSION, network, code, config.image_size, machine])}.json"
    stored: Any = json.loads(path.read_text()) if path.exists() else [None, []]
    size, latencies = stored
    if len(latencies) <= turn:
        size, latency = _measure(config, device, size)
        latencies.append(latency)
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            stream.write(json.dumps([size, latencies]).encode())
    return {**size, "Latency": min(latencies), "FPS": 1000 / min(latencies), "Timed with": machine}


def _measure(config: Config, device: str, size: dict[str, float] | None) -> tuple[dict[str, float], float]:
    torch.manual_seed(0)
    model = build_model(config, CLASSES).eval()
    size = size or _size(model, config.image_size)
    nn.Module.to(model.to(device), memory_format=torch.channels_last)
    _keep_freed_memory()
    return size, network_ms(as_network(model), config.image_size)


def _size(model: nn.Module, image_size: int) -> dict[str, float]:
    size = measure(model, image_size)
    return {"Parameters": size.parameters / 1e6, "GFLOPs": size.gflops, "Weights": weights_mb(model)}


def _keep_freed_memory() -> None:
    """glibc returns a pass's maps to the system or not by the luck of the heap, which moves a latency by up to 30%."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
