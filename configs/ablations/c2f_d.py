"""ML-YOLOv5, Table 4, row B: C2f_D in the neck."""

_base_ = "../yolov5s.py"

model = dict(neck=dict(type="CSPPAN", block="C2f_D"))
