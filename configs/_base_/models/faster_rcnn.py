"""mmdet's Faster R-CNN (ResNet-50, FPN), from scratch. None clears a value that is derived or names weights."""

_base_ = "mmdet::_base_/models/faster-rcnn_r50_fpn.py"

model = dict(
    data_preprocessor=None,
    backbone=dict(init_cfg=None, frozen_stages=-1, norm_eval=False),
    neck=dict(in_channels=None),
    roi_head=dict(bbox_roi_extractor=dict(roi_layer=dict(use_torchvision=True)), bbox_head=dict(num_classes=None)),
    test_cfg=dict(rcnn=dict(score_thr=0.001, max_per_img=300)),
)
