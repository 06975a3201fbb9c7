"""Insulator-YOLO, Table 4: GhostNetV2 + SE."""

_base_ = "ghostnetv2.py"

model = dict(backbone=dict(se=True))
