"""ML-YOLOv5, Table 5: the teacher, M-YOLOv5m."""

_base_ = "m_yolov5s.py"

model = dict(backbone=dict(deepen_factor=0.67, widen_factor=0.75), neck=dict(deepen_factor=0.67))
