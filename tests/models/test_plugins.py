"""`plugins` and `frozen_stages` mean in our backbones what they mean in mmyolo's."""

import copy

import pytest
import torch
from torch import nn

import insulator.register  # noqa: F401

# isort: split
from mmyolo.registry import MODELS

from insulator.core.errors import InsulatorError

STAGED = dict(type="CSPBackbone", deepen_factor=0.33, widen_factor=0.125, out_indices=(1, 2, 3, 4))
MOBILE = dict(type="TimmBackbone", name="mobilenetv4_conv_small_050", drop_last_block=True)
RESNET = dict(type="TimmBackbone", name="test_resnet")
BACKBONES = pytest.mark.parametrize("backbone", [STAGED, MOBILE, RESNET], ids=["staged", "mobile", "resnet"])


class Gain(nn.Module):
    def __init__(self, width, value=2.0):
        super().__init__()
        self.weight = nn.Parameter(torch.full((width, 1, 1), value))

    def forward(self, x):
        return x * self.weight


def build(part, **settings):
    torch.manual_seed(0)
    return MODELS.build(dict(part, **settings))


@BACKBONES
def test_a_plugin_changes_its_stage_and_feeds_the_later_ones(backbone):
    plain = build(backbone)
    plugged = build(backbone, plugins=[dict(cfg=dict(type=Gain, value=-3.0), stages=(False, True, False, False))])
    assert len(plugged.state_dict()) == len(plain.state_dict()) + 1
    assert not plugged.load_state_dict(plain.state_dict(), strict=False).unexpected_keys
    plugged, images = copy.deepcopy(plugged), torch.rand(2, 3, 64, 64)  # as the weights' average and the export do
    before, after = plain(images), plugged(images)
    torch.testing.assert_close(after[:2], (before[0], -3 * before[1]))
    assert not torch.allclose(after[2], before[2])
    after[3].square().sum().backward()
    assert all(weight.grad is not None for weight in plugged.plugins.parameters())


@BACKBONES
@pytest.mark.parametrize("frozen", [1, 3])
def test_frozen_stages_keep_their_weights_and_statistics(backbone, frozen):
    model, images = build(backbone, frozen_stages=frozen, plugins=dict(cfg=dict(type=Gain))), torch.rand(2, 3, 64, 64)
    before = copy.deepcopy(model.eval())(images)
    maps = model.train()(images)
    assert [x.requires_grad for x in maps] == [stage > frozen for stage in (1, 2, 3, 4)]
    assert all(norm.training == norm.weight.requires_grad for norm in model.modules() if type(norm) is nn.BatchNorm2d)
    after = model.eval()(images)
    assert list(map(torch.equal, before, after, strict=True)) == [stage <= frozen for stage in (1, 2, 3, 4)]


NECKS = [
    dict(type="CSPPAN"),
    dict(type="MFPN"),
    dict(type="WeightedBiFPN", out_channels=[8, 8, 16, 16]),
    dict(type="LightNeck", channels=8),
    dict(type="EfficientDetBiFPN", out_channels=8, repeats=1),
    dict(type="DarknetFPN", out_channels=[8, 8, 16, 16], kernels=[(3,)] * 4),
]


@pytest.mark.parametrize("neck", NECKS, ids=lambda neck: neck["type"])
def test_a_neck_takes_plugins_on_its_outputs_and_can_be_frozen(neck):
    neck = dict(neck, in_channels=[8, 16, 24, 32])
    maps = [torch.rand(2, width, 32 >> level, 32 >> level) for level, width in enumerate(neck["in_channels"])]
    plain, plugged = build(neck), build(neck, plugins=[dict(cfg=dict(type=Gain))], freeze_all=True).train()
    plugged.load_state_dict(plain.state_dict(), strict=False)
    torch.testing.assert_close(list(plugged(maps)), [2 * x for x in plain.eval()(maps)])
    assert not any(weight.requires_grad for weight in plugged.parameters())


def test_a_layer_with_no_width_is_not_given_one():
    class Scale(nn.Identity):
        def __init__(self, factor=0.5):
            super().__init__()
            self.factor = factor

    assert build(STAGED, attention=Scale).stages[-1][-2].factor == 0.5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (dict(frozen_stages=5), "frozen_stages must lie between -1 and 4"),
        (dict(plugins=[dict(type="CBAM")]), r"plugins.0 must be dict\(cfg="),
        (dict(plugins=[dict(cfg=dict(type="CBAM"), stages=(1, 2, 3, 4))]), "needs 4 of True or False"),
        (dict(plugins=[dict(cfg=dict(type="CBAM"), stages=(False,) * 4)]), "one True"),
        (dict(plugins=[dict(cfg=dict(type="CBAM"), stages=(True,) * 4)], out_indices=(2, 3)), "has no stage 4"),
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings, message):
    with pytest.raises(InsulatorError, match=message):
        build(STAGED, **settings)
