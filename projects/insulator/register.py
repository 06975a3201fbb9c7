"""Importing this module registers every component with MMEngine.

In any mmyolo config: `custom_imports = dict(imports=["insulator.register"])`.
"""

import pkgutil
from importlib import import_module

import insulator.compat.configs
import insulator.compat.libraries  # noqa: F401

for _name in ("insulator.models", "insulator.datasets.batches", "insulator.engine.hooks"):
    for _module in pkgutil.walk_packages(import_module(_name).__path__, f"{_name}."):
        import_module(_module.name)
import_module("insulator.engine.loops")
