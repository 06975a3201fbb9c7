import math

import pytest
import torch
from timm.models import ghostnet
from torch import nn
from torch.nn import functional as F

import insulator.register  # noqa: F401

# isort: split
from mmdet.models.layers import CSPLayer
from mmyolo.models import plugins
from mmyolo.models.layers import CSPLayerWithTwoConv, SPPFBottleneck

from insulator.models.layers.attention import CBAM, CoordinateAttention, SqueezeExcitation
from insulator.models.layers.conv import GroupedConv, SeparableConv2d, resize_like
from insulator.models.layers.csp import C3, C2f
from insulator.models.layers.ghost import DFCAttention, GhostBottleneckV2, GhostConv
from insulator.models.layers.pyramid import SPPF
from insulator.models.layers.visual_centre import Codebook
from insulator.models.necks.bifpn import WeightedSum


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def give_same_weights(*pairs):
    """Each pair lists its tensors in the same order. Batch norms get values that would show a misplaced one."""
    for ours, theirs in pairs:
        for module in [*ours.modules(), *theirs.modules()]:
            if isinstance(module, nn.BatchNorm2d):
                module.eps = 1e-3
                nn.init.uniform_(module.weight, 0.5, 1.5)
                nn.init.normal_(module.bias)
        theirs.load_state_dict(dict(zip(theirs.state_dict(), ours.state_dict().values(), strict=True)))


def set_weights(module, *values):
    with torch.no_grad():
        for parameter, value in zip(module.parameters(), values, strict=True):
            parameter.copy_(torch.tensor(value, dtype=torch.float32).reshape(parameter.shape))


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


@pytest.mark.parametrize("se", [False, True])
def test_ghost_bottleneck_equals_timms(se):
    ours = GhostBottleneckV2(16, 128, se=se)
    theirs = ghostnet.GhostBottleneck(16, 128, 16, se_ratio=1 / 16 if se else 0.0, mode="attn")
    give_same_weights(
        (ours.expand.primary, theirs.ghost1.primary_conv),
        (ours.expand.cheap, theirs.ghost1.cheap_operation),
        (ours.dfc, theirs.ghost1.short_conv),
        (ours.project, theirs.ghost2),
    )
    if se:
        give_same_weights((ours.se, theirs.se))
        theirs.se.gate = nn.Sigmoid()  # eq. 15; GhostNet itself has a hard sigmoid
    x = torch.randn(2, 16, 12, 20)
    torch.testing.assert_close(ours(x), theirs(x), atol=1e-4, rtol=1e-4)


def test_dfc_gate_of_an_odd_map_stays_above_its_own_pixels():
    gate = DFCAttention(2, 2).eval()(torch.randn(1, 2, 15, 7))
    assert gate.shape == (1, 2, 15, 7)
    assert torch.equal(gate[..., 0:14:2, :], gate[..., 1:14:2, :])
    assert not torch.equal(gate[..., 13, :], gate[..., 14, :])


def test_ghost_module_has_the_weights_of_equation_13():
    weights = sum(m.weight.numel() for m in GhostConv(24, 64, 3, cheap_kernel=5).modules() if isinstance(m, nn.Conv2d))
    assert weights == 32 * 24 * 3**2 + (64 - 32) * 5**2


def test_squeeze_excitation_by_hand():
    layer = SqueezeExcitation(2, reduction=2)
    set_weights(layer, [1, -0.5], [0], [1, -2], [0, 0])
    x = torch.tensor([[[[1.0, 5.0]], [[4.0, 0.0]]]])  # z = (3, 2); ReLU(3 - 1) = 2; s = σ(2), σ(-4)
    expected = [sigmoid(2), 5 * sigmoid(2), 4 * sigmoid(-4), 0]
    assert layer(x).flatten().tolist() == pytest.approx(expected, rel=1e-5)


def test_cbam_equals_mmyolos():
    ours, theirs = CBAM(32), plugins.CBAM(32)
    give_same_weights((ours, theirs))
    x = torch.randn(2, 32, 9, 11)
    torch.testing.assert_close(ours(x), theirs(x))


def test_coordinate_attention_is_a_row_gate_times_a_column_gate():
    layer, x = CoordinateAttention(8).eval(), torch.rand(1, 8, 5, 7) + 0.5
    rows = layer.rows(layer.squeeze(x.mean(3, keepdim=True))).sigmoid()
    columns = layer.columns(layer.squeeze(x.mean(2, keepdim=True))).sigmoid()
    torch.testing.assert_close(layer(x), x * rows * columns)


@pytest.mark.parametrize("shortcut", [False, True])
@pytest.mark.parametrize(("block", "reference"), [(C3, CSPLayer), (C2f, CSPLayerWithTwoConv)])
def test_csp_blocks_equal_openmmlabs(block, reference, shortcut):
    ours = block(24, 16, 2, shortcut=shortcut)
    theirs = reference(24, 16, num_blocks=2, add_identity=shortcut, act_cfg=dict(type="SiLU"))
    give_same_weights((ours, theirs))
    x = torch.randn(2, 24, 6, 6)
    torch.testing.assert_close(ours(x), theirs(x))


def test_sppf_equals_pooling_over_5_9_and_13():
    ours, theirs = SPPF(8, 16), SPPFBottleneck(8, 16, kernel_sizes=(5, 9, 13))
    give_same_weights((ours, theirs))
    x = torch.randn(2, 8, 20, 20)
    torch.testing.assert_close(ours(x), theirs(x))


@pytest.mark.parametrize(("widths", "kernel", "stride"), [((8, 16), 3, 2), ((24, 16), 1, 1), ((32, 16), 1, 1)])
def test_a_grouped_convolution_has_the_same_values_and_gradients_in_its_dense_form(widths, kernel, stride):
    conv, x = GroupedConv(*widths, kernel, stride).conv, torch.randn(2, widths[0], 6, 6)
    assert conv.groups == math.gcd(*widths)
    grouped, dense = conv(x), F.conv2d(x, conv.dense_weight(), None, conv.stride, conv.padding)
    torch.testing.assert_close(dense, grouped)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().mean(), conv.weight) for y in (dense, grouped)))


def test_separable_convolution_equals_the_product_of_its_kernels():
    conv, x = SeparableConv2d(4, 6, 3, padding=1), torch.randn(1, 4, 5, 5)
    weight = conv.weight * conv.depthwise.weight.transpose(0, 1)
    torch.testing.assert_close(conv(x), F.conv2d(x, weight, conv.bias, padding=1))


def test_weighted_sum_by_hand():
    fuse = WeightedSum(2)
    assert fuse(torch.tensor(4.0), torch.tensor(8.0)).item() == pytest.approx(6)
    set_weights(fuse, [math.log(3), 0])
    assert fuse(torch.tensor(4.0), torch.tensor(8.0)).item() == pytest.approx(0.75 * 4 + 0.25 * 8)


def test_codebook_equals_its_definition():
    book, x = Codebook(3, 4), torch.randn(2, 3, 2, 5)
    residuals = x.flatten(2).transpose(1, 2)[:, :, None] - book.words  # (B, N, K, C)
    shares = (-book.sharpness * residuals.square().sum(3)).softmax(2)
    torch.testing.assert_close(book(x), (shares[..., None] * residuals).mean(1))


def test_resizing_keeps_half_precision():
    with torch.autocast("cpu", torch.bfloat16):
        resized = resize_like(torch.tensor([[[[1.0, 2.0]]]]).bfloat16(), torch.zeros(1, 1, 1, 4))
    assert resized.dtype == torch.bfloat16
    assert resized.flatten().tolist() == [1, 1, 2, 2]
