"""Insulator-RT. Synthetic scenes teach it missing discs and a string map, by which its second pass cuts strips."""

_base_ = "insulator_rt_crops.py"

model = dict(neck=dict(depth=2), bbox_head=dict(type="StringHead"))

synthetic = dict(share=0.5)
optimizer = dict(lr=0.0014)
schedule = dict(steps=10_000)
augment = dict(crop=0.5, mosaic=0.5, zoom=(0.6, 1.9), far=0.2, turn=0.25, focus=0.95, fog=0.15)

inference = dict(stages=[dict(type="Glance"), dict(type="Strips")])
presets = dict(fast=dict(size=512, stages=[dict(type="Glance", closer=1.0), dict(type="Strips", looks=())]))
