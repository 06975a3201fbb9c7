"""Insulator-RT: an ImageNet-pretrained mobile backbone, a light neck and an anchor-free head."""

model = dict(
    type="YOLODetector",
    data_preprocessor=dict(mean=(123.675, 116.28, 103.53), std=(58.395, 57.12, 57.375)),
    backbone=dict(
        type="TimmBackbone",
        name="mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained=True,  # from the hub; or the path of its model.safetensors
        drop_last_block=True,
        drop_path=0.1,
    ),
    neck=dict(type="LightNeck", channels=64),
    bbox_head=dict(type="AnchorFreeHead"),
)
