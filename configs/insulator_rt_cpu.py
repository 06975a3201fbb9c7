"""Insulator-RT on a laptop: a shorter run on smaller crops, for one dataset."""

_base_ = "insulator_rt.py"

data_root = "data/idid"
schedule = dict(steps=1500)
augment = dict(crop=0.5, mosaic=0.4, zoom=(0.7, 1.6), far=0.05, fog=0.1)
