"""EfficientDet-D1. YOLOv5's SGD settings assume a loss summed over the batch, so it takes AdamW."""

_base_ = [
    "../_base_/runtime.py",
    "../_base_/datasets/cplid.py",
    "../_base_/schedules/yolov5.py",
    "../_base_/models/efficientdet.py",
]

optimizer = dict(_delete_=True, type="AdamW", lr=0.002, weight_decay=0.05)
schedule = dict(clip_norm=35.0)
