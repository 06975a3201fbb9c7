"""Parameters and GFLOPs by YOLOv5's convention: batch norm fused, and two FLOPs for each multiply-add."""

from copy import deepcopy
from typing import NamedTuple

import torch
from mmdet.structures import DetDataSample
from mmyolo.models import RepVGGBlock
from torch import Tensor, nn
from torch.utils.flop_counter import FlopCounterMode


class Size(NamedTuple):
    parameters: int
    gflops: float


def measure(model: nn.Module, image_size: int = 640) -> Size:
    """The size of a detector as deployed, for one square image. Convolutions and matrix products count as FLOPs."""
    model = deepcopy(model).cpu().float().eval()
    for block in [module for module in model.modules() if isinstance(module, RepVGGBlock)]:
        block.switch_to_deploy()
    folded = _watch_norms(model)
    shape = (image_size, image_size)
    sample = DetDataSample(metainfo=dict(img_shape=shape, ori_shape=shape, batch_input_shape=shape))
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model(torch.zeros(1, 3, *shape), [sample], mode="tensor")
    parameters = sum(parameter.numel() for parameter in model.parameters()) - sum(folded.values())
    return Size(parameters, counter.get_total_flops() / 1e9)


def _watch_norms(model: nn.Module) -> dict[nn.Module, int]:
    """Filled by a forward pass: the parameters saved by folding each batch norm into the convolution that feeds it."""
    folded: dict[nn.Module, int] = {}
    latest: list = [None, None]

    def after_conv(conv: nn.Module, _: tuple[Tensor], output: Tensor) -> None:
        latest[:] = conv, output

    def before_norm(norm: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        conv, output = latest
        if inputs[0] is output and norm.affine:
            folded[norm] = norm.num_features * (1 if conv.bias is None else 2)

    for module in model.modules():
        if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
            module.register_forward_hook(after_conv)
        elif isinstance(module, nn.BatchNorm2d):
            module.register_forward_pre_hook(before_norm)
    return folded


def weights_mb(model: nn.Module) -> float:
    """The weights alone, so that the figure is the same for a checkpoint that also holds an optimiser."""
    return sum(tensor.nbytes for tensor in model.state_dict().values()) / 1e6
