"""ML-YOLOv5, Table 3, row B: DSC in the backbone."""

_base_ = "../yolov5s.py"

model = dict(backbone=dict(type="CSPBackbone", downsample="GroupedConv"))
