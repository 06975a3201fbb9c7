"""YOLOv3 at YOLOv5s's depth and width, with YOLOv5's head."""

_base_ = "../yolov5s.py"

model = dict(
    backbone=dict(type="YOLOv3Backbone"),
    neck=dict(_delete_=True, type="DarknetFPN", kernels=[[1, 3] * 2, [1, 3] * 3, [1, 3] * 3]),
)
