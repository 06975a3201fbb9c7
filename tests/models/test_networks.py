"""What the training loop and the exporter ask of every backbone and neck."""

import io

import pytest
import torch
from torch import nn

from insulator.config.load import CONFIGS, load_config
from insulator.core import telemetry
from insulator.engine.loading import build_model

pytestmark = pytest.mark.slow

# Between them, these hold every layer of ours.
NAMES = [
    "ablations/insulator_yolo",
    "ablations/m_yolov5s",
    "baselines/gc_yolo",
    "baselines/mi_yolo",
    "baselines/yolov3_tiny",
    "baselines/yolov4s",
]


@pytest.fixture(params=NAMES)
def network(request):
    torch.manual_seed(0)
    model = build_model(load_config(CONFIGS / f"{request.param}.py"), 2)
    return nn.Sequential(model.backbone, model.neck)


def test_every_weight_gets_a_gradient_in_bfloat16_channels_last(network):
    network.to(memory_format=torch.channels_last).train()
    with torch.autocast("cpu", torch.bfloat16):
        maps = network(torch.rand(2, 3, 64, 96).contiguous(memory_format=torch.channels_last))
    assert {x.dtype for x in maps} == {torch.bfloat16}
    sum((x * torch.randn_like(x)).sum() for x in maps).backward()
    assert [name for name, weight in network.named_parameters() if not 0 < weight.grad.norm() < torch.inf] == []


@pytest.mark.filterwarnings("ignore")  # the exporter's, about itself
def test_an_onnx_export_takes_other_sizes(network):
    telemetry.silence()
    import onnxruntime

    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.rand(2, 3, 128, 128))  # fresh statistics would let the maps fade to nothing
    file, axes = io.BytesIO(), {"images": {2: "height", 3: "width"}}
    example = (torch.rand(1, 3, 64, 64),)
    torch.onnx.export(network.eval(), example, file, input_names=["images"], dynamic_axes=axes, dynamo=False)
    images = torch.rand(1, 3, 96, 160)
    exported = onnxruntime.InferenceSession(file.getvalue()).run(None, {"images": images.numpy()})
    torch.testing.assert_close([torch.from_numpy(x) for x in exported], list(network(images)), atol=0.01, rtol=0.01)
