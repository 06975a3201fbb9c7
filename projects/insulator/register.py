"""Importing this module registers every component with MMEngine.

In any mmyolo config: `custom_imports = dict(imports=["insulator.register"])`.
"""

import pkgutil
from importlib import import_module

import insulator.compat
import insulator.models

for _module in pkgutil.walk_packages(insulator.models.__path__, "insulator.models."):
    import_module(_module.name)
