"""mmyolo's `plugins`: layers that a config adds to a backbone's stages or to a neck's outputs.

`plugins=[dict(cfg=dict(type="CBAM"), stages=(False, True, True, True))]`; without `stages`, a layer goes everywhere.
"""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from mmengine.model import BaseModule, ModuleDict, Sequential
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.core.errors import InsulatorError

_FORM = "dict(cfg=dict(type=...), stages=(True, False, ...))"


class Pluggable(BaseModule):
    """A network that may have plugins, and parts that do not learn."""

    def __init__(self, init_cfg: dict | None = None) -> None:
        super().__init__(init_cfg)
        self.plugins = ModuleDict()  # by the number of their place, and apart, so that no other weight is renamed
        self._frozen: list[nn.Module] = []

    def plugged(self, place: int, x: Tensor) -> Tensor:
        return self.plugins[str(place)](x) if str(place) in self.plugins else x

    def freeze(self, modules: Iterable[nn.Module]) -> None:
        """Their batch norms keep their statistics too."""
        self._frozen += [module.requires_grad_(False).eval() for module in modules]

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self


def build_plugins(plugins: Sequence[dict] | dict, widths: Mapping[int, int], count: int) -> dict[int, Sequential]:
    """The layers for each of `count` places that has any. `widths` holds the channels of the places that exist."""
    built: dict[int, Sequential] = {}
    for index, plugin in enumerate([plugins] if isinstance(plugins, dict) else plugins):
        if not isinstance(plugin.get("cfg"), dict) or not set(plugin) <= {"cfg", "stages"}:
            raise InsulatorError(f"plugins.{index} must be {_FORM}, not {plugin}")
        wanted = plugin.get("stages")
        if wanted is None:
            wanted = [place in widths for place in range(count)]
        if not isinstance(wanted, list | tuple) or [type(each) for each in wanted] != [bool] * count or not any(wanted):
            raise InsulatorError(f"plugins.{index}.stages needs {count} of True or False, and one True, not {wanted}")
        for place in (place for place in range(count) if wanted[place]):
            if place not in widths:
                raise InsulatorError(f"plugins.{index}.stages: this backbone has no stage {place + 1}")
            built.setdefault(place, Sequential()).append(build_layer(plugin["cfg"], widths[place]))
    return built


def build_layer(cfg: dict[str, Any], width: int) -> nn.Module:
    """The width goes to `in_channels` or `channels`, or else to the first argument that has no value."""
    kind = MODELS.get(cfg["type"]) if isinstance(cfg["type"], str) else cfg["type"]
    if kind is None:
        raise InsulatorError(f"there is no layer {cfg['type']!r}")
    parameters = inspect.signature(kind).parameters
    named = (each for each in parameters.values() if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL))
    takers = [name for name in ("in_channels", "channels") if name in parameters]
    takers += [each.name for each in named if each.default is each.empty and each.name not in cfg]
    return MODELS.build(dict.fromkeys(takers[:1], width) | dict(cfg))
