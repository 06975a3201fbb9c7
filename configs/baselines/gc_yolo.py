"""GC-YOLO, as we read it: a Ghost backbone with coordinate attention, EVCBlock on P4, and a P2 level."""

_base_ = "yolov5_gh.py"

model = dict(
    backbone=dict(attention="CoordinateAttention"),
    neck=dict(conv="CBS", block="C3", context=[None, None, "EVCBlock", None]),
)
