"""MI-YOLO, as we read it: YOLOv5m with pooled skips, serial-parallel attention and dilated pyramids."""

_base_ = "yolov5m.py"

model = dict(
    backbone=dict(type="CSPBackbone", downsample="SkipDownsample", attention="SerialParallelAttention"),
    neck=dict(type="CSPPAN", context=["DilatedPyramid", "DilatedPyramid", None]),
)
