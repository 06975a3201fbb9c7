"""SSD."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/mmdet.py",
    "../_base_/models/ssd.py",
]

val_interval = 3
optimizer = dict(lr=0.0001)
