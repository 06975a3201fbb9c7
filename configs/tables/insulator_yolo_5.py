"""Insulator-YOLO against other detectors."""

_base_ = "_base_/insulator_yolo.py"

title = "Insulator-YOLO, Table 5"
baseline = "YOLOv5s"
paper_columns = ["P (SFID)", "R (SFID)", "mAP50 (SFID)", "FPS", "Weights", "GFLOPs", "Latency"]
# fmt: off
rows = [
    dict(name="Faster R-CNN", config="baselines/faster_rcnn.py",
         paper=(72.53, 78.04, 75.30, 5.20, 130.00, 180.12, 192.31)),
    dict(name="RetinaNet", config="baselines/retinanet.py", paper=(74.23, 80.51, 77.84, 14.93, 140.00, 120.21, 66.85)),
    dict(name="SSD", config="baselines/ssd.py", paper=(73.82, 79.50, 76.47, 59.67, 87.00, 56.10, 16.74)),
    dict(name="EfficientDet", config="baselines/efficientdet.py",
         paper=(75.95, 80.02, 78.91, 33.41, 21.50, 25.37, 29.94),
         note="the paper names no size; ours is D1."),
    dict(name="CenterNet", config="baselines/centernet.py", paper=(77.21, 80.98, 79.53, 30.24, 43.00, 33.66, 33.12)),
    dict(name="YOLOv5s", config="yolov5s.py", paper=(84.19, 88.02, 86.45, 60.13, 38.00, 20.00, 16.64)),
    dict(name="YOLOv7", config="baselines/yolov7.py", paper=(85.63, 88.91, 87.32, 66.24, 50.20, 25.25, 15.11)),
    dict(name="YOLOv8s", config="baselines/yolov8s.py", paper=(86.74, 89.23, 88.45, 72.56, 52.30, 27.37, 13.78)),
    dict(name="YOLOv8-I", config="baselines/yolov8_i.py",
         paper=(86.00, 88.50, 87.75, 70.00, 52.50, 30.00, 14.29),
         note="our interpretation of a short description."),
    dict(name="Insulator-YOLO", config="ablations/insulator_yolo.py",
         paper=(87.92, 90.11, 89.65, 61.24, 38.50, 24.60, 16.34)),
]
# fmt: on
