"""Faster R-CNN."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/mmdet.py",
    "../_base_/models/faster_rcnn.py",
]

val_interval = 3
