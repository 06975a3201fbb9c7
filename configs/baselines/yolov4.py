"""YOLOv4, with YOLOv5's head."""

_base_ = "yolov4s.py"

model = dict(
    backbone=dict(deepen_factor=1.0, widen_factor=1.0),
    neck=dict(deepen_factor=1.0, out_channels=[256, 512, 1024]),
)
