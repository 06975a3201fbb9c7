"""YOLOv5s (v6.1). Class count, channels and strides are derived."""

model = dict(
    type="YOLODetector",
    backbone=dict(type="YOLOv5CSPDarknet", deepen_factor=0.33, widen_factor=0.5),
    neck=dict(type="YOLOv5PAFPN", deepen_factor=0.33, num_csp_blocks=3),
    bbox_head=dict(
        type="PaddedYOLOv5Head",
        loss_box=dict(type="CIoUNWDLoss", ciou_share=1.0),
        loss_obj=dict(type="SoftBCELoss"),
        loss_cls=dict(type="SoftBCELoss"),
    ),
)
