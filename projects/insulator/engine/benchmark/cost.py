"""A config's size and latency. They need no training, so they are measured on the machine that writes the table."""

import json
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from torch import nn

from insulator.core.errors import InsulatorError
from insulator.core.files import replacing
from insulator.engine.benchmark.identity import digest, settings
from insulator.engine.hardware import hardware
from insulator.engine.trained import build_model
from insulator.evaluation.timing import network_ms
from insulator.evaluation.weights import weights_mb
from insulator.models.network import as_network
from insulator.models.size import measure

CLASSES = 4  # ML-YOLOv5's tables count with four, and one number serves every dataset's table
_FORMAT_VERSION = 1


def timing_device(asked: str | None) -> str:
    if asked == "cuda" and not torch.cuda.is_available():
        raise InsulatorError("--time-on cuda: PyTorch sees no GPU here")
    return asked or ("cuda" if torch.cuda.is_available() else "cpu")


def cost_of(config: Config, device: str, cache: Path) -> dict[str, Any]:
    threads = f" ({torch.get_num_threads()} in use)" if device == "cpu" else ""
    machine = f"PyTorch {torch.__version__} on {hardware(device)}{threads}"
    path = cache / f"{digest([_FORMAT_VERSION, settings(config)['model'], config.image_size, machine])}.json"
    if not path.exists():
        cost = {**_measure(config, device), "Timed with": machine}
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            stream.write(json.dumps(cost).encode())
    return json.loads(path.read_text())


def _measure(config: Config, device: str) -> dict[str, float]:
    torch.manual_seed(0)
    model = build_model(config, CLASSES).eval()
    size = measure(model, config.image_size)
    nn.Module.to(model.to(device), memory_format=torch.channels_last)
    latency = network_ms(as_network(model), config.image_size)
    return {
        "Parameters": size.parameters / 1e6,
        "GFLOPs": size.gflops,
        "Weights": weights_mb(model),
        "Latency": latency,
        "FPS": 1000 / latency,
    }
