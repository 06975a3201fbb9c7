"""mmdet's RetinaNet (ResNet-50 from ImageNet, FPN). None clears a value that is derived.

Its anchors are half of COCO's size, as defects are small.
"""

_base_ = "mmdet::_base_/models/retinanet_r50_fpn.py"

model = dict(
    data_preprocessor=dict(_delete_=True, mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)),
    backbone=dict(init_cfg=dict(checkpoint="timm://resnet50.tv_in1k")),
    neck=dict(in_channels=None),
    bbox_head=dict(num_classes=None, in_channels=None, anchor_generator=dict(octave_base_scale=2)),
    test_cfg=dict(score_thr=0.001, max_per_img=300),
)
