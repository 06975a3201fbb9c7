"""mmyolo's YOLOv8s.

The assigner divides by a sixth power of the overlap, plus `eps`. With the usual 1e-9, that hides a small defect from
the untrained head, whose boxes are large.
"""

model = dict(
    type="YOLODetector",
    backbone=dict(type="YOLOv8CSPDarknet", deepen_factor=0.33, widen_factor=0.5),
    neck=dict(type="YOLOv8PAFPN", deepen_factor=0.33),
    bbox_head=dict(
        type="YOLOv8Head",
        head_module=dict(type="YOLOv8HeadModule"),
        prior_generator=dict(type="mmdet.MlvlPointGenerator", offset=0.5),
    ),
    train_cfg=dict(
        assigner=dict(type="BatchTaskAlignedAssigner", use_ciou=True, topk=10, alpha=0.5, beta=6.0, eps=1e-20)
    ),
)
