"""Insulator-YOLO: GhostNetV2 + SE + CBAM, BiFPN, CIoU + NWD and focal losses."""

_base_ = "yolov5s.py"

model = dict(
    backbone=dict(type="GhostNetV2Backbone", se=True, cbam=True),
    neck=dict(type="WeightedBiFPN"),
    bbox_head=dict(
        loss_box=dict(ciou_share=0.5),
        loss_obj=dict(type="SoftFocalLoss"),
        loss_cls=dict(type="SoftFocalLoss"),
    ),
)
