"""YOLOv3-tiny, with YOLOv5's head on its two levels."""

_base_ = "../yolov5s.py"

model = dict(
    backbone=dict(_delete_=True, type="YOLOv3TinyBackbone"),
    neck=dict(_delete_=True, type="DarknetFPN", out_channels=[256, 512], kernels=[[3], [1, 3]]),
    bbox_head=dict(anchors=[[(10, 14), (23, 27), (37, 58)], [(81, 82), (135, 169), (344, 319)]]),
)
