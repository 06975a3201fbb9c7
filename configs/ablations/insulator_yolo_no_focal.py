"""Insulator-YOLO with plain cross-entropy for objectness and classes."""

_base_ = "insulator_yolo.py"

model = dict(bbox_head=dict(loss_obj=dict(type="SoftBCELoss"), loss_cls=dict(type="SoftBCELoss")))
