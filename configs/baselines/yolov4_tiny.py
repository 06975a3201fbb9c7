"""YOLOv4-tiny, with YOLOv5's head on its two levels."""

_base_ = "yolov3_tiny.py"

model = dict(backbone=dict(type="YOLOv4TinyBackbone"), neck=dict(kernels=[[1], [1, 3]]))
