"""YOLOv5m."""

_base_ = "../yolov5s.py"

model = dict(backbone=dict(deepen_factor=0.67, widen_factor=0.75), neck=dict(deepen_factor=0.67))
