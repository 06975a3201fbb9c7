"""ML-YOLOv5, Table 3, row F: DSC, C2f_DG and MFPN. This is the student, M-YOLOv5s, without distillation."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/yolov5.py",
    "../_base_/models/m_yolov5s.py",
]
