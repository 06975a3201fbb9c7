"""YOLOv5-Gh, as we read it: Ghost modules throughout, CBAM in the backbone, and a P2 level."""

_base_ = "../yolov5s.py"

model = dict(
    backbone=dict(
        type="CSPBackbone",
        downsample="GhostConv",
        block="C3Ghost",
        attention="BlockAttention",
        out_indices=(1, 2, 3, 4),
    ),
    neck=dict(type="CSPPAN", conv="GhostConv", block="C3Ghost"),
    bbox_head=dict(
        anchors=[
            [(5, 6), (8, 14), (15, 11)],
            [(10, 13), (16, 30), (33, 23)],
            [(30, 61), (62, 45), (59, 119)],
            [(116, 90), (156, 198), (373, 326)],
        ]
    ),
)
