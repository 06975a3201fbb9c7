"""ML-YOLOv5, Table 3, row C and Table 4, row D: C2f_DG in the neck."""

_base_ = "../yolov5s.py"

model = dict(neck=dict(type="CSPPAN", block="C2f_DG"))
