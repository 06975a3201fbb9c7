import json

import pytest
import torch
from torch import nn

from insulator.cli.main import main
from insulator.config.load import CONFIGS, load_config
from insulator.engine.loading import build_model
from insulator.models.size import measure

# Millions of parameters and GFLOPs, as ML-YOLOv5's Tables 2 to 5 print them.
PRINTED = {
    "yolov5s": (7.02, 15.8),
    "baselines/yolov3_tiny": (8.67, 12.9),
    "baselines/yolov3s": (9.31, 23.1),
    "baselines/yolov4_tiny": (3.07, 6.3),
    "baselines/yolov4s": (10.07, 21.4),
    "baselines/yolov4": (60.4, 130.7),
    "baselines/yolov5m": (20.9, 47.9),
    "baselines/yolov7_tiny": (6.02, 13.0),
    "baselines/yolov7": (36.5, 103.2),
    "baselines/yolov8s": (11.1, 28.4),
    "ablations/dsc": (5.46, 12.1),
    "ablations/c2f_dg": (5.16, 11.7),
    "ablations/mfpn": (7.69, 19.5),
    "ablations/dsc_c2f_dg": (3.6, 8.0),
    "ablations/m_yolov5s": (3.73, 9.0),
    "ablations/m_yolov5m": (11.3, 29.3),
    "ablations/c2f_g": (6.3, 14.2),
}


def size_of(name):
    # All of these are convolutions alone, so a quarter of the side is a sixteenth of the FLOPs.
    parameters, gflops = measure(build_model(load_config(CONFIGS / f"{name}.py"), 4), 160)
    return parameters / 1e6, gflops * 16


@pytest.mark.parametrize("name", PRINTED)
@pytest.mark.slow
def test_printed_sizes(name):
    assert size_of(name) == pytest.approx(PRINTED[name], rel=0.015)


@pytest.mark.slow
def test_rows_whose_two_printed_figures_cannot_both_be_met_meet_one():
    assert size_of("ablations/c2f_d")[1] == pytest.approx(15.4, rel=0.015)
    assert size_of("baselines/yolov5_gh")[0] == pytest.approx(3.74, rel=0.015)


def test_counting_by_hand():
    class Net(nn.Sequential):
        def forward(self, images, samples, mode):
            return super().forward(images)

    net = Net(
        nn.Conv2d(3, 4, 3, padding=1, bias=False),  # 108 weights, and 4 biases from the next layer
        nn.BatchNorm2d(4),
        nn.Conv2d(4, 2, 1, groups=2),  # 4 weights and 2 biases, into which the next layer folds
        nn.BatchNorm2d(2),
        nn.ReLU(),
        nn.BatchNorm2d(2),  # follows no convolution, and keeps its 4
    )
    before = {key: value.clone() for key, value in net.state_dict().items()}
    assert measure(net, 10) == (112 + 6 + 4, 2 * (108 + 4) * 100 / 1e9)
    assert net.training
    torch.testing.assert_close(dict(net.state_dict()), before)


def command(capsys, *arguments):
    assert main(["size", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_the_command_counts_at_640_px_whatever_the_recipe_trains_at(capsys):
    size = command(capsys, "ml_yolov5_cplid", "--classes", "4")
    assert size == pytest.approx(dict(parameters=3.73e6, gflops=9.0), rel=0.015)


def test_the_command_follows_size_and_classes(capsys):
    four = command(capsys, "yolov5s", "--size", "320")
    five = command(capsys, "yolov5s", "--cfg-options", "image_size=320", "--classes", "5")
    assert [four["gflops"], five["gflops"]] == pytest.approx([15.8 / 4] * 2, rel=0.01)
    assert five["parameters"] - four["parameters"] == 3 * (129 + 257 + 513)


def test_the_command_refuses_no_classes(capsys):
    assert main(["size", "yolov5s", "--classes", "0"]) == 1
    assert "--classes" in capsys.readouterr().err
