"""ML-YOLOv5's section 3.2.1: 480 px, and a cosine from 0.01 to 0.001."""

_base_ = "yolov5.py"

image_size = 480
schedule = dict(curve="cosine", final=0.1)
