"""Insulator-YOLO without denoising and sharpening."""

_base_ = "insulator_yolo.py"

inference = dict(enhancement=None)
