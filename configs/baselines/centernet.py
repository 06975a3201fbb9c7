"""CenterNet."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/mmdet.py",
    "../_base_/models/centernet.py",
]

epochs = 140  # as in MMDetection; it learns small objects far more slowly than the others
optimizer = dict(lr=0.0005)
