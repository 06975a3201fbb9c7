"""mmdet's SSD (VGG-16), from scratch. Every extra level halves the map, as in SSD512, so any image size works."""

_base_ = "mmdet::_base_/models/ssd300.py"

model = dict(
    data_preprocessor=None,
    backbone=dict(init_cfg=None),
    neck=dict(level_strides=(2, 2, 2, 2), level_paddings=(1, 1, 1, 1)),
    bbox_head=dict(
        num_classes=None,
        anchor_generator=dict(
            strides=[8, 16, 32, 64, 128, 256],
            min_sizes=[20, 51, 133, 215, 296, 378],
            max_sizes=[51, 133, 215, 296, 378, 460],
        ),
    ),
    test_cfg=dict(score_thr=0.001, max_per_img=300),
)
