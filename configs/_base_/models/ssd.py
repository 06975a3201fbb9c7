"""mmdet's SSD (VGG-16 from ImageNet). Every extra level halves the map, as in SSD512, so any image size works."""

model = dict(
    _scope_="mmdet",
    type="SingleStageDetector",
    data_preprocessor=dict(mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)),
    backbone=dict(type="SSDVGG", depth=16, init_cfg=dict(type="Pretrained", checkpoint="timm://vgg16.tv_in1k")),
    neck=dict(
        type="SSDNeck",
        out_channels=[512, 1024, 512, 256, 256, 256],
        level_strides=[2, 2, 2, 2],
        level_paddings=[1, 1, 1, 1],
    ),
    bbox_head=dict(
        type="SSDHead",
        anchor_generator=dict(
            type="SSDAnchorGenerator",
            scale_major=False,
            strides=[8, 16, 32, 64, 128, 256],
            min_sizes=[20, 51, 133, 215, 296, 378],
            max_sizes=[51, 133, 215, 296, 378, 460],
            ratios=[[2], [2, 3], [2, 3], [2, 3], [2], [2]],
        ),
        bbox_coder=dict(type="DeltaXYWHBBoxCoder", target_stds=[0.1, 0.1, 0.2, 0.2]),
    ),
    train_cfg=dict(
        assigner=dict(type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.5, gt_max_assign_all=False),
        smoothl1_beta=1.0,
        allowed_border=-1,
        pos_weight=-1,
        neg_pos_ratio=3,
    ),
    test_cfg=dict(nms_pre=1000, nms=dict(type="nms", iou_threshold=0.45), score_thr=0.001, max_per_img=300),
)
