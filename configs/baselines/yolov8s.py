"""YOLOv8s."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/yolov5.py",
    "../_base_/models/yolov8s.py",
]

schedule = dict(clip_norm=10.0)  # as in its own recipe
