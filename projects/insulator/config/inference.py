"""From `inference` and `presets` to a `ModelSpec` for each. To the rest of config/ they are plain dicts."""

from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from mmengine import Config

from insulator.core.errors import InsulatorError
from insulator.core.kinds import Share, Side, Text, check, fields_of, guess
from insulator.inference.letterbox import Enhancement
from insulator.inference.spec import IN_GLANCE, ModelSpec
from insulator.inference.stages import ORDERS

type _Values = dict[str, Any]

_USUAL = ("insulator", "broken", "flashover")  # a config may inherit settings for these, and have other classes
# A list cannot be inherited in part, so each of these keys changes the stage of that type, or with None removes it.
_CHANGES = {"glance": "Glance", "strips": "Strips", "examiner": "Examiner", "second_pass": "Crops"}
_STAGES = {kind.__name__: kind for order in ORDERS for kind in order}
_KINDS: dict[str, Any] = fields_of(ModelSpec, "classes", "size") | dict(
    enhancement=Enhancement,
    string_class=Text | None,
    thresholds=dict[str, Share] | None,
    stages=list[dict] | None,
    **{key: fields_of(_STAGES[kind]) for key, kind in _CHANGES.items()},
)
_KINDS["strips"] |= {old: _KINDS["glance"][new] for old, new in IN_GLANCE.items()}
_NEEDS_MAP = "needs a StringHead and `synthetic`, which teaches it"
_IN_PLACE_OF_STRIPS = dict(type="Crops", looks=((0.7, 6), (0.85, 0), (1.0, 5), (1.2, 3)))


def check_inference(config: Mapping[str, Any]) -> None:
    """Refuse a wrong key or value in `inference` or `presets`, each of which is a dict, None or absent."""
    presets = config.get("presets") or {}
    check(config.get("inference") or {}, _KINDS, "inference.")
    check(presets, {name: _KINDS | dict(size=Side) for name in presets if name != "default"}, "presets.")
    for name in ("default", *presets):
        _spec(config, name, _USUAL, check_classes=False)


def check_inference_effect(config: Mapping[str, Any], active: Collection[str]) -> None:
    """`active` holds the dotted keys that the user's own file or flags turn on."""
    examines = bool(config["model"].get("examiner"))
    if (idle := "augment" if examines else "windows") in active:
        raise InsulatorError(
            f"{idle} would do nothing: an examiner trains on `windows`, and any other model on `augment`"
        )
    if "inference.stages" in active and _reads_map(config["inference"]["stages"]) and not _learns_map(config):
        raise InsulatorError(f"inference.stages: a stage that reads the string map {_NEEDS_MAP}")


def while_training(spec: Mapping[str, Any]) -> _Values:
    """What validates between epochs. An untrained first network sees strings everywhere, so it gets one pass."""
    return {**spec, "stages": spec["stages"] if _find(spec["stages"], "Examiner") else ()}


def spec_of(config: Config, classes: tuple[str, ...], preset: str = "default") -> ModelSpec:
    return _spec(config.to_dict(), preset, classes, check_classes=True)


def presets_of(config: Config, classes: tuple[str, ...]) -> dict[str, ModelSpec]:
    return {name: spec_of(config, classes, name) for name in ("default", *(config.get("presets") or ()))}


def running_settings(presets: Mapping[str, Any]) -> _Values:
    """The settings that `presets_of` made these from, but for the thresholds."""
    specs = {name: ModelSpec.from_dict(spec).to_dict() for name, spec in presets.items()}
    specs = {name: {**spec, "string_class": spec["string_class"] or None} for name, spec in specs.items()}
    for spec in specs.values():
        spec["stages"] = list(spec["stages"])  # a flag can reach into a list, and not into a tuple
    default = {key: value for key, value in specs.pop("default").items() if key not in ("classes", "thresholds")}
    changes = {name: {key: spec[key] for key in default if spec[key] != default[key]} for name, spec in specs.items()}
    return dict(
        synthetic={} if any(_reads_map(spec["stages"]) for spec in (default, *specs.values())) else None,
        image_size=default.pop("size"),
        inference=default,
        presets=changes,
    )


def _spec(config: Mapping[str, Any], preset: str, classes: tuple[str, ...], *, check_classes: bool) -> ModelSpec:
    path, usual = "inference" if preset == "default" else f"presets.{preset}", config.get("inference") or {}
    own = usual if preset == "default" else config["presets"][preset] or {}
    inherited = {key: value for key, value in usual.items() if key not in _CHANGES or "stages" not in own}
    values = {"classes": classes, "size": config.get("image_size", ModelSpec.size), **inherited, **own}
    string = values.get("string_class", _USUAL[0])
    values = {key: value for key, value in values.items() if key not in _CHANGES} | dict(
        stages=_stages(values, config, path),
        string_class=string or ("" if _USUAL[0] in classes else _USUAL[0]),  # for None, a name that no class has
        thresholds=values.get("thresholds") or {},
    )
    spec = _converted(values, path)
    if not check_classes:
        return spec
    if strange := {*spec.thresholds, *(spec.defects or ()), string or _USUAL[0]} - {*classes, *_USUAL}:
        raise InsulatorError(f"inference names the class {min(strange)!r}, but the classes are {', '.join(classes)}")
    if string in classes and string in (spec.defects or ()):
        raise InsulatorError(f"inference.defects names {string!r}, which is the string class")
    of_classes = {
        key: by_class and {name: value for name, value in by_class.items() if name in classes}
        for key, by_class in (("thresholds", spec.thresholds), ("defects", spec.defects))
    }
    return _converted(values | of_classes, path)


def _stages(values: _Values, config: Mapping[str, Any], path: str) -> list[_Values]:
    """The list of `stages`, with the changes that are written beside it."""
    stages = values.get("stages") or []
    for index, stage in enumerate(stages):
        if (kind := str(stage.get("type"))) not in _STAGES:
            raise InsulatorError(f"{path}.stages.{index}.type: there is no stage {kind}{guess(kind, _STAGES)}")
        check(stage, fields_of(_STAGES[kind]) | dict(type=str), f"{path}.stages.{index}.")
    changes = {key: values[key] for key in _CHANGES if key in values}
    if changes.get("strips") is not None:
        if not _learns_map(config):
            raise InsulatorError(f"{path}.strips would do nothing: it {_NEEDS_MAP}")
        stages = stages if _find(stages, "Strips") else [dict(type="Glance"), dict(type="Strips")]
        glance = {new: changes["strips"][old] for old, new in IN_GLANCE.items() if old in changes["strips"]}
        changes["strips"] = {key: value for key, value in changes["strips"].items() if key not in IN_GLANCE}
        changes["glance"] = glance | (changes.get("glance") or {})
    elif _reads_map(stages) and ("strips" in changes or not _learns_map(config)):
        if (
            path != "inference"
            and "strips" not in changes
            and not _reads_map(config.get("inference", {}).get("stages"))
        ):
            raise InsulatorError(f"{path}.stages: a stage that reads the string map {_NEEDS_MAP}")
        stages = [_IN_PLACE_OF_STRIPS] if _find(stages, "Strips") else []
    if changes.get("second_pass", {}) is None:
        kept = (_find(stages, "Glance") or {}) | (_find(stages, "Strips") or {}) | (changes.get("strips") or {})
        kept = {key: kept[key] for key in ("band_score", "max_zoom", "least_radius") if key in kept}
        return [_find(stages, "OneLook") or dict(kept, type="OneLook")] if _reads_map(stages) else []
    if "second_pass" in changes and not stages:
        stages = [dict(type="Crops")]
    for key, change in changes.items():
        if change and not _find(stages, _CHANGES[key]):
            remedy = f": change {path}.strips, or set {path}.strips=None for crops" if key == "second_pass" else ""
            raise InsulatorError(f"{path}.{key} would do nothing, as no stage is {_CHANGES[key]}{remedy}")
    by_type = {_CHANGES[key]: change for key, change in changes.items()}
    kept_stages = [each for each in stages if by_type.get(each["type"], {}) is not None]
    if network := (config.get("model") or {}).get("examiner"):
        by_type["Examiner"] = (by_type.get("Examiner") or {}) | dict(side=network.get("side"))
    elif _find(kept_stages, "Examiner"):
        raise InsulatorError(f"{path}.stages: Examiner needs model.examiner, as in insulator_rt_examiner")
    return [Config._merge_a_into_b(by_type.get(each["type"], {}), dict(each)) for each in kept_stages]


def _find(stages: Collection[_Values], kind: str) -> _Values | None:
    return next((stage for stage in stages if stage["type"] == kind), None)


def _reads_map(stages: Collection[_Values] | None) -> bool:
    return any(_find(stages or (), kind) for kind in ("Glance", "OneLook"))


def _learns_map(config: Mapping[str, Any]) -> bool:
    head = str(((config.get("model") or {}).get("bbox_head") or {}).get("type"))
    return head.endswith("StringHead") and config.get("synthetic") is not None and not config.get("train_pipeline")


def _converted(values: _Values, path: str) -> ModelSpec:
    try:
        return ModelSpec.from_dict(values)
    except msgspec.ValidationError as error:
        raise InsulatorError(f"{path}: {str(error).partition(' - at ')[0]}") from error
