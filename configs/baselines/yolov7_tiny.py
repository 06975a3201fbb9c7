"""YOLOv7-tiny."""

_base_ = "yolov7.py"

model = dict(
    backbone=dict(arch="Tiny", act_cfg=dict(type="LeakyReLU", negative_slope=0.1)),
    neck=dict(
        is_tiny_version=True,
        out_channels=[64, 128, 256],
        block_cfg=dict(type="TinyDownSampleBlock", middle_ratio=0.25),
        act_cfg=dict(type="LeakyReLU", negative_slope=0.1),
        use_repconv_outs=False,
    ),
    bbox_head=dict(cls_gain=0.5, obj_gain=1.0),
)
