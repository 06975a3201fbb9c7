"""All that knows the inside of the settings `inference` and `presets`. To the rest of config/ they are plain dicts."""

from collections.abc import Collection, Mapping
from typing import Any

from mmengine import Config

from insulator.config.rules import (
    _PART,
    COUNT,
    POSITIVE,
    SHARE,
    SIDE,
    TEXT,
    WHOLE,
    Rule,
    _check_section,
    _fields,
    dict_of,
    list_of,
    optional,
    row_of,
)
from insulator.core.errors import InsulatorError
from insulator.inference.enhance import Enhancement
from insulator.inference.spec import ModelSpec, SecondPass, Strips

_USUAL = ("insulator", "broken", "flashover")  # a config may inherit settings for these, and have other classes
INFERENCE = _fields(
    ModelSpec,
    "classes",
    "size",
    stride=COUNT,
    nms_iou=SHARE,
    max_boxes=COUNT,
    string_class=optional(TEXT),
    defects=optional(dict_of(WHOLE)),
    thresholds=optional(dict_of(SHARE)),
    enhancement=_fields(Enhancement, patch=COUNT, search=COUNT),
    second_pass=_fields(
        SecondPass,
        string_score=SHARE,
        max_zoom=POSITIVE,
        looks=list_of(row_of("(gain, orientation)", POSITIVE, WHOLE)),
        **dict.fromkeys(("length", "tile"), COUNT),
    ),
    strips=_fields(
        Strips,
        band_score=_PART,
        radius=row_of("two positive numbers, (least, most)", POSITIVE, POSITIVE),
        looks=list_of(
            row_of("(gain, flips from 0 to 3)", POSITIVE, Rule(lambda value: WHOLE.allows(value) and value < 4, "")),
            least=0,
        ),
        **dict.fromkeys(("glance", "closer", "max_zoom"), POSITIVE),
        **dict.fromkeys(("length", "max_strings"), COUNT),
    ),
)


def check_inference(config: Mapping[str, Any]) -> None:
    """Refuse a wrong key or value in `inference` or `presets`, each of which is a dict, None or absent."""
    _check_section(config.get("inference") or {}, INFERENCE, "inference.")
    presets = config.get("presets") or {}
    _check_section(presets, {name: {**INFERENCE, "size": SIDE} for name in presets if name != "default"}, "presets.")


def check_inference_effect(config: Mapping[str, Any], active: Collection[str]) -> None:
    """Refuse what would do nothing. `active` holds the dotted keys that the user's own file or flags turn on."""
    if "inference.second_pass" in active and config["inference"].get("strips") is not None:
        raise InsulatorError("inference.second_pass sets how crops are cut: set inference.strips=None, or change that")


def while_training(spec: Mapping[str, Any]) -> dict[str, Any]:
    """What validates between epochs: the first pass alone. The later ones get their thresholds at the end."""
    return {**spec, "second_pass": None, "strips": None}


def spec_of(config: Config, classes: tuple[str, ...], preset: str = "default") -> ModelSpec:
    plain = config.to_dict()
    changes: dict[str, Any] = {} if preset == "default" else plain["presets"][preset] or {}
    spec = {"classes": classes, "size": config.image_size, **(plain.get("inference") or {}), **changes}
    # Only synthetic scenes teach the string map, and only one head has it. Other models cut crops.
    taught = plain.get("synthetic") is not None and not plain.get("train_pipeline")
    if not (taught and (plain["model"].get("bbox_head") or {}).get("type", "").endswith("StringHead")):
        spec["strips"] = None
    thresholds, defects, string = spec.get("thresholds") or {}, spec.get("defects"), spec.get("string_class", _USUAL[0])
    if unknown := {*thresholds, *(defects or ()), string or _USUAL[0]} - {*classes, *_USUAL}:
        raise InsulatorError(f"inference names the class {min(unknown)!r}, but the classes are {', '.join(classes)}")
    if string in classes and string in (defects or ()):
        raise InsulatorError(f"inference.defects names {string!r}, which is the string class")
    spec["string_class"] = string or ("" if _USUAL[0] in classes else _USUAL[0])  # for None, a name that no class has
    spec["thresholds"] = {name: value for name, value in thresholds.items() if name in classes}
    spec["defects"] = defects and {name: value for name, value in defects.items() if name in classes}
    return ModelSpec.from_dict(spec)


def presets_of(config: Config, classes: tuple[str, ...]) -> dict[str, ModelSpec]:
    return {name: spec_of(config, classes, name) for name in ("default", *(config.get("presets") or ()))}


def running_settings(presets: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that `presets_of` made these from, but for the thresholds."""
    specs = {name: {**spec, "string_class": spec["string_class"] or None} for name, spec in presets.items()}
    default = {key: value for key, value in specs.pop("default").items() if key not in ("classes", "thresholds")}
    changes = {name: {key: spec[key] for key in default if spec[key] != default[key]} for name, spec in specs.items()}
    return dict(
        image_size=default.pop("size"),
        inference=default,
        presets=changes,
        synthetic={} if any(spec.get("strips") for spec in presets.values()) else None,
    )
