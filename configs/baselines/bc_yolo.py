"""BC-YOLO, as we read it: YOLOv5s with coordinate attention and BiFPN."""

_base_ = "../yolov5s.py"

model = dict(backbone=dict(type="CSPBackbone", attention="CoordinateAttention"), neck=dict(type="WeightedBiFPN"))
