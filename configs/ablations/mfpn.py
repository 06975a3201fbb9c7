"""ML-YOLOv5, Table 3, row D: MFPN alone."""

_base_ = "m_yolov5s.py"

model = dict(backbone=dict(downsample="CBS"), neck=dict(block="C3"))
