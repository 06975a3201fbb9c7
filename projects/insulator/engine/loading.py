"""A trained model, from its checkpoint alone or with a config."""

import re
import threading
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine import Config, ConfigDict
from mmengine.registry import TASK_UTILS, WEIGHT_INITIALIZERS, init_default_scope
from torch import nn

from insulator.config.data import source_of
from insulator.config.expand import MODELS, model_of
from insulator.config.inference import presets_of
from insulator.config.load import flags_of, stored_config, without_pretraining
from insulator.config.locate import find_checkpoint
from insulator.core.errors import InsulatorError
from insulator.engine.checkpoint import as_plain, load_weights, read_checkpoint, thresholds_in
from insulator.engine.device import choose_device
from insulator.engine.earlier import config_for, keep_scratch_start, with_trained_stages
from insulator.inference.detector import Detector, Network
from insulator.inference.spec import ModelSpec
from insulator.models.network import as_examiner, as_network

_SCOPES = ("mmengine", "mmdet", "mmyolo")
_OPERATORS = ("nms", "soft_nms", "RoIAlign")  # which mmcv looks up outside the registries
_NOT_IN_TESTING = re.compile(r"loss|train_cfg|init_cfg|_scope_|thresholds|data_preprocessor\.size")


class TorchDetector(Detector):
    """Threads may share it. They take turns at the network, where torch uses every core."""

    runtime = "pytorch"

    def __init__(self, model: nn.Module, presets: dict[str, ModelSpec], path: Path, preset: str) -> None:
        if preset not in presets:
            raise InsulatorError(f"{path} has no preset {preset!r}, only {', '.join(presets)}")
        self.path, self.files, self.preset, self.presets = path, [path], preset, presets
        turn = threading.Lock()

        def in_turn(network: Network) -> Network:
            def call(pixels: np.ndarray) -> tuple[np.ndarray, ...]:
                with turn:
                    return network(pixels)

            return call

        examiner = as_examiner(model)
        super().__init__(in_turn(as_network(model)), presets[preset], examiner and in_turn(examiner))


@dataclass(frozen=True)
class Trained:
    model: nn.Module
    presets: dict[str, ModelSpec]
    path: Path
    config: Config  # the one that was given, or else the checkpoint's data and inference settings
    provenance: dict[str, Any]  # what an export carries on: the "model", "data" and training "fingerprints"
    notes: tuple[str, ...]  # how it differs from what was trained

    @property
    def spec(self) -> ModelSpec:
        return self.presets["default"]

    def detector(self, preset: str = "default") -> TorchDetector:
        return TorchDetector(self.model, self.presets, self.path, preset)


def build_model(config: Config, num_classes: int) -> nn.Module:
    return _build(model_of(config, num_classes))


def build_stored(model: dict[str, Any], path: Path) -> nn.Module:
    """MMEngine would import and call any dotted name, and mmcv evaluates some text, so only known parts are built."""
    known: set[str] = set(_OPERATORS)
    for root in (MODELS.root, TASK_UTILS, WEIGHT_INITIALIZERS):
        for registry in (root, *root.children.values()):
            known |= {prefix + name for name in registry.module_dict for prefix in ("", f"{registry.scope}.")}
    known |= {f"mmdet.{name}" for name in MODELS.root.module_dict}
    for key, value in _leaves(model := without_pretraining(model), "model"):
        allowed = {"type": known, "_scope_": _SCOPES}.get(key.rpartition(".")[2])
        if value not in allowed if allowed else isinstance(value, str) and not re.fullmatch(r"[\w.+-]*", value):
            raise InsulatorError(
                f"{path} has {key}={value!r}, which is not built in, and a checkpoint never imports code: "
                "give its config too, or import your module first"
            )
    return _build(model)


def load_trained(config: Config | None, checkpoint: str | Path, overrides: Mapping[str, Any] | None = None) -> Trained:
    """A config brings its model and inference settings. Classes, roles, thresholds, stages and size are the
    checkpoint's, unless the user's config states them or, for the size, a flag does. `overrides` are for a checkpoint
    with no config.
    """
    path = find_checkpoint(checkpoint)
    content = read_checkpoint(path)
    meta, classes = content["meta"], tuple(content["meta"]["classes"])
    described = "presets" in meta
    notes: list[str] = []
    if config is None:
        if not described:
            raise InsulatorError(f"{path} has format 1, which does not describe its model: give its config too")
        config, settings = stored_config(meta, overrides or {}), meta["model"]
        model = build_stored(settings, path)
    else:
        config = keep_scratch_start(config, meta)
        config = _as_trained(config, meta, notes) if described else config_for(config, content)
        model = _build(settings := without_pretraining(model_of(config, len(classes))))
    load_weights(model, content["state_dict"], path)
    learned, presets = thresholds_in(meta), presets_of(config, classes)
    for name, spec in presets.items():
        presets[name] = replace(spec, thresholds=learned.get(name, learned.get("default", {})) | spec.thresholds)
    if described:
        notes += _differences(meta, settings, presets)
    nn.Module.to(model.to(choose_device()), memory_format=torch.channels_last)
    data: dict[str, Any] = dict(root=[], rename=source_of(config).rename)  # no path, as exports are passed around
    provenance = as_plain(dict(model=settings, data=data, fingerprints=meta.get("fingerprints", "")))
    return Trained(model.eval(), presets, path, config, provenance, tuple(notes))


def _build(model: dict[str, Any]) -> nn.Module:
    init_default_scope("mmyolo")
    return MODELS.build(ConfigDict(deepcopy(model)))


def _as_trained(config: Config, meta: Mapping[str, Any], notes: list[str]) -> Config:
    config, trained = with_trained_stages(config, meta["presets"]), meta["presets"]["default"]
    if "image_size" not in flags_of(config) and config.image_size != trained["size"]:
        notes.append(f"the size is training's {trained['size']} px, not the config's {config.image_size}; see --size")
        config.image_size = trained["size"]
    if "examiner" in meta["model"] and "examiner" not in config.model:
        config.model |= {key: meta["model"][key] for key in ("type", "examiner")}
    config.inference = {key: trained.get(key) for key in ("string_class", "defects")} | (config.get("inference") or {})
    return config


def _differences(meta: Mapping[str, Any], model: dict[str, Any], presets: Mapping[str, ModelSpec]) -> list[str]:
    def flat(model: dict[str, Any], specs: Mapping[str, Any]) -> dict[str, Any]:
        values = dict(_leaves(model, "model"))
        for name in presets.keys() & meta["presets"].keys():
            values |= _leaves(specs[name], "inference" if name == "default" else f"presets.{name}")
        return values

    then, now = flat(meta["model"], meta["presets"]), flat(model, {name: s.to_dict() for name, s in presets.items()})
    changed = [key for key in now | then if now.get(key) != then.get(key) and not _NOT_IN_TESTING.search(key)]
    listed = [f"{key} is {now.get(key, 'unset')}, but was {then.get(key, 'unset')}" for key in changed[:4]]
    listed += [f"and {len(changed) - 4} more"] * (len(changed) > 4)
    return [f"these settings differ from training's, which can cost accuracy: {'; '.join(listed)}"] * bool(changed)


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Each dotted key and its value. A list of numbers is one value."""
    listed = isinstance(value, list | tuple)
    if isinstance(value, Mapping) or (listed and not all(isinstance(item, int | float) for item in value)):
        for name, item in enumerate(value) if listed else value.items():
            yield from _leaves(item, f"{key}.{name}")
    else:
        yield key, tuple(value) if listed else value
