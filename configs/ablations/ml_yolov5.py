"""ML-YOLOv5, whole (Table 3, row G), on the recipe that all rows of the tables share."""

_base_ = "m_yolov5s.py"

distillation = dict(
    checkpoint=None, teacher=dict(backbone=dict(deepen_factor=0.67, widen_factor=0.75), neck=dict(deepen_factor=0.67))
)
