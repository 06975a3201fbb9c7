"""A user's variant of Insulator-RT, small enough to keep its checkpoint and export beside it."""

_base_ = "insulator::insulator_rt.py"

model = dict(
    backbone=dict(
        _delete_=True, type="YOLOv5CSPDarknet", deepen_factor=0.1, widen_factor=0.0625, out_indices=(1, 2, 3, 4)
    ),
    neck=dict(channels=16),
)
image_size = 128
batch_size = 8
optimizer = dict(lr=0.01)
schedule = dict(steps=400)
augment = dict(crop=1.0, mosaic=0.0, far=0.0, fog=0.0)
