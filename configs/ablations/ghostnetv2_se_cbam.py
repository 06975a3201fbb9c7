"""Insulator-YOLO, Table 4: GhostNetV2 + SE + CBAM."""

_base_ = "ghostnetv2_se.py"

model = dict(backbone=dict(cbam=True))
