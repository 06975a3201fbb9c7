"""RetinaNet."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/mmdet.py",
    "../_base_/models/retinanet.py",
]

val_interval = 3
optimizer = dict(lr=0.0001)
