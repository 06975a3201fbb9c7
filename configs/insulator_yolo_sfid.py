"""Insulator-YOLO on SFID."""

_base_ = [
    "_base_/runtime.py",
    "_base_/datasets/sfid.py",
    "_base_/schedules/insulator_yolo.py",
    "_base_/models/insulator_yolo.py",
]

inference = dict(enhancement=dict())
