"""Earlier checkpoints, above all those of format 1, which hold no description of their model.

Those of Insulator-RT from release 0.1 cut crops and have no string map, and the configs that trained them now inherit
a network with more layers.
"""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from mmengine import Config

from insulator.config.inference import presets_of
from insulator.config.load import changed, flags_of, load_config
from insulator.config.values import value_at

# MMDetection's baselines once started from scratch. For each setting that changed then: its values now, and before.
_BEFORE_IMAGENET: dict[str, tuple[list[Any], Any]] = {
    "data_preprocessor.mean": ([(123.675, 116.28, 103.53), (127.5,) * 3], None),
    "data_preprocessor.std": ([(58.395, 57.12, 57.375), (127.5,) * 3], None),
    "rpn_head.anchor_generator.scales": ([[4]], [8]),
    "bbox_head.anchor_generator.octave_base_scale": ([2], 4),
    "test_cfg.rpn.nms_pre": ([600], 1000),
    "test_cfg.rpn.max_per_img": ([300], 1000),
}
_WITH_STAGES = ("insulator_rt_crops", "insulator_rt", "insulator_rt_examiner")


def config_for(config: Config, checkpoint: Mapping[str, Any]) -> Config:
    """`config`, or what it meant when the checkpoint was trained."""
    config, meta = deepcopy(config), checkpoint["meta"]
    if meta.get("size_from_flag") and "image_size" not in flags_of(config):
        config.image_size = meta["size"]
    has_map = any(name.startswith("bbox_head.strings.") for name in checkpoint["state_dict"])
    if config.model.get("bbox_head", {}).get("type") == "StringHead" and not has_map:
        config.model.bbox_head.type = "AnchorFreeHead"
        config.model.neck.pop("depth", None)
        crops = presets_of(load_config("insulator_rt_crops"), ())
        return with_trained_stages(config, {name: spec.to_dict() for name, spec in crops.items()})
    return config


def keep_scratch_start(config: Config, meta: Mapping[str, Any]) -> Config:
    """An earlier checkpoint of such a baseline keeps the inputs and anchors that it was trained with."""
    for key, (now, before) in _BEFORE_IMAGENET.items() if config.model.get("_scope_") == "mmdet" else ():
        if value_at(config.model, key) in now and ("model" not in meta or value_at(meta["model"], key) == before):
            config = changed(config, {f"model.{key}": before})
    return config


def with_trained_stages(config: Config, trained: Mapping[str, Any]) -> Config:
    """The packaged configs' stages change between releases, and a checkpoint's thresholds suit only its own."""
    config = deepcopy(config)
    owns = _presets_in(config)
    if not any(own.get("stages") for own in owns.values()):
        return config
    packaged = [_presets_in(load_config(name)) for name in _WITH_STAGES]
    for name in owns.keys() & trained.keys():
        for key in owns[name].keys() & {"stages", "size"}:
            if any(owns[name][key] == each.get(name, {}).get(key) for each in packaged):
                owns[name][key] = trained[name][key]
    return config


def _presets_in(config: Config) -> dict[str, dict[str, Any]]:
    return {
        name: own for name, own in {"default": config.get("inference"), **(config.get("presets") or {})}.items() if own
    }


def kept_shares(config: Config, last: Mapping[str, Any]) -> dict[str, Any]:
    """Inherited shares then applied to any datasets, so a run that began with them goes on with them."""
    recipe = last.get("training", {}).get("recipe", {})
    if "choice of photos" in recipe and "set of labels" not in recipe:
        return dict(data={"shares": json.loads(recipe["choice of photos"])[1], **(config.get("data") or {})})
    return {}
