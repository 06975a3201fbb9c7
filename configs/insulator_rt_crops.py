"""Insulator-RT from real photos alone: it has no string map, and its second pass cuts crops."""

_base_ = ["_base_/runtime.py", "_base_/models/insulator_rt.py"]

data_root = ["data/idid", "data/cplid"]
data = dict(rename={"defect": "broken", "pollution-flashover": "flashover", "intact": None}, shares=[7, 3])

image_size = 640
epochs = None  # as many as make schedule.steps, so that the recipe suits a small dataset too
batch_size = 16
optimizer = dict(type="AdamW", lr=0.002, weight_decay=0.05)
schedule = dict(steps=6000, curve="cosine", final=0.02, warmup=0.04, clip_norm=10.0, backbone_lr=0.5)
ema_window = 0.1
augment = dict(
    crop=0.7,
    mosaic=0.7,
    plain_end=0.0,
    zoom=(0.65, 1.9),
    far=0.18,
    stretch=1.5,
    flip_vertical=0.5,
    transpose=0.5,
    focus=0.8,
    least_visible=0.25,
    hue=0.04,
    saturation=0.5,
    brightness=0.35,
    fog=0.3,
)

inference = dict(nms_iou=0.5, stages=[dict(type="Crops", looks=((0.7, 6), (0.85, 0), (1.0, 5), (1.2, 3)))])
presets = dict(fast=dict(size=608, stages=[]))
