"""mmdet's CenterNet (ResNet-18 from ImageNet), without deformable convolutions, which need compiled mmcv."""

model = dict(
    _scope_="mmdet",
    type="CenterNet",
    data_preprocessor=dict(mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)),
    backbone=dict(
        type="ResNet", depth=18, norm_eval=False, init_cfg=dict(type="Pretrained", checkpoint="timm://resnet18.tv_in1k")
    ),
    neck=dict(type="CTResNetNeck", num_deconv_filters=(256, 128, 64), num_deconv_kernels=(4, 4, 4), use_dcn=False),
    bbox_head=dict(type="CenterNetHead", feat_channels=64),
    test_cfg=dict(topk=100, local_maximum_kernel=3, max_per_img=100),
)
