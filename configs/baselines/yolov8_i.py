"""YOLOv8-I, as we read it: Insulator-YOLO's enhancement, backbone and BiFPN under YOLOv8s's head and losses."""

_base_ = "yolov8s.py"

model = dict(backbone=dict(type="GhostNetV2Backbone"), neck=dict(type="WeightedBiFPN", block="C2f"))
inference = dict(enhancement=dict())
