"""Insulator-YOLO, whole, on the recipe that all rows of the tables share."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/yolov5.py",
    "../_base_/models/insulator_yolo.py",
]

inference = dict(enhancement=dict())
