"""A very small detector that learns the synthetic scenes of `insulator demo` from scratch, on a CPU."""

_base_ = "_base_/runtime.py"

data_root = "work_dirs/demo/scenes"

model = dict(
    type="YOLODetector",
    backbone=dict(type="YOLOv5CSPDarknet", deepen_factor=0.33, widen_factor=0.125, out_indices=(1, 2, 3, 4)),
    neck=dict(type="LightNeck", channels=32),
    bbox_head=dict(type="AnchorFreeHead"),
)

image_size = 192
epochs = 30
batch_size = 8
val_interval = 5
optimizer = dict(type="AdamW", lr=0.005, weight_decay=0.05)
schedule = dict(curve="cosine", final=0.02, warmup=0.05, clip_norm=10.0)
augment = dict(mosaic=0.0, zoom=(0.8, 1.2), flip_vertical=0.5, saturation=0.3, brightness=0.2)
