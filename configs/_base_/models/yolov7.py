"""mmyolo's YOLOv7, with its loss in a form that a CUDA graph can hold."""

model = dict(
    type="YOLODetector",
    backbone=dict(type="YOLOv7Backbone", arch="L"),
    neck=dict(type="YOLOv7PAFPN", out_channels=[128, 256, 512]),
    bbox_head=dict(
        type="PaddedYOLOv7Head",
        anchors=[
            [(12, 16), (19, 36), (40, 28)],
            [(36, 75), (76, 55), (72, 146)],
            [(142, 110), (192, 243), (459, 401)],
        ],
        cls_gain=0.3,
        obj_gain=0.7,
    ),
)
