"""ML-YOLOv5, Table 3, row E: DSC and C2f_DG."""

_base_ = "dsc.py"

model = dict(neck=dict(type="CSPPAN", block="C2f_DG"))
