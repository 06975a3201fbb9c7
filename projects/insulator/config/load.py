"""A config file and its flags, read and checked without torch. It states each fact once; `expand` derives the rest."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from mmengine import Config

from insulator.compat.configs import CONFIGS, ConfigFile, extend_path, listed, read_file
from insulator.config.data import settings_from
from insulator.config.layers import Layer, combine, layers_of
from insulator.config.library import adapted, inherited_settings
from insulator.config.locate import find_config
from insulator.config.settings import check_effect, check_values, check_whole
from insulator.config.values import Values, nested, overlay, stripped, without
from insulator.core.errors import InsulatorError, one_line

_FOR_RUNNING = ("data_root", "data", "image_size", "inference", "presets")


def load_config(config: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """`config` is a file or a packaged config's name, and `overrides` has dotted keys. Reads no data."""
    path, overrides = find_config(config), dict(overrides or {})
    library, files = layers_of(_read(path))
    flags = Layer("the flags", _changes(overrides))
    try:
        settings = _settings(library, [*files, flags])
    except IndexError as error:
        raise InsulatorError(f"cannot apply {', '.join(overrides)} to {path.name}: {error}") from error
    check_whole(settings, path)
    check_effect(_settings(library, files), files[-1].changes)
    check_effect(settings, flags.changes)
    import_modules(settings)
    return _config(settings, path, overrides)


def changed(config: Config, changes: Mapping[str, Any]) -> Config:
    """A copy of a loaded config, with `changes` by their dotted short names."""
    return _config(overlay(config.to_dict(), nested(changes)), config.filename, flags_of(config))


def flags_of(config: Config) -> Mapping[str, Any]:
    """The overrides with which it was loaded."""
    return vars(config).get("flags", {})


def teacher_config(config: Config) -> Config:
    """The student's config with the teacher's changes to the model, and no distillation."""
    return changed(config, dict(model=config.distillation.get("teacher") or {}, distillation=None, load_from=None))


def stored_config(meta: Mapping[str, Any], overrides: Mapping[str, Any]) -> Config:
    """The settings for running and testing a model that describes itself. They do not suffice to train it."""
    if other := [key for key in overrides if key.partition(".")[0] not in _FOR_RUNNING]:
        raise InsulatorError(f"{other[0]} needs a config: a model alone takes only {', '.join(_FOR_RUNNING)}")
    source = meta["data"]
    if "data_root" in overrides:  # how the run divided its own photos says nothing about others
        source = dict(root=[], rename=source["rename"])
    try:
        settings = overlay(settings_from(meta["presets"], source) | dict(model=meta["model"]), _changes(overrides))
    except IndexError as error:
        raise InsulatorError(f"cannot apply {', '.join(overrides)} to the model: {error}") from error
    check_values(settings if settings["data_root"] else without(settings, "data_root"))
    if not settings["data_root"]:
        raise InsulatorError("an export does not say where its photos are: give --data")
    return Config(stripped(settings))


def without_pretraining(part: Any) -> Any:
    """A model's config without the weights that it would fetch, for when a checkpoint will replace them."""
    if not isinstance(part, dict):
        return part
    return {
        key: without_pretraining(value)
        for key, value in part.items()
        if key != "pretrained" and not (isinstance(value, dict) and value.get("type") == "Pretrained")
    }


def _read(path: Path) -> ConfigFile:
    try:
        return read_file(path)
    except UnicodeDecodeError as error:
        raise InsulatorError(f"{path}, or a config that it inherits from, is not UTF-8 text") from error
    except Exception as error:  # a config is a program, and can fail like one
        raise InsulatorError(f"{path}: {type(error).__name__}: {one_line(error)}") from error


def import_modules(settings: Mapping[str, Any] | Config) -> None:
    """Import a config's `custom_imports`, which register its own components."""
    extend_path(settings.get("import_paths"))
    imports = settings.get("custom_imports") or {}
    for name in listed(imports.get("imports")):
        import_module("insulator.compat.libraries")  # before the module imports mmdet
        try:
            import_module(name)
        except Exception as error:  # as for a config
            if not (isinstance(error, ImportError) and imports.get("allow_failed_imports")):
                problem = f"{type(error).__name__}: {one_line(error)}"
                raise InsulatorError(f"custom_imports: {name} cannot be imported: {problem}") from error


def _settings(library: Values, layers: Sequence[Layer]) -> Values:
    own: Values = reduce(overlay, (layer.changes for layer in layers), {}) if library else {}
    inherited = Layer("the library's config", inherited_settings(library, own))
    return adapted(combine([_defaults(), inherited, *layers]), library, own)


@cache
def _defaults() -> Layer:
    return Layer("the defaults", _read(CONFIGS / "_base_" / "runtime.py").values | dict(schedule={}))


def _changes(overrides: Mapping[str, Any]) -> Values:
    def text(value: Any) -> Any:
        return list(map(text, value)) if isinstance(value, list) else str(value) if isinstance(value, Path) else value

    try:
        return nested({key: text(value) for key, value in overrides.items()})
    except (TypeError, AttributeError) as error:
        raise InsulatorError(f"{', '.join(overrides)}: one of these is set inside another, which is no dict") from error


def _config(settings: Values, path: Path | str | None, flags: Mapping[str, Any]) -> Config:
    config = Config(settings, cfg_text="\n", filename=path)
    object.__setattr__(config, "flags", flags)
    return config
