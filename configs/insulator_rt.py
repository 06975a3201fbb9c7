"""Insulator-RT on IDID, CPLID and synthetic scenes."""

_base_ = "insulator_rt_crops.py"

model = dict(neck=dict(depth=2), bbox_head=dict(type="StringHead"))

synthetic = dict(share=0.6)
schedule = dict(steps=6000)
augment = dict(zoom=(0.6, 1.9), far=0.2, mosaic=0.5, turn=0.25, fog=0.15)

inference = dict(strips=dict(max_strings=24))
