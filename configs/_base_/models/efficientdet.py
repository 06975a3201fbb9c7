"""EfficientDet-D1: timm's EfficientNet-B1 from ImageNet and BiFPN, under RetinaNet's anchors and losses."""

_base_ = "retinanet.py"

model = dict(
    data_preprocessor=dict(mean=(127.5, 127.5, 127.5), std=(127.5, 127.5, 127.5)),
    backbone=dict(
        _delete_=True,
        type="mmyolo.TimmBackbone",
        name="efficientnet_b1.ra4_e3600_r240_in1k",
        pretrained=True,
        strides=(8, 16, 32),
    ),
    neck=dict(_delete_=True, type="mmyolo.EfficientDetBiFPN", out_channels=88, repeats=4),
    bbox_head=dict(
        type="RetinaSepBNHead",
        num_ins=5,
        stacked_convs=3,
        feat_channels=88,
        conv_cfg=dict(type="mmyolo.SeparableConv2d"),
        norm_cfg=dict(type="BN", momentum=0.03, eps=0.001),
        loss_cls=dict(gamma=1.5),
    ),
)
