"""Building an optimiser from its settings."""

from typing import Any

import torch
from mmengine.registry import OPTIMIZERS

from insulator.core.errors import InsulatorError


def build_optimizer(settings: dict[str, Any], parameters: list[Any]) -> torch.optim.Optimizer:
    name = settings["type"]
    if not isinstance(name, str) or OPTIMIZERS.get(name) is None:
        raise InsulatorError(f"optimizer.type: there is no optimiser {name!r}; SGD and AdamW are the usual ones")
    try:
        return OPTIMIZERS.build(
            dict({"fused": True} if name in ("Adam", "AdamW") else {}, **settings, params=parameters)
        )
    except (TypeError, ValueError, IndexError, RuntimeError) as error:
        hint = " (optimizer._delete_=True drops the inherited keys)" if "unexpected keyword" in str(error) else ""
        raise InsulatorError(f"optimizer: {error}{hint}") from error
