import pytest
import torch
from mmengine import Config, ConfigDict, DefaultScope
from mmyolo.registry import MODELS

from insulator.config.model import resolve_model
from insulator.core.errors import InsulatorError


def yolo(**changes):
    """YOLOv5n of mmyolo's own parts."""
    parts = dict(
        backbone=dict(type="YOLOv5CSPDarknet", deepen_factor=0.33, widen_factor=0.25),
        neck=dict(type="YOLOv5PAFPN"),
        bbox_head=dict(type="YOLOv5Head", head_module=dict(type="YOLOv5HeadModule")),
    )
    return dict(type="YOLODetector") | {key: parts.get(key, {}) | changes.get(key, {}) for key in parts | changes}


def resolve(model, num_classes=2, image_size=640):
    return resolve_model(model, num_classes=num_classes, image_size=image_size)


def test_channels_strides_and_classes_are_derived():
    model = resolve(yolo(backbone=dict(out_indices=(1, 2, 3))), num_classes=5)
    assert model["neck"]["in_channels"] == [32, 64, 128]
    assert model["bbox_head"]["head_module"] == dict(
        type="YOLOv5HeadModule", in_channels=[32, 64, 128], featmap_strides=[4, 8, 16], num_classes=5
    )


def test_a_swapped_backbone_sets_the_widths_of_all_that_follows():
    model = resolve(yolo() | dict(backbone=dict(type="mmdet.ResNet", depth=18, out_indices=(1, 2, 3))))
    assert model["neck"]["in_channels"] == model["bbox_head"]["head_module"]["in_channels"] == [128, 256, 512]


def test_loss_weights_follow_classes_and_size():
    head = resolve(yolo(bbox_head=dict(loss_cls=dict(gain=0.3))), num_classes=8, image_size=320)["bbox_head"]
    weights = [head[key]["loss_weight"] for key in ("loss_cls", "loss_bbox", "loss_obj")]
    assert weights == pytest.approx([0.3 * 8 / 80, 0.05, 1.0 / 4])


def test_mmyolos_own_config_needs_only_its_class_count_cleared(tmp_path):
    (tmp_path / "child.py").write_text(
        '_base_ = "mmyolo::yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco.py"\n'
        "model = dict(bbox_head=dict(head_module=dict(num_classes=None)),\n"
        "    train_cfg=dict(assigner=dict(num_classes=None)))\n"
    )
    model = resolve(Config.fromfile(tmp_path / "child.py").model, num_classes=3)
    assert model["bbox_head"]["head_module"]["num_classes"] == model["train_cfg"]["assigner"]["num_classes"] == 3


def test_resolving_is_pure_and_repeatable():
    given = ConfigDict(yolo())
    state = torch.get_rng_state()
    once = resolve(given)
    assert torch.equal(torch.get_rng_state(), state)
    assert given == yolo()
    assert type(once["neck"]) is dict
    assert resolve(once) == once


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (dict(backbone=dict(type="YOLOv5CSPDarkNet")), "backbone.type: .*; did you mean YOLOv5CSPDarknet"),
        (dict(backbone=dict(widen_facter=1)), "backbone.widen_facter: .*; did you mean widen_factor"),
        (dict(backbone=dict(widen_factor="wide")), "model.backbone cannot be built"),
        (dict(backbone=dict(type="CSPBackbone", block="C4")), "model.backbone: there is no layer 'C4'"),
        (dict(backbone=dict(type="CSPBackbone", out_indices=(3, 5))), "out_indices must lie between 0 and 4"),
        (dict(neck=dict(widen_factor=0.5)), "neck.widen_factor would do nothing"),
        (dict(neck=dict(out_channels=[64, 64, 64])), "neck.out_channels would do nothing"),
        (dict(neck=dict(in_channels=[8, 16, 32])), r"model.neck does not fit inputs of \[64, 128, 256\] channels"),
        (dict(neck=dict(type="MFPN")), r"out_indices=\(1, 2, 3, 4\)"),
        (dict(neck=dict(type="CSPPAN", blok="C2f")), "neck.blok: CSPPAN has no such setting; did you mean block"),
        (dict(bbox_head=dict(head_module=dict(type="YOLOv5HeadModule", num_classes=80))), "is 80, but the data has 2"),
        (dict(bbox_head=dict(loss_bbox=dict(iou_mod="giou"))), "model.bbox_head.loss_bbox.iou_mod"),
        (dict(train_cfg=dict(assigner=dict(type="BatchTaskAlignedAssigner", top=3))), "train_cfg.assigner.top"),
        (dict(backbone=dict(norm_eval="no")), "norm_eval must be True or False"),
        (dict(backbone=dict(type="GhostNetV2Backbone", cbam=dict(type="SimAM"))), "cbam must be True or .* in plugins"),
        (dict(backbone=dict(type="GhostNetV2Backbone", se=None)), "se must be True or False"),
        (dict(backbone=dict(type="GhostNetV2Backbone", expansions=2)), r"must be a list \(each a number\), not 2"),
        (dict(backbone=dict(type="CSPBackbone", frozen_stages=True)), "frozen_stages must be a whole number"),
        (dict(backbone=dict(type="CSPBackbone", attention=dict(type="CBAM"))), "attention must be text or None"),
        (dict(backbone=dict(plugins=[dict(cfg=dict(type="CBAN"))])), "plugins.0.cfg.type: .*did you mean CBAM"),
        (dict(neck=dict(type="CSPPAN", plugins=dict(cfg=dict(type="CBAM", ratio=4)))), "plugins.0.cfg.ratio"),
        (dict(bbox_head=dict(head_module=dict(type="YOLOv5HeadModule", featmap_strides=(4, 8, 16)))), "the maps have"),
        (dict(test_cfg=dict(score_thr=0.5)), "model.test_cfg would do nothing"),
        (dict(head=dict(type="YOLOv5Head")), "model.head: YOLODetector has no such setting"),
    ],
)
def test_a_mistake_gets_one_line(changes, message):
    with pytest.raises(InsulatorError, match=message) as caught:
        resolve(yolo(**changes))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("stock", [True, False])
def test_a_fourth_level_gets_anchors(stock):
    model = yolo(backbone=dict(out_indices=(1, 2, 3, 4)))
    model = resolve(model if stock else model | dict(bbox_head=dict(type="PaddedYOLOv5Head")))
    with DefaultScope.overwrite_default_scope("mmyolo"):
        head = MODELS.build(ConfigDict(model["bbox_head"]))
    assert head.prior_generator.base_sizes[:2] == [[(5, 6.5), (8, 15), (16.5, 11.5)], [(10, 13), (16, 30), (33, 23)]]
    speck = dict(bboxes_labels=torch.tensor([[0, 1, 30, 30, 32, 33.0]]), img_metas=[dict(batch_input_shape=(64, 64))])
    maps = [torch.randn(1, 32 * 2**level, 16 >> level, 16 >> level) for level in range(4)]
    assert head.loss(maps, speck)["loss_bbox"] > 0  # only the new level has an anchor that fits it


def test_a_key_that_kwargs_would_swallow_is_refused():
    class Careless(torch.nn.Identity):
        def __init__(self, in_channels, **kwargs):
            super().__init__()

    with pytest.raises(InsulatorError, match="Careless has no such setting"):
        resolve(yolo(neck=dict(type=Careless, depth=2)))
