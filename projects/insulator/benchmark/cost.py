"""What a config costs: its size, its latency and the time that it will take to train. None of them needs training."""

import ctypes
import json
import platform
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from mmengine import Config
from torch import nn
from torch.utils._pytree import tree_leaves

from insulator.benchmark.identity import digest, own_files, settings
from insulator.compat.bf16 import prepare_for_bf16
from insulator.config.data import augment_of
from insulator.core.files import replacing
from insulator.engine.device import choose_device, hardware, has_fast_bf16
from insulator.engine.loading import build_model
from insulator.evaluation.timing import network_ms
from insulator.models.network import as_network
from insulator.models.size import measure, weights_mb

CLASSES = 4  # ML-YOLOv5's tables count with four, and one number serves every dataset's table
_FILE = "costs.json"
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


class Costs:
    """Each network's size, and its latency on each machine. They are kept in a file beside the results."""

    def __init__(self, folders: Sequence[Path], device: str | None) -> None:
        """With no `device` nothing is timed, and the latencies are those of the machine that has the most stored."""
        self._path, self._device = folders[0] / _FILE, device
        # Some way apart, so that a moment's other work on the processor does not become a row's latency.
        self.turns = 2 if device == "cpu" else 1
        self._stored: dict[str, Any] = {}
        for path in [folder / _FILE for folder in reversed(folders) if (folder / _FILE).exists()]:
            self._stored |= json.loads(path.read_text())
        machines = Counter(machine for entry in self._stored.values() for machine in entry["latency"])
        self._machine = max(machines, key=machines.__getitem__, default="")
        if device:
            threads = f" ({torch.get_num_threads()} in use)" if device == "cpu" else ""
            self._machine = f"PyTorch {torch.__version__} on {hardware(device)}{threads}"

    def is_due(self, config: Config, turn: int) -> bool:
        entry = self._stored.get(_key(config))
        return not entry or (self._device is not None and len(entry["latency"].get(self._machine, ())) <= turn)

    def measure(self, config: Config) -> None:
        torch.manual_seed(0)
        model, key = build_model(config, CLASSES).eval(), _key(config)
        if key not in self._stored:
            size = measure(model, config.image_size)
            sizes = {"Parameters": size.parameters / 1e6, "GFLOPs": size.gflops, "Weights": weights_mb(model)}
            self._stored[key] = {"config": Path(config.filename).stem, "size": sizes, "latency": {}}
        if self._device:
            nn.Module.to(model.to(self._device), memory_format=torch.channels_last)
            keep_freed_memory()
            latency = network_ms(as_network(model), config.image_size)
            self._stored[key]["latency"].setdefault(self._machine, []).append(latency)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self._path) as stream:
            stream.write(json.dumps(self._stored, indent=1).encode())

    def of(self, config: Config) -> dict[str, Any]:
        """The fastest turn counts."""
        entry = self._stored.get(_key(config), {"size": {}, "latency": {}})
        turns = entry["latency"].get(self._machine)
        speed = {"Latency": min(turns), "FPS": 1000 / min(turns), "Timed with": self._machine} if turns else {}
        return {"Size": config.image_size, **entry["size"], **speed}


def seconds_to_train(config: Config, photos: int, epochs_done: int = 0) -> float:
    """From the network's own passes, forward and back, on this machine. Data, losses and validation come on top."""
    device, side = choose_device(), augment_of(config).side(config.image_size)
    batch = min(2, config.batch_size) if device == "cpu" else config.batch_size  # a CPU gains nothing from more
    model: Any = nn.Module.to(build_model(config, CLASSES).train().to(device), memory_format=torch.channels_last)
    prepare_for_bf16(model)
    images = torch.rand(batch, side, side, 3, device=device).permute(0, 3, 1, 2)
    head = model.rpn_head if hasattr(model, "rpn_head") else model.bbox_head
    bf16 = config.precision == "bf16" or (config.precision == "auto" and has_fast_bf16())
    for _ in range(2):  # the first prepares the kernels
        start = time.perf_counter()
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            total = torch.stack([each.float().mean() for each in tree_leaves(head(model.extract_feat(images)))]).sum()
        total.backward()
        total.item()  # waits for the device
    shown = config.epochs * photos if config.epochs else config.schedule.steps * config.batch_size
    return (time.perf_counter() - start) / batch * max(0, shown - epochs_done * photos)


def keep_freed_memory() -> None:
    """glibc returns a pass's maps to the system or not by the luck of the heap, which moves a time by up to 30%."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)


def _key(config: Config) -> str:
    return digest([settings(config)["model"], own_files(config), config.image_size])
