"""mmdet's Faster R-CNN (ResNet-50 from ImageNet, FPN). None clears a value that is derived.

Its anchors are half of COCO's size, as defects are small, and it looks at fewer regions, as a photo has few objects.
"""

_base_ = "mmdet::_base_/models/faster-rcnn_r50_fpn.py"

model = dict(
    data_preprocessor=dict(_delete_=True, mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)),
    backbone=dict(init_cfg=dict(checkpoint="timm://resnet50.tv_in1k")),
    neck=dict(in_channels=None),
    rpn_head=dict(anchor_generator=dict(scales=[4])),
    roi_head=dict(bbox_roi_extractor=dict(roi_layer=dict(use_torchvision=True)), bbox_head=dict(num_classes=None)),
    train_cfg=dict(rpn_proposal=dict(nms_pre=600, max_per_img=300), rcnn=dict(sampler=dict(num=64))),
    test_cfg=dict(rpn=dict(nms_pre=600, max_per_img=300), rcnn=dict(score_thr=0.001, max_per_img=300)),
)
