"""Networks and losses. A config names each by its class, except where a comment gives another name."""

import insulator.compat.libraries  # noqa: F401

# isort: split
from insulator.models.backbones.csp import CSPBackbone
from insulator.models.backbones.darknet import YOLOv3Backbone, YOLOv3TinyBackbone, YOLOv4Backbone, YOLOv4TinyBackbone
from insulator.models.backbones.ghostnet import GhostNetV2Backbone
from insulator.models.backbones.timm import TimmBackbone
from insulator.models.examiner import ExaminedDetector, Examiner
from insulator.models.heads.anchor_free import AnchorFreeHead
from insulator.models.heads.strings import StringHead
from insulator.models.heads.yolov5 import PaddedYOLOv5Head
from insulator.models.heads.yolov7 import PaddedYOLOv7Head
from insulator.models.layers.attention import CBAM, CoordinateAttention, SerialParallelAttention, SqueezeExcitation
from insulator.models.layers.conv import Conv, GroupedConv, SeparableConv2d, SkipDownsample
from insulator.models.layers.csp import C3, BottleneckCSP, C2f, C2fD, C2fDG, C2fG, C3Ghost
from insulator.models.layers.ghost import GhostConv
from insulator.models.layers.pyramid import DilatedPyramid
from insulator.models.layers.visual_centre import EVCBlock
from insulator.models.losses.criteria import CIoUNWDLoss, SoftBCELoss, SoftFocalLoss
from insulator.models.necks.bifpn import EfficientDetBiFPN, WeightedBiFPN
from insulator.models.necks.darknet import DarknetFPN
from insulator.models.necks.light import LightNeck
from insulator.models.necks.pan import CSPPAN, MFPN
from insulator.models.preprocessor import BatchPreprocessor

__all__ = [  # noqa: RUF022
    # Backbones
    "CSPBackbone",
    "GhostNetV2Backbone",
    "TimmBackbone",
    "YOLOv3Backbone",
    "YOLOv3TinyBackbone",
    "YOLOv4Backbone",
    "YOLOv4TinyBackbone",
    # Necks
    "CSPPAN",
    "DarknetFPN",
    "EfficientDetBiFPN",
    "LightNeck",
    "MFPN",
    "WeightedBiFPN",
    # Heads
    "AnchorFreeHead",
    "PaddedYOLOv5Head",
    "PaddedYOLOv7Head",
    "StringHead",
    # A second network
    "ExaminedDetector",
    "Examiner",
    # Losses
    "CIoUNWDLoss",
    "SoftBCELoss",
    "SoftFocalLoss",
    # Layers for `plugins`, `attention` and `context`
    "CBAM",  # BlockAttention
    "CoordinateAttention",
    "DilatedPyramid",
    "EVCBlock",
    "SerialParallelAttention",
    "SqueezeExcitation",
    # Layers for `block`
    "BottleneckCSP",
    "C2f",
    "C2fD",  # C2f_D
    "C2fDG",  # C2f_DG
    "C2fG",  # C2f_G
    "C3",
    "C3Ghost",
    # Layers for `conv`, `downsample` and mmcv's `conv_cfg`
    "Conv",  # CBS
    "GhostConv",
    "GroupedConv",
    "SeparableConv2d",
    "SkipDownsample",
    # The input
    "BatchPreprocessor",
]
