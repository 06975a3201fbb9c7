from copy import deepcopy

import pytest
import torch
from mmengine.structures import InstanceData
from mmyolo.registry import MODELS

from insulator.compat.bf16 import prepare_for_bf16
from insulator.config.load import load_config
from insulator.engine.loading import build_model
from insulator.models.network import blank_sample


@pytest.mark.parametrize("shape", [(1, 1), (5, 1), (2, 2)])
def test_a_strided_convolution_has_its_fp32_result_and_gradient(shape):
    torch.manual_seed(0)
    plain, x = torch.nn.Conv2d(256, 256, 3, 2, 1), torch.randn(2, 256, *shape)
    repaired = deepcopy(plain)
    prepare_for_bf16(repaired)
    wanted = plain(x)
    wanted.sum().backward()
    torch.testing.assert_close(repaired(x), wanted)
    for _ in range(5):
        torch.full((4, 256, 256, 9), torch.nan)  # the faulty kernel reads whatever was freed last
        repaired.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            repaired(x).float().sum().backward()
        torch.testing.assert_close(repaired.weight.grad, plain.weight.grad, atol=0.1, rtol=0.05)


def test_yolov8_assigns_boxes_that_bf16_has_not_rounded():
    torch.manual_seed(0)
    model, sample, seen = build_model(load_config("yolov8s"), 1), blank_sample(64, 64), []
    prepare_for_bf16(model)
    sample.gt_instances = InstanceData(bboxes=torch.tensor([[8.0, 8, 40, 40]]), labels=torch.tensor([0]))
    model.bbox_head.assigner.register_forward_pre_hook(lambda assigner, inputs: seen.append(inputs[0]))
    with torch.autocast("cpu", torch.bfloat16):
        model(torch.rand(2, 3, 64, 64), [sample, sample], mode="loss")
    (boxes,) = seen
    assert not torch.equal(boxes, boxes.bfloat16().float())


def test_regions_are_not_rounded_to_the_precision_of_the_maps():
    layer = dict(type="RoIAlign", output_size=2, use_torchvision=True)
    extractor = MODELS.build(
        dict(type="mmdet.SingleRoIExtractor", roi_layer=layer, out_channels=1, featmap_strides=[4])
    )
    maps, region = (torch.rand(1, 1, 80, 80).bfloat16(),), torch.tensor([[0, 300.9, 300.9, 311.1, 311.1]])
    wanted = extractor((maps[0].float(),), region)
    prepare_for_bf16(extractor)
    torch.testing.assert_close(extractor(maps, region), wanted)


def test_a_depthwise_convolution_keeps_its_result_and_can_be_copied():
    torch.manual_seed(0)
    plain, x = torch.nn.Conv2d(8, 8, 5, 2, 2, groups=8), torch.randn(2, 8, 9, 9).bfloat16()
    repaired = deepcopy(plain)
    prepare_for_bf16(repaired)
    copy = deepcopy(repaired)
    torch.nn.init.zeros_(repaired.weight)
    with torch.autocast("cpu", torch.bfloat16):
        found = copy(x)
    torch.testing.assert_close(found, plain(x.float()).bfloat16(), rtol=0, atol=0)
