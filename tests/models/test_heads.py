import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from mmengine import ConfigDict, DefaultScope
from mmyolo.registry import MODELS

from insulator.config.model import resolve_model
from insulator.core.errors import InsulatorError
from insulator.models.heads.assigner import assign
from insulator.models.heads.padded import PaddedTargets

SIZE, CHANNELS = 128, [8, 8, 8]


@pytest.fixture(autouse=True, scope="module")
def scope():
    with DefaultScope.overwrite_default_scope("mmyolo"):
        yield


def stock_head(classes, family="YOLOv5", **settings):
    """mmyolo's head, with the gains that its own configs write out."""
    bce = dict(type="mmdet.CrossEntropyLoss", use_sigmoid=True)
    module = dict(type=f"{family}HeadModule", num_classes=classes, in_channels=CHANNELS)
    gains = dict(loss_cls=dict(bce, loss_weight=0.5 * classes / 80), loss_obj=dict(bce, loss_weight=(SIZE / 640) ** 2))
    return MODELS.build(ConfigDict(type=f"{family}Head", head_module=module, **gains, **settings))


def random_rows(counts, classes):
    """(image, label, x1, y1, x2, y2), as `yolov5_collate` gives them."""
    images = torch.repeat_interleave(torch.tensor(counts))
    centres, sizes = SIZE * torch.rand(len(images), 2), 3 * 40 ** torch.rand(len(images), 2)
    boxes = torch.cat([centres - sizes / 2, centres + sizes / 2], 1).clamp(0, SIZE)
    return torch.cat([images[:, None], torch.randint(classes, (len(images), 1)), boxes], 1)


def features(batch):
    return [torch.randn(batch, 8, SIZE // stride, SIZE // stride, requires_grad=True) for stride in (8, 16, 32)]


@given(st.lists(st.integers(0, 12), min_size=1, max_size=3), st.integers(1, 4), st.integers(0, 1000))
@example([0, 0], 2, 0)
@example([150, 0], 3, 1)
def test_the_fixed_shape_loss_equals_mmyolos_in_value_and_gradient(counts, classes, seed):
    torch.manual_seed(seed)
    ours = MODELS.build(dict(type="PaddedYOLOv5Head", num_classes=classes, in_channels=CHANNELS))
    assert_same_loss(ours, stock_head(classes), random_rows(counts, classes), len(counts))


@pytest.mark.parametrize(("counts", "classes"), [([0, 0], 2), ([1, 0, 1], 1), ([2, 3], 2), ([4, 1, 2], 3)])
def test_yolov7s_fixed_shape_loss_equals_mmyolos(counts, classes):
    """With more boxes, two often share a cell, and which of its equal copies each takes is left to chance."""
    torch.manual_seed(0)
    ours = MODELS.build(dict(type="PaddedYOLOv7Head", num_classes=classes, in_channels=CHANNELS))
    stock = stock_head(classes, "YOLOv7", simota_candidate_topk=10)
    assert_same_loss(ours, stock, random_rows(counts, classes), len(counts))


def assert_same_loss(ours, stock, rows, batch):
    stock.load_state_dict(ours.state_dict())
    maps, metas = features(batch), [dict(batch_input_shape=(SIZE, SIZE))] * batch
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # with more, which of two boxes in one cell mmyolo keeps is a race
    got, expected = (head.loss(maps, dict(bboxes_labels=rows.clone(), img_metas=metas)) for head in (ours, stock))
    torch.set_num_threads(threads)
    for name in expected:
        torch.testing.assert_close(got[name], expected[name].squeeze(), rtol=1e-4, atol=1e-6)
    gradients = (torch.autograd.grad(sum(losses.values()), maps) for losses in (got, expected))
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize("kind", ["PaddedYOLOv5Head", "AnchorFreeHead"])
@pytest.mark.parametrize("count", [0, 5])
def test_padding_changes_no_loss(kind, count):
    torch.manual_seed(0)
    head = MODELS.build(dict(type=kind, num_classes=2, in_channels=CHANNELS))
    rows, maps = random_rows([count], 2), features(1)
    boxes, labels = torch.zeros(1, 32, 4), torch.full((1, 32), -1)
    boxes[0, :count], labels[0, :count] = rows[:, 2:], rows[:, 1]
    padded = head.loss(maps, PaddedTargets(boxes, labels))
    torch.testing.assert_close(padded, head.loss(maps, dict(bboxes_labels=rows)))
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(sum(padded.values()), maps))


IOU = dict(type="IoULoss", iou_mode="ciou", bbox_format="xywh", reduction="mean", return_iou=True)
BCE = dict(type="mmdet.CrossEntropyLoss", use_sigmoid=True)
FOCAL = dict(type="mmdet.FocalLoss", alpha=0.3, gamma=1.5)


def losses_of(kind, rows=None, **settings):
    """Each head with the same weights, on the same padded batch."""
    torch.manual_seed(0)
    shape = dict(num_classes=2, in_channels=CHANNELS)
    shape = dict(head_module=dict(shape, type="YOLOv5HeadModule")) if kind == "YOLOv5Head" else shape
    head = MODELS.build(ConfigDict(type=kind, **shape, **settings))
    maps, metas = features(2), [dict(batch_input_shape=(SIZE, SIZE))] * 2
    losses = head.loss(maps, dict(bboxes_labels=random_rows([6, 1], 2) if rows is None else rows, img_metas=metas))
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(sum(losses.values()), maps))
    return {name: value.item() for name, value in losses.items()}


@pytest.mark.parametrize(("name", "mode", "score"), [("loss_box", "ciou", BCE), ("loss_bbox", "siou", FOCAL)])
def test_losses_copied_from_an_mmyolo_config_give_mmyolos_values(name, mode, score):
    box = dict(IOU, iou_mode=mode, loss_weight=0.05)
    scores = dict(loss_cls=dict(score, loss_weight=0.3), loss_obj=dict(BCE, loss_weight=0.7))
    expected = losses_of("YOLOv5Head", loss_bbox=box, **scores)
    assert losses_of("PaddedYOLOv5Head", **{name: box}, **scores) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("kind", "settings", "same"),
    [
        ("PaddedYOLOv5Head", dict(loss_bbox=IOU, loss_cls=BCE, loss_obj=BCE), {}),
        ("PaddedYOLOv5Head", dict(loss_bbox=dict(IOU, bbox_format="xyxy", return_iou=False)), {}),
        ("PaddedYOLOv5Head", dict(loss_box=dict(type="CIoUNWDLoss"), loss_bbox=IOU), {}),
        ("PaddedYOLOv5Head", dict(loss_bbox=dict(ciou_share=0.5)), dict(loss_box=dict(type="CIoUNWDLoss"))),
        ("PaddedYOLOv5Head", dict(loss_bbox=dict(loss_weight=0.1)), dict(box_gain=0.1)),
        ("AnchorFreeHead", dict(loss_bbox=dict(type="mmdet.GIoULoss"), loss_cls=BCE), {}),
        ("AnchorFreeHead", dict(loss_bbox=dict(type="mmdet.GIoULoss", loss_weight=2.0)), dict(box_gain=2)),
        ("AnchorFreeHead", dict(loss_bbox=IOU), dict(loss_bbox=dict(type="CIoUNWDLoss", ciou_share=1))),
        ("AnchorFreeHead", dict(loss_cls=dict(type="mmdet.QualityFocalLoss", beta=0.0)), {}),
        (
            "AnchorFreeHead",
            dict(loss_cls=dict(FOCAL, loss_weight=4.0)),
            dict(loss_cls=dict(type="SoftFocalLoss", alpha=0.3)),
        ),
    ],
)
def test_one_loss_written_in_two_ways_has_one_value(kind, settings, same):
    assert losses_of(kind, **settings) == pytest.approx(losses_of(kind, **same), rel=1e-4)


@pytest.mark.parametrize("kind", ["PaddedYOLOv5Head", "AnchorFreeHead"])
@pytest.mark.parametrize("loss", ["IoU", "DIoU", "CIoU", "EIoU", "SIoU"])
def test_mmdets_overlap_losses_ignore_padding(kind, loss):
    settings = dict(loss_bbox=dict(type=f"mmdet.{loss}Loss"))
    assert losses_of(kind, torch.zeros(0, 6), **settings)["loss_bbox"] == 0 < losses_of(kind, **settings)["loss_bbox"]


def test_varifocal_loss_with_no_focus_is_cross_entropy_where_there_is_no_object():
    settings = dict(loss_cls=dict(type="mmdet.VarifocalLoss", alpha=1.0, gamma=0.0))
    plain = losses_of("AnchorFreeHead", torch.zeros(0, 6))
    assert losses_of("AnchorFreeHead", torch.zeros(0, 6), **settings) == pytest.approx(plain)


def test_a_loss_that_compares_pairs_never_sees_padding():
    class Relative(MODELS.get("IoULoss")):
        def forward(self, predicted, target):
            loss, overlap = super().forward(predicted, target, reduction_override="none")
            return loss / loss.detach().mean(), overlap

    # One box that only the finest level's anchors fit, whose pairs then have a mean of 1, in a batch of two images.
    losses = losses_of("PaddedYOLOv5Head", torch.tensor([[0, 0, 40, 40, 46, 46.0]]), loss_bbox=dict(type=Relative))
    assert losses["loss_bbox"] == pytest.approx(0.05 * 2)
    assert losses_of("PaddedYOLOv5Head", torch.zeros(0, 6), loss_bbox=dict(type=Relative))["loss_bbox"] == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(loss_bbox=dict(type="mmdet.SmoothL1Loss")), "loss_bbox: SmoothL1Loss does not fit"),
        (dict(loss_bbox=dict(IOU, loss_weight=1.0)), "own weight of 0.05: leave it out, or set box_gain"),
        (dict(loss_bbox=dict(IOU, loss_weight=0.1), box_gain=0.2), "box_gain would do nothing"),
        (dict(loss_bbox=dict(IOU, reduction="sum")), "takes the mean"),
        (dict(loss_bbox=IOU, loss_box=IOU), "keep only loss_bbox"),
        (dict(loss_cls=dict(BCE, use_sigmoid=False)), "loss_cls: CrossEntropyLoss does not fit"),
        (dict(loss_cls=dict(FOCAL, activated=True)), "FocalLoss does not fit"),
        (dict(loss_obj=dict(type="mmdet.MSELoss")), "loss_obj: MSELoss does not fit"),
        (dict(loss_obj=dict(type="mmdet.GaussianFocalLoss")), "GaussianFocalLoss does not fit"),
    ],
)
def test_a_loss_that_would_be_wrong_is_refused(settings, message):
    with pytest.raises(InsulatorError, match=message):
        losses_of("PaddedYOLOv5Head", **settings)


def test_assignment_by_hand():
    points = torch.tensor([[5.0, 5], [15, 5], [35, 5], [55, 5]])
    # The wide target holds cells 0 and 1, the small one cell 1, and the speck only the cell that it is widened to.
    targets = PaddedTargets(
        torch.tensor([[[0.0, 0, 20, 10], [10, 0, 20, 10], [36, 4, 38, 6]]]), torch.tensor([[0, 1, 1]])
    )
    boxes = torch.tensor([[[0.0, 0, 16, 10], [11, 0, 20, 10], [34, 4, 38, 6], [0, 0, 20, 10]]])
    scores, assigned = assign(torch.full((1, 4, 2), 0.5), boxes, points, targets, top=2, overlap_power=6)
    torch.testing.assert_close(scores[0], torch.tensor([[0.8, 0], [0, 0.9], [0, 0.5], [0, 0]]))
    torch.testing.assert_close(assigned[0, :3], targets.boxes[0])


def test_the_light_neck_gives_three_levels_of_one_width():
    model = dict(
        type="YOLODetector",
        backbone=dict(type="TimmBackbone", name="mobilenetv4_conv_small", drop_last_block=True),
        neck=dict(type="LightNeck", channels=16),
        bbox_head=dict(type="AnchorFreeHead"),
    )
    resolved = resolve_model(model, num_classes=3, image_size=64)
    assert list(resolved["neck"]["in_channels"]) == [32, 64, 96, 128]
    assert (list(resolved["bbox_head"]["in_channels"]), list(resolved["bbox_head"]["strides"])) == (
        [16] * 3,
        [8, 16, 32],
    )


@pytest.mark.parametrize("kind", ["PaddedYOLOv5Head", "AnchorFreeHead"])
def test_a_default_loss_never_reads_a_value_back(kind):
    """Meta tensors have no values, so this fails on any branch or shape that a CUDA graph could not replay."""
    head = MODELS.build(ConfigDict(type=kind, num_classes=2, in_channels=CHANNELS)).to("meta")
    levels = [each.detach().to("meta").requires_grad_() for each in features(2)]
    targets = PaddedTargets(torch.empty(2, 4, 4, device="meta"), torch.empty(2, 4, dtype=torch.long, device="meta"))
    sum(head.padded_loss(head(levels), targets).values()).backward()
    assert all(level.grad.shape == level.shape for level in levels)
