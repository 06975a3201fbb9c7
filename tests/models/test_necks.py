import math

import pytest
import torch
from torch import nn

import insulator.register  # noqa: F401

# isort: split
from mmyolo.models import YOLOv5CSPDarknet, YOLOv5PAFPN

from insulator.models.backbones.csp import CSPBackbone
from insulator.models.necks.bifpn import WeightedBiFPN
from insulator.models.necks.pan import CSPPAN, MFPN


def pyramid(channels, side=16):
    torch.manual_seed(0)
    return [torch.randn(2, width, side >> level, side >> level) for level, width in enumerate(channels)]


def copy_weights(ours, theirs):
    ours, theirs = nn.ModuleList(ours), nn.ModuleList(theirs)
    theirs.load_state_dict(dict(zip(theirs.state_dict(), ours.state_dict().values(), strict=True)))


def test_bifpn_follows_equations_22_to_24_by_hand():
    neck = WeightedBiFPN(in_channels=[2, 2, 2])
    for name in ("laterals", "up", "top_down_blocks", "out_blocks"):
        setattr(neck, name, nn.ModuleList(nn.Identity() for _ in getattr(neck, name)))
    neck.down = nn.ModuleList(nn.AvgPool2d(2) for _ in neck.down)
    for fusions, share in ((neck.alpha, 0.75), (neck.beta, 0.5), (neck.gamma, 0.2)):
        for fusion in fusions:
            fusion.logits.data = torch.tensor([math.log(share), math.log(1 - share)])
    outputs = neck([torch.full((1, 2, side, side), value) for side, value in ((4, 8.0), (2, 16.0), (1, 32.0))])
    # top-down: P4 = .75·16 + .25·32 = 20, P3 = .75·8 + .25·20 = 11
    # P4: bottom-up (16 + 11) / 2 = 13.5, out .2·20 + .8·13.5 = 14.8
    # P5: bottom-up (32 + 14.8) / 2 = 23.4, out .2·32 + .8·23.4 = 25.12
    assert [x.unique().item() for x in outputs] == pytest.approx([11, 14.8, 25.12])


def test_default_backbone_equals_mmyolos_yolov5():
    factors = dict(deepen_factor=0.33, widen_factor=0.125)
    ours, theirs = CSPBackbone(**factors), YOLOv5CSPDarknet(**factors)
    copy_weights([ours], [theirs])
    (images,) = pyramid([3], side=64)
    torch.testing.assert_close(ours(images), theirs(images))


def test_default_pan_equals_mmyolos_yolov5():
    widths = [16, 32, 64]
    ours, theirs = CSPPAN(in_channels=widths), YOLOv5PAFPN(widths, widths, num_csp_blocks=3)
    copy_weights(
        [ours.reduce[1], ours.top_down[1], ours.reduce[0], ours.top_down[0], ours.down, ours.bottom_up], [theirs]
    )
    torch.testing.assert_close(ours(pyramid(widths)), theirs(pyramid(widths)))


def test_mfpn_carries_p2_to_every_level():
    neck, maps = MFPN(in_channels=[8, 16, 32, 64], block="C2f_DG"), pyramid([8, 16, 32, 64])
    before, after = neck(maps), neck([-maps[0], *maps[1:]])
    assert [x.shape[1:] for x in before] == [(24, 8, 8), (32, 4, 4), (64, 2, 2)]
    assert not any(torch.allclose(*pair, atol=1e-3) for pair in zip(before, after, strict=True))
