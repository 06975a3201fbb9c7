"""Complete a model's config, so that each fact is written once.

The class count comes from the data, the neck's inputs from the backbone, the head's inputs and strides from the neck,
and loss gains from the class count and the image size. A value is derived if the config leaves it out or gives None.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import insulator.register  # noqa: F401

# isort: split
import torch
from mmengine import ConfigDict, DefaultScope
from mmyolo.models import YOLODetector, YOLOv5Head, YOLOv5PAFPN, YOLOv7Head
from mmyolo.registry import MODELS
from torch import Tensor, nn

from insulator.config.constructors import Constructor, constructor_of
from insulator.core.errors import InsulatorError
from insulator.models.heads.padded import PaddedHead
from insulator.models.heads.yolov5 import GAINS, default_anchors, objectness_balance

__all__ = ["resolve_model"]

Part = dict[str, Any]

_PROBE = 128  # side of the blank image that measures channels and strides
# Read only by mmyolo's own `predict`, which our testing does not call.
_TEST_CFG = dict(
    multi_label=True, nms_pre=30000, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.65), max_per_img=300
)
# Their `type` is looked up by mmcv, by rules of its own, and their other keys vary with it.
_LAYER_CONFIGS = {"act_cfg", "norm_cfg", "conv_cfg", "upsample_cfg", "block_cfg", "init_cfg", "roi_layer", "nms"}


def resolve_model(model: Mapping[str, Any], *, num_classes: int, image_size: int) -> Part:
    """A complete, plain copy of `model` for `mmyolo.registry.MODELS.build`. Resolving it again changes nothing."""
    resolved = _plain(model)
    scope = resolved.get("_scope_", "mmyolo")  # a model inherited from `mmdet::` names its parts as mmdet does
    with DefaultScope.overwrite_default_scope(scope), torch.random.fork_rng(devices=[]), torch.no_grad():
        if issubclass(constructor_of(resolved, "model").cls, YOLODetector):
            # A config inherited from `mmyolo::` has a scope, and cannot help bringing a test_cfg of its own.
            test_cfg = _derive(resolved, "test_cfg", deepcopy(_TEST_CFG))
            if test_cfg != _TEST_CFG and "_scope_" not in resolved:
                raise InsulatorError("model.test_cfg would do nothing: set inference.nms_iou or inference.max_boxes")
        maps = _measure(resolved.get("backbone"), "model.backbone", torch.zeros(1, 3, _PROBE, _PROBE))
        if resolved.get("neck") is not None:
            maps = _resolve_neck(resolved["neck"], maps)
        for key in ("bbox_head", "rpn_head", "roi_head", "examiner", "train_cfg"):
            # A proposal network tells objects from background, whatever their class.
            _fill(resolved.get(key), f"model.{key}", maps, 1 if key == "rpn_head" else num_classes, image_size)
        with _blame("model.bbox_head" if "bbox_head" in resolved else "model"):
            identity = dict(type=nn.Identity)
            stubs = dict(backbone=identity, neck=identity, data_preprocessor=None)
            heads = MODELS.build(ConfigDict(deepcopy(resolved) | stubs))
        if "bbox_head" in resolved and "decoder" not in resolved:  # a DETR's head takes its queries, not the maps
            with _blame("model.bbox_head", maps):
                heads.bbox_head.eval()(maps)
    return resolved


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    return type(value)(map(_plain, value)) if type(value) in (list, tuple) else value


@contextmanager
def _blame(path: str, maps: Sequence[Tensor] = ()) -> Iterator[None]:
    """OpenMMLab reports a wrong setting with any kind of exception, from deep inside."""
    try:
        yield
    except InsulatorError as error:
        raise InsulatorError(f"{path}: {error}") from error
    except Exception as error:
        problem = f"does not fit inputs of {[x.shape[1] for x in maps]} channels" if maps else "cannot be built"
        raise InsulatorError(f"{path} {problem}: {' '.join(str(error).split()) or type(error).__name__}") from error


def _measure(part: Part | None, path: str, inputs: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    constructor_of(part, path)
    plugins = (part or {}).get("plugins") or []
    for index, plugin in enumerate([plugins] if isinstance(plugins, dict) else plugins):
        if isinstance(plugin, dict) and "cfg" in plugin:
            constructor_of(plugin["cfg"], f"{path}.plugins.{index}.cfg")
    with _blame(path):
        module = MODELS.build(ConfigDict(deepcopy(part)))
    module.eval()
    with _blame(path, inputs if isinstance(inputs, tuple) else ()):
        return tuple(module(inputs))


def _resolve_neck(neck: Part, maps: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    constructor = constructor_of(neck, "model.neck")
    if "widen_factor" in neck and not {"in_channels", "out_channels"} & set(neck):
        raise InsulatorError(
            "model.neck.widen_factor would do nothing: set model.backbone.widen_factor, which it follows"
        )
    _fill_inputs(neck, constructor, maps)
    out_channels = constructor.parameters.get("out_channels")
    if out_channels and out_channels.default is out_channels.empty:
        _derive(neck, "out_channels", deepcopy(neck.get("in_channels")))
    if constructor.cls is YOLOv5PAFPN and list(neck["out_channels"]) != list(neck["in_channels"]):
        raise InsulatorError("model.neck.out_channels would do nothing: YOLOv5PAFPN keeps the backbone's widths")
    return _measure(neck, "model.neck", maps)


def _derive(part: Part, key: str, value: object) -> object:
    if part.get(key) is None:
        part[key] = value
    return part[key]


def _fill_inputs(part: Part, constructor: Constructor, maps: Sequence[Tensor]) -> None:
    # mmyolo's modules multiply the widths that they are given by their widen_factor.
    channels = [round(x.shape[1] / part.get("widen_factor", 1)) for x in maps]
    if parameter := constructor.parameters.get("in_channels"):
        _derive(part, "in_channels", channels[-1] if parameter.annotation is int else channels)
    for key in ("strides", "featmap_strides"):
        if key in constructor.parameters:
            _derive(part, key, [_PROBE // x.shape[-1] for x in maps])


def _check_strides(part: Part, path: str, constructor: Constructor, maps: Sequence[Tensor]) -> None:
    """With strides that are not the maps' own, a head would learn every box in the wrong place."""
    key = "strides" if issubclass(constructor.cls, PaddedHead) else "featmap_strides"
    measured = [_PROBE // x.shape[-1] for x in maps]
    if len(part.get(key, ())) == len(maps) and list(part[key]) != measured:
        raise InsulatorError(f"{path}.{key} is {part[key]}, but the maps have {measured}: set it to None")


def _fill(part: Any, path: str, maps: Sequence[Tensor], num_classes: int, image_size: int) -> None:
    """Complete a head, or whatever else follows the neck, and every component inside it."""
    if isinstance(part, list):
        for index, item in enumerate(part):
            _fill(item, f"{path}.{index}", maps, num_classes, image_size)
    if not isinstance(part, dict):
        return
    if "type" in part:
        constructor = constructor_of(part, path)
        _fill_inputs(part, constructor, maps)
        _check_strides(part, path, constructor, maps)
        if "num_classes" in constructor.parameters and _derive(part, "num_classes", num_classes) != num_classes:
            raise InsulatorError(
                f"{path}.num_classes is {part['num_classes']}, but the data has {num_classes}: "
                "leave it out, or set it to None"
            )
        if constructor.cls in (YOLOv5Head, YOLOv7Head):
            _weigh_losses(part, len(maps), num_classes, image_size)
            if (strides := [_PROBE // x.shape[-1] for x in maps]) != [8, 16, 32]:  # which mmyolo's defaults assume
                anchors = dict(type="mmdet.YOLOAnchorGenerator", base_sizes=default_anchors(strides), strides=strides)
                _derive(part, "prior_generator", anchors)
                _derive(part, "obj_level_weights", objectness_balance(len(strides)))
    for key, item in part.items():
        if key not in _LAYER_CONFIGS:
            _fill(item, f"{path}.{key}", maps, num_classes, image_size)


def _weigh_losses(head: Part, levels: int, num_classes: int, image_size: int) -> None:
    """Turn each loss's `gain`, which holds for COCO at 640 px on three levels, into its `loss_weight`."""
    scales = {"loss_cls": num_classes / 80, "loss_bbox": 1.0, "loss_obj": (image_size / 640) ** 2}
    defaults = constructor_of(dict(type=YOLOv5Head), "").parameters
    for key, scale in scales.items():
        loss = head.setdefault(key, {})
        if "type" not in loss:
            loss |= {name: value for name, value in defaults[key].default.items() if name != "loss_weight"} | loss
        if loss.get("loss_weight") is None:
            loss["loss_weight"] = loss.pop("gain", GAINS[key]) * scale * 3 / levels
