"""Insulator-RT with crops, on a laptop: a short run from ImageNet weights, for one dataset."""

_base_ = "insulator_rt_crops.py"

data_root = "data/idid"
schedule = dict(steps=1500)
augment = dict(crop=0.5, mosaic=0.4, zoom=(0.7, 1.6), far=0.05, fog=0.1)
