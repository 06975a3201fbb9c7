"""Where a result came from."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from mmengine import Config

import insulator
from insulator.config.data import augment_of


def commit() -> str:
    """INSULATOR_COMMIT, or else the commit of the checkout that this code is in."""
    if given := os.environ.get("INSULATOR_COMMIT"):
        return given
    checkout = Path(insulator.__file__).parents[2]
    if (checkout / ".git").exists() and shutil.which("git"):
        command = ["git", "--no-optional-locks", "describe", "--always", "--dirty", "--exclude=*"]
        if described := subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip():
            return described
    return f"unknown (version {insulator.__version__})"


def schedule(config: Config, epochs: int) -> str:
    side = augment_of(config).side(config.image_size)
    crops = f" in crops of {side}" if side != config.image_size else ""
    return (
        f"{epochs} epochs, {config.image_size} px{crops}, batch {config.batch_size}, "
        f"{config.optimizer.type} at {config.optimizer.lr:g}, {config.schedule.curve}"
    )


def pretraining(config: Config) -> str:
    """The weights that training starts from."""
    sources = [*_pretrained(config.model), *filter(None, [config.get("load_from")])]
    return ", ".join(Path(source).name for source in sources) or "none"


def _pretrained(part: Any) -> Iterator[str]:
    if isinstance(part, Mapping):
        if part.get("type") == "Pretrained":
            yield part["checkpoint"]
        elif part.get("pretrained"):
            yield str(part.get("name", part["pretrained"]))
        part = list(part.values())
    if isinstance(part, list | tuple):
        for each in part:
            yield from _pretrained(each)
