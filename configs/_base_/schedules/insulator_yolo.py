"""Insulator-YOLO's Table 2: YOLOv5's recipe, with crops, zooms and flips but no change of colour."""

_base_ = "yolov5.py"

augment = dict(hue=0.0, saturation=0.0, brightness=0.0)
