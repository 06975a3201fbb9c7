"""The optimiser: three kinds of parameter, and the precision that suits the device."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.model import is_model_wrapper
from mmengine.optim import OptimWrapper
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS
from torch import nn

from insulator.config.optimizer import build_optimizer
from insulator.engine.device import has_fast_bf16


@OPTIM_WRAPPERS.register_module()
class AutocastOptimWrapper(OptimWrapper):
    """bf16 needs no loss scaling, so unlike `AmpOptimWrapper` this works on the CPU and inside a CUDA graph."""

    def __init__(self, *, precision: str = "auto", **settings: Any) -> None:
        super().__init__(**settings)
        if self._accumulative_counts > 1:  # the rate moves with each batch, so at first before any step
            warnings.filterwarnings("ignore", "Detected call of `scheduler.step")
        self.bf16 = precision == "bf16" or (precision == "auto" and has_fast_bf16())

    def autocast(self) -> torch.autocast:
        device = self.param_groups[0]["params"][0].device.type
        return torch.autocast(device, torch.bfloat16, enabled=self.bf16, cache_enabled=False)

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with super().optim_context(model), self.autocast():
            yield

    def _clip_grad(self) -> None:
        """MMEngine's also logs the norm, which makes the host wait for the device."""
        self.clip_func([p for group in self.param_groups for p in group["params"]], **self.clip_grad_kwargs)


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class GroupedOptimConstructor:
    """No decay on biases and norms. MMEngine's default makes a group of each parameter, which is slow to step."""

    def __init__(self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: dict[str, Any]) -> None:
        self._wrapper, self._backbone_lr = dict(optim_wrapper_cfg), paramwise_cfg["backbone_lr"]

    def __call__(self, model: nn.Module) -> OptimWrapper:
        settings, kinds = dict(self._wrapper["optimizer"]), defaultdict(list)
        for name, parameter in unwrapped(model).named_parameters():
            if parameter.requires_grad:
                kinds[self._backbone_lr if "backbone" in name.split(".") else 1, parameter.ndim > 1].append(parameter)
        groups = [
            dict(params=parameters, lr=settings["lr"] * gain, **({} if decays else dict(weight_decay=0.0)))
            for (gain, decays), parameters in sorted(kinds.items(), reverse=True)
        ]
        return OPTIM_WRAPPERS.build({**self._wrapper, "optimizer": build_optimizer(settings, groups)})


def unwrapped(model: Any) -> Any:
    return model.module if is_model_wrapper(model) else model
