"""YOLOv4 at YOLOv5s's depth and width, with YOLOv5's head."""

_base_ = "../yolov5s.py"

model = dict(
    backbone=dict(type="YOLOv4Backbone"),
    neck=dict(type="CSPPAN", block="BottleneckCSP", out_channels=[128, 256, 512]),
)
