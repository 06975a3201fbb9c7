"""A config that trains in a second, saves every epoch, and has no mosaics in its last."""

_base_ = "insulator::yolov5s.py"

model = dict(backbone=dict(deepen_factor=0.1, widen_factor=0.0625), neck=dict(deepen_factor=0.1))
image_size = 64
epochs = 4
batch_size = 4
val_interval = 2
ema_window = 0.5
precision = "fp32"
schedule = dict(warmup=0.3)
augment = dict(plain_end=0.25)
default_hooks = dict(checkpoint=dict(seconds=0))
