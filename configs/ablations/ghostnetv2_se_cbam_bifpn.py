"""Insulator-YOLO, Table 4: GhostNetV2 + SE + CBAM + BiFPN, still with YOLOv5's losses and no enhancement."""

_base_ = "ghostnetv2_se_cbam.py"

model = dict(neck=dict(type="WeightedBiFPN"))
