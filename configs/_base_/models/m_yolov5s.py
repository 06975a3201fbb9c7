"""M-YOLOv5s, the network of ML-YOLOv5: DSC in the backbone, C2f_DG in the neck, and MFPN with its C2f at P2."""

_base_ = "yolov5s.py"

model = dict(
    backbone=dict(
        type="CSPBackbone", downsample="GroupedConv", block=("C2f", "C3", "C3", "C3"), out_indices=(1, 2, 3, 4)
    ),
    neck=dict(type="MFPN", block="C2f_DG"),
)
