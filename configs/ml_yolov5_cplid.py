"""ML-YOLOv5 on CPLID: M-YOLOv5s, taught by M-YOLOv5m."""

_base_ = [
    "_base_/runtime.py",
    "_base_/datasets/cplid.py",
    "_base_/schedules/ml_yolov5.py",
    "_base_/models/m_yolov5s.py",
]

distillation = dict(
    teacher=dict(backbone=dict(deepen_factor=0.67, widen_factor=0.75), neck=dict(deepen_factor=0.67)),
    checkpoint=None,  # of a trained teacher; None trains one first
)
