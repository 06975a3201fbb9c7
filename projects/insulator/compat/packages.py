"""Let `_base_ = "mmyolo::..."` work without `pkg_resources`, which setuptools no longer has."""

from importlib.util import find_spec
from pathlib import Path

import mmengine.config.config


def _installed_path(package: str) -> str:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"the config inherits from {package}, which is not installed")
    return str(Path(spec.origin).parent)


def install() -> None:
    mmengine.config.config.get_installed_path = _installed_path
    mmengine.config.config.is_installed = lambda package: find_spec(package) is not None
