"""The stand-in for mmcv's compiled operators, and configs that inherit from another package."""

import sys

import pytest
import torch
from mmengine import Config

from insulator.compat import configs, libraries

# isort: split
import mmcv.ops


@pytest.mark.parametrize(("offset", "kept"), [(0, [1, 2, 0]), (1, [1, 2])])
def test_nms_with_and_without_the_legacy_pixel(offset, kept):
    # The first two overlap by 2/6, or by 6/12 if each side is a pixel longer.
    boxes = torch.tensor([[0.0, 0, 2, 2], [1, 0, 3, 2], [9, 9, 12, 12]])
    _, indices = mmcv.ops.nms(boxes, torch.tensor([0.5, 0.9, 0.7]), 0.4, offset=offset)
    assert indices.tolist() == kept


def test_batched_nms_keeps_classes_apart():
    boxes, scores = torch.tensor([[0.0, 0, 4, 4]] * 3), torch.tensor([0.9, 0.8, 0.7])
    _, indices = mmcv.ops.batched_nms(boxes, scores, torch.tensor([0, 0, 1]), dict(type="nms", iou_threshold=0.5))
    assert indices.tolist() == [0, 2]


def test_any_other_operator_names_itself():
    with pytest.raises(NotImplementedError, match="roi_align_forward needs compiled mmcv"):
        mmcv.ops.roi_align(torch.zeros(1, 1, 4, 4), torch.tensor([[0.0, 0, 0, 2, 2]]), 2)


def test_an_existing_extension_is_left_alone():
    present = sys.modules["mmcv._ext"]
    libraries.install_ops()
    assert sys.modules["mmcv._ext"] is present


def test_a_config_inherits_from_mmyolo_without_pkg_resources(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pkg_resources", None)
    (tmp_path / "child.py").write_text('_base_ = "mmyolo::yolov5/yolov5_s-v61_syncbn_fast_8xb16-300e_coco.py"')
    assert Config.fromfile(tmp_path / "child.py").model.backbone.type == "YOLOv5CSPDarknet"


def test_a_package_that_is_not_installed_is_named():
    with pytest.raises(ModuleNotFoundError, match="no_such_package, which is not installed"):
        configs._installed_path("no_such_package")
