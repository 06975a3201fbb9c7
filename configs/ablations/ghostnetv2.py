"""Insulator-YOLO, Table 4: YOLOv5s with the GhostNetV2 backbone."""

_base_ = "../yolov5s.py"

model = dict(backbone=dict(type="GhostNetV2Backbone", se=False, cbam=False))
