"""mmdet's RetinaNet (ResNet-50, FPN), from scratch. None clears a value that is derived or names weights."""

_base_ = "mmdet::_base_/models/retinanet_r50_fpn.py"

model = dict(
    data_preprocessor=None,
    backbone=dict(init_cfg=None, frozen_stages=-1, norm_eval=False),
    neck=dict(in_channels=None),
    bbox_head=dict(num_classes=None, in_channels=None),
    test_cfg=dict(score_thr=0.001, max_per_img=300),
)
