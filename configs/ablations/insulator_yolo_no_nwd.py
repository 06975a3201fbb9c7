"""Insulator-YOLO with plain CIoU."""

_base_ = "insulator_yolo.py"

model = dict(bbox_head=dict(loss_box=dict(ciou_share=1.0)))
