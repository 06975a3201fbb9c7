"""YOLOv5s, the baseline of both papers."""

_base_ = [
    "_base_/runtime.py",
    "_base_/datasets/cplid.py",
    "_base_/schedules/yolov5.py",
    "_base_/models/yolov5s.py",
]
