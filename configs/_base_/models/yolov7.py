"""mmyolo's YOLOv7. A loss's `gain` is for COCO at 640 px, and is scaled to the data."""

model = dict(
    type="YOLODetector",
    backbone=dict(type="YOLOv7Backbone", arch="L"),
    neck=dict(type="YOLOv7PAFPN", out_channels=[128, 256, 512]),
    bbox_head=dict(
        type="YOLOv7Head",
        head_module=dict(type="YOLOv7HeadModule"),
        prior_generator=dict(
            type="mmdet.YOLOAnchorGenerator",
            base_sizes=[
                [(12, 16), (19, 36), (40, 28)],
                [(36, 75), (76, 55), (72, 146)],
                [(142, 110), (192, 243), (459, 401)],
            ],
        ),
        loss_cls=dict(gain=0.3),
        loss_obj=dict(gain=0.7),
        simota_candidate_topk=10,
    ),
)
