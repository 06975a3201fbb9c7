"""ML-YOLOv5, Table 4, row C: C2f_G in the neck."""

_base_ = "../yolov5s.py"

model = dict(neck=dict(type="CSPPAN", block="C2f_G"))
