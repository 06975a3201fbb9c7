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

from insulator.compat.configs import listed
from insulator.config.components import Component, component_of
from insulator.config.values import Values, stripped, without
from insulator.core.errors import InsulatorError, one_line
from insulator.models.heads.padded import PaddedHead
from insulator.models.heads.yolov5 import GAINS, default_anchors, objectness_balance

_PROBE = 128  # side of the blank image that measures channels and strides
# Read only by mmyolo's own `predict`, which our testing does not call.
_TEST_CFG = dict(
    multi_label=True, nms_pre=30000, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.65), max_per_img=300
)
_AFTER_NECK = ("bbox_head", "rpn_head", "roi_head", "examiner", "train_cfg")
# Their `type` is looked up by mmcv, by rules of its own, and their other keys vary with it.
_LAYER_CONFIGS = {"act_cfg", "norm_cfg", "conv_cfg", "upsample_cfg", "block_cfg", "init_cfg", "roi_layer", "nms"}


def resolve_model(model: Mapping[str, Any], *, num_classes: int, image_size: int) -> Values:
    """A complete, plain copy of `model` for `mmyolo.registry.MODELS.build`. Resolving it again changes nothing."""
    given = stripped(model)
    scope = given.get("_scope_", "mmyolo")  # a model inherited from `mmdet::` names its parts as mmdet does
    with DefaultScope.overwrite_default_scope(scope), torch.random.fork_rng(devices=[]), torch.no_grad():
        if issubclass(component_of(given, "model").cls, YOLODetector):
            given = _derived(given, test_cfg=deepcopy(_TEST_CFG))
            # A config inherited from `mmyolo::` has a scope, and cannot help bringing a test_cfg of its own.
            if given["test_cfg"] != _TEST_CFG and "_scope_" not in given:
                raise InsulatorError("model.test_cfg would do nothing: set inference.nms_iou or inference.max_boxes")
        maps = _measure(given.get("backbone"), "model.backbone", torch.zeros(1, 3, _PROBE, _PROBE))
        if given.get("neck") is not None:
            given = given | dict(neck=_neck(given["neck"], maps))
            maps = _measure(given["neck"], "model.neck", maps)
        resolved = given | {
            # A proposal network tells objects from background, whatever their class.
            key: _completed(given[key], f"model.{key}", maps, 1 if key == "rpn_head" else num_classes, image_size)
            for key in _AFTER_NECK
            if key in given
        }
        with _blame("model.bbox_head" if "bbox_head" in resolved else "model"):
            identity = dict(type=nn.Identity)
            stubs = dict(backbone=identity, neck=identity, data_preprocessor=None)
            heads = MODELS.build(ConfigDict(deepcopy(resolved) | stubs))
        if "bbox_head" in resolved and "decoder" not in resolved:  # a DETR's head takes its queries, not the maps
            with _blame("model.bbox_head", maps):
                heads.bbox_head.eval()(maps)
    return resolved


@contextmanager
def _blame(path: str, maps: Sequence[Tensor] = ()) -> Iterator[None]:
    """OpenMMLab reports a wrong setting with any kind of exception, from deep inside."""
    try:
        yield
    except InsulatorError as error:
        raise InsulatorError(f"{path}: {error}") from error
    except Exception as error:
        problem = f"does not fit inputs of {[x.shape[1] for x in maps]} channels" if maps else "cannot be built"
        raise InsulatorError(f"{path} {problem}: {one_line(error)}") from error


def _measure(part: Any, path: str, inputs: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    component_of(part, path)
    for index, plugin in enumerate(listed(part.get("plugins"))):
        if isinstance(plugin, dict) and "cfg" in plugin:
            component_of(plugin["cfg"], f"{path}.plugins.{index}.cfg")
    with _blame(path):
        module = MODELS.build(ConfigDict(deepcopy(part)))
    module.eval()
    with _blame(path, inputs if isinstance(inputs, tuple) else ()):
        return tuple(module(inputs))


def _derived(part: Values, **values: Any) -> Values:
    return part | {key: value for key, value in values.items() if part.get(key) is None}


def _strides(maps: Sequence[Tensor]) -> list[int]:
    return [_PROBE // x.shape[-1] for x in maps]


def _with_inputs(part: Values, component: Component, maps: Sequence[Tensor]) -> Values:
    # mmyolo's modules multiply the widths that they are given by their widen_factor.
    channels = [round(x.shape[1] / part.get("widen_factor", 1)) for x in maps]
    takes_one = getattr(component.parameters.get("in_channels"), "annotation", None) is int
    inputs = dict(
        in_channels=channels[-1] if takes_one else channels, strides=_strides(maps), featmap_strides=_strides(maps)
    )
    return _derived(part, **{key: value for key, value in inputs.items() if key in component.parameters})


def _neck(given: Values, maps: Sequence[Tensor]) -> Values:
    component = component_of(given, "model.neck")
    if "widen_factor" in given and not {"in_channels", "out_channels"} & set(given):
        raise InsulatorError(
            "model.neck.widen_factor would do nothing: set model.backbone.widen_factor, which it follows"
        )
    neck = _with_inputs(given, component, maps)
    if (outputs := component.parameters.get("out_channels")) and outputs.default is outputs.empty:
        neck = _derived(neck, out_channels=deepcopy(neck.get("in_channels")))
    if component.cls is YOLOv5PAFPN and list(neck["out_channels"]) != list(neck["in_channels"]):
        raise InsulatorError("model.neck.out_channels would do nothing: YOLOv5PAFPN keeps the backbone's widths")
    return neck


def _completed(part: Any, path: str, maps: Sequence[Tensor], num_classes: int, image_size: int) -> Any:
    """A head, or whatever else follows the neck, and every component inside it."""

    def inside(key: str | int, item: Any) -> Any:
        return item if key in _LAYER_CONFIGS else _completed(item, f"{path}.{key}", maps, num_classes, image_size)

    if isinstance(part, list):
        return [inside(*each) for each in enumerate(part)]
    if not isinstance(part, dict):
        return part
    if "type" not in part:
        return {key: inside(key, item) for key, item in part.items()}
    component = component_of(part, path)
    part = _with_inputs(part, component, maps)
    # With strides that are not the maps' own, a head would learn every box in the wrong place.
    key = "strides" if issubclass(component.cls, PaddedHead) else "featmap_strides"
    if len(part.get(key, ())) == len(maps) and list(part[key]) != _strides(maps):
        raise InsulatorError(f"{path}.{key} is {part[key]}, but the maps have {_strides(maps)}: set it to None")
    if "num_classes" in component.parameters:
        part = _derived(part, num_classes=num_classes)
        if part["num_classes"] != num_classes:
            raise InsulatorError(
                f"{path}.num_classes is {part['num_classes']}, but the data has {num_classes}: "
                "leave it out, or set it to None"
            )
    if component.cls in (YOLOv5Head, YOLOv7Head):
        part = _stock_yolo_head(part, _strides(maps), num_classes, image_size)
    completed = {key: inside(key, item) for key, item in part.items()}
    component_of(completed, path)  # a key in **kwargs is judged by building, which needed the derived values
    return completed


def _stock_yolo_head(head: Values, strides: list[int], num_classes: int, image_size: int) -> Values:
    """Each loss's `gain`, which holds for COCO at 640 px on three levels, becomes its `loss_weight`."""
    stock = component_of(dict(type=YOLOv5Head), "").parameters
    losses = {}
    for key, scale in {"loss_cls": num_classes / 80, "loss_bbox": 1.0, "loss_obj": (image_size / 640) ** 2}.items():
        loss = head.get(key, {})
        loss = loss if "type" in loss else without(stock[key].default, "loss_weight") | loss
        weight = loss.get("gain", GAINS[key]) * scale * 3 / len(strides)
        losses[key] = without(loss, "gain") | dict(loss_weight=weight) if loss.get("loss_weight") is None else loss
    if strides == [8, 16, 32]:  # which mmyolo's defaults assume
        return head | losses
    anchors = dict(type="mmdet.YOLOAnchorGenerator", base_sizes=default_anchors(strides), strides=strides)
    return _derived(head | losses, prior_generator=anchors, obj_level_weights=objectness_balance(len(strides)))
